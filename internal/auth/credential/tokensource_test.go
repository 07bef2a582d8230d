package credential

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/testenv"
)

// exchangeToken exchanges a caller's token at an endpoint that responds with status and body.
func exchangeToken(t *testing.T, status int, body string) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if actual := r.FormValue("requested_token_type"); actual != "urn:ietf:params:oauth:token-type:access_token" {
			t.Errorf("requested_token_type = %q", actual)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	c := testenv.MustValue(buildCredential(fmt.Sprintf(`{"type":"token-exchange","tokenUrl":%q,"clientId":"id"}`,
		server.URL), nil))
	_, err := c.GetGrant(t.Context(), authenticateToken(t, "mine"))
	return err
}

func TestNonBearerTokenIsRejected(t *testing.T) {
	err := exchangeToken(t, 200, `{"access_token":"an-id-token","token_type":"N_A"}`)
	if err == nil || !strings.Contains(err.Error(), `type "N_A"`) {
		t.Errorf("actual %v", err)
	}
}

func TestExchangeErrorKinds(t *testing.T) {
	for code, expected := range map[string]apierror.Kind{
		"invalid_request": apierror.PermissionDenied, "invalid_target": apierror.PermissionDenied,
		"unauthorized_client": apierror.UpstreamFailure, "unsupported_grant_type": apierror.UpstreamFailure,
	} {
		err := exchangeToken(t, 400, `{"error":"`+code+`"}`)
		if apierror.GetKind(err) != expected || !strings.Contains(err.Error(), code) {
			t.Errorf("%s: kind = %v, error = %v", code, apierror.GetKind(err), err)
		}
	}
}
