package credential

import (
	"strings"
	"testing"
)

// The strategy, in sso_test.go, is the example in CONTRIBUTING.md.
func TestStrategyNeedsOneTableEntry(t *testing.T) {
	strategies["sso"] = newSSO
	defer delete(strategies, "sso")
	grant := buildGrant(t, `{"type":"sso","token":"secret-value"}`, nil, nil)
	actual, echo := formatGrant(grant), grant.GetRedactor().RedactString("it was secret-value")
	if actual != "a=1 [Authorization:[SSO secret-value]]" || echo != "it was [redacted-by-harbor]" {
		t.Errorf("sent %s, and an echo is %q", actual, echo)
	}
	_, err := buildCredential(`{"type":"sso","tokn":"t"}`, nil)
	if err == nil || !strings.Contains(err.Error(), "Did you mean token") {
		t.Errorf("a misspelt key: %v", err)
	}
}
