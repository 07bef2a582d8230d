package oauthclient

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"harbor/internal/urlutil"
)

func TestDiscoveredPrivateAddressRequiresConfiguration(t *testing.T) {
	f := newFixture(t)
	loopbackURL, _ := url.Parse(f.Resource)
	f.resource.URL = "https://remote.test/mcp" // never requested

	// The request bypasses checkDiscoveredURL, as a public name that resolves to a private address does.
	_, err := f.mustBuildClient(t, "").http.Get(loopbackURL.String())
	if !errors.Is(err, urlutil.ErrNotPublic) ||
		!strings.Contains(newUnreachableError(loopbackURL, err).Error(), `"issuer"`) {
		t.Errorf("error = %v, expected ErrNotPublic", err)
	}
	response, err := f.mustBuildClient(t,
		`,"issuer":"`+urlutil.GetOrigin(loopbackURL)+`"`).http.Get(loopbackURL.String())
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
}
