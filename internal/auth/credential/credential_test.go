package credential

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/auth/inbound"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func buildCredential(block string, modify func(*config.Service, *Options)) (Credential, error) {
	service := config.NewService("s")
	service.Auth.Type = "static-token"
	if block != "" {
		service.Credentials = testenv.MustDecodeJSON[config.Strategy](block)
	}
	options := Options{IsForwardable: true, ForwardsByDefault: true, LookupEnv: func(name string) (string, bool) {
		return map[string]string{"SET": "from-env\n"}[name], name == "SET"
	}}
	if modify != nil {
		modify(service, &options)
	}
	options.Resource.URL = service.API.GetURL()
	return NewCredential(service, options)
}

func buildGrant(t *testing.T, block string, modify func(*config.Service, *Options), caller *auth.Principal) Grant {
	credential := testenv.MustValue(buildCredential(block, modify))
	return testenv.MustValue(credential.GetGrant(t.Context(), caller))
}

// authenticateToken returns the principal of a service whose static token is token.
func authenticateToken(t *testing.T, token string) *auth.Principal {
	v := testenv.MustValue(inbound.NewValidators(inbound.Options{
		TokenCache:      config.Cache{Type: "in-memory"},
		GetGatewayToken: func() (string, error) { return "gateway", nil },
	}))
	authenticator := testenv.MustValue(v.NewAuthenticator(
		testenv.MustDecodeJSON[config.Strategy](`{"type":"static-token","token":"` + token + `"}`)))
	directory, _ := v.BuildDirectory(map[string]*inbound.Authenticator{"s": authenticator})
	principal := testenv.MustValue(directory.AuthenticateBearer(t.Context(), auth.Bearer{Token: token}))
	return testenv.MustValue(principal.AuthorizeService(t.Context(), "s"))
}

// formatGrant returns the query and headers that a grant gives a request.
func formatGrant(grant Grant) string {
	req := httptest.NewRequest(http.MethodGet, "/?a=1", nil)
	grant.ApplyToRequest(req)
	return req.URL.RawQuery + " " + strings.TrimPrefix(fmt.Sprint(req.Header), "map")
}

func TestGrantIsAppliedToRequest(t *testing.T) {
	for block, expected := range map[string]string{
		``:                                   "a=1 [Authorization:[Bearer mine]]",
		`{"type":"forward"}`:                 "a=1 [Authorization:[Bearer mine]]",
		`{"type":"none"}`:                    "a=1 []",
		`{"type":"bearer","token":"t"}`:      "a=1 [Authorization:[Bearer t]]",
		`{"type":"bearer","tokenEnv":"SET"}`: "a=1 [Authorization:[Bearer from-env]]",

		`{"type":"api-key","name":"x-key","value":"k"}`:              "a=1 [X-Key:[k]]",
		`{"type":"api-key","in":"query","name":"key","value":"k&v"}`: "a=1&key=k%26v []",
		`{"type":"api-key","in":"cookie","name":"sid","value":"k"}`:  "a=1 [Cookie:[sid=k]]",
		`{"type":"basic","username":"u","password":"p"}`:             "a=1 [Authorization:[Basic dTpw]]",
	} {
		actual := formatGrant(buildGrant(t, block, nil, authenticateToken(t, "mine")))
		if actual != expected {
			t.Errorf("%s: actual %s, expected %s", block, actual, expected)
		}
	}
}

func TestGatewayTokensAreNotForwarded(t *testing.T) {
	for _, modify := range []func(*config.Service, *Options){
		func(_ *config.Service, options *Options) { *options = Options{} },
		func(_ *config.Service, options *Options) {
			*options = Options{IsForwardable: true, SharesConnection: true}
		},
	} {
		actual := formatGrant(buildGrant(t, "", modify, authenticateToken(t, "mine")))
		if actual != "a=1 []" {
			t.Errorf("by default: %s", actual)
		}
		if _, err := buildCredential(`{"type":"forward"}`, modify); err == nil {
			t.Error("forward was accepted")
		}
	}
	actual := formatGrant(buildGrant(t, "", nil, authenticateToken(t, "gateway")))
	if actual != "a=1 []" {
		t.Errorf("the gateway token, by default: %s", actual)
	}
	_, err := testenv.MustValue(buildCredential(`{"type":"forward"}`, nil)).GetGrant(t.Context(),
		authenticateToken(t, "gateway"))
	if apierror.GetKind(err) != apierror.PermissionDenied || !apierror.FromError(err, 0).IsUnsent() {
		t.Errorf("the gateway token, forwarded: %v", err)
	}
}

func TestBadConfigNamesTheKeyAndNoSecret(t *testing.T) {
	for block, expected := range map[string]string{
		`{"type":"bearer"}`:                                             "exactly one",
		`{"type":"bearer","token":"MARKER\nX: y"}`:                      "token",
		`{"type":"bearer","tokenEnv":"UNSET"}`:                          "UNSET",
		`{"type":"api-key","name":"a b","value":"MARKER"}`:              "name",
		`{"type":"api-key","in":"cookie","name":"a","value":"MARKER;"}`: "value",
		`{"type":"basic","username":"a:b","password":"MARKER"}`:         "username",
		`{"type":"client-credentials","clientSecret":"MARKER"}`:         "tokenUrl",
	} {
		_, err := buildCredential(block, nil)
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "MARKER") {
			t.Errorf("%s: %v", block, err)
		}
	}
}

func TestTokenFileIsReloaded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	save := func(text string) { testenv.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	save("\uFEFFfirst\r\n")
	c := testenv.MustValue(buildCredential(fmt.Sprintf(`{"type":"bearer","tokenFile":%q}`, path), nil))
	first := testenv.MustValue(c.GetGrant(t.Context(), nil))
	if !strings.HasSuffix(formatGrant(first), "[Bearer first]]") || c.(Renewer).HandleRejection(t.Context(), first) {
		t.Fatal(formatGrant(first))
	}
	save("second")
	if !c.(Renewer).HandleRejection(t.Context(), first) ||
		!strings.Contains(formatGrant(testenv.MustValue(c.GetGrant(t.Context(), nil))), "second") {
		t.Fatal("the new token was not picked up")
	}
}

// newEndpointCredential uses a token endpoint whose tokens contain the request parameters.
func newEndpointCredential(t *testing.T, kind, secret string) Credential {
	var issued atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, actualSecret, _ := r.BasicAuth(); actualSecret != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret)
			return
		}
		if r.FormValue("subject_token") == "unknown" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		grant := r.FormValue("grant_type")
		fmt.Fprintf(w, `{"expires_in":3600,"access_token":"%d/%s/%s/%s/%s"}`, issued.Add(1),
			grant[strings.LastIndex(grant, ":")+1:], r.FormValue("scope"),
			r.FormValue("audience"), r.FormValue("subject_token"))
	}))
	t.Cleanup(server.Close)
	block := fmt.Sprintf(
		`{"type":%q,"tokenUrl":%q,"clientId":"id","clientSecret":%q,"scopes":["a","b"],"audience":"api"}`,
		kind, server.URL, secret)
	return testenv.MustValue(buildCredential(block, nil))
}

func TestClientCredentials(t *testing.T) {
	c := newEndpointCredential(t, "client-credentials", "right")
	first := testenv.MustValue(c.GetGrant(t.Context(), nil))
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			c.(Renewer).HandleRejection(t.Context(), first)
			actual := formatGrant(testenv.MustValue(c.GetGrant(t.Context(), nil)))
			if !strings.Contains(actual, "Bearer 2/client_credentials/a b/api/]") {
				t.Error(actual)
			}
		})
	}
	all.Wait()

	_, err := newEndpointCredential(t, "client-credentials", "MARKER").GetGrant(t.Context(), nil)
	if err == nil || !apierror.FromError(err, 0).IsUnsent() || !strings.Contains(err.Error(), "401 invalid_client") ||
		strings.Contains(err.Error(), "MARKER") {
		t.Fatal(err)
	}
}

func TestTokenExchangeIsPerCaller(t *testing.T) {
	c := newEndpointCredential(t, "token-exchange", "right")
	for i, name := range []string{"one", "two", "one"} {
		actual := formatGrant(testenv.MustValue(c.GetGrant(t.Context(), authenticateToken(t, name))))
		if !strings.Contains(actual, fmt.Sprintf("Bearer %d/token-exchange/a b/api/%s]", i%2+1, name)) {
			t.Error(actual)
		}
	}
	for _, name := range []string{"gateway", "unknown"} {
		for _, c := range []Credential{c, newEndpointCredential(t, "token-exchange", "right")} {
			_, err := c.GetGrant(t.Context(), authenticateToken(t, name))
			if apierror.GetKind(err) != apierror.PermissionDenied {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestExplicitForwardOverridesDefault(t *testing.T) {
	shared := func(_ *config.Service, options *Options) { options.ForwardsByDefault = false }
	for block, expectedForwarded := range map[string]bool{"": false, `{"type":"forward"}`: true} {
		actual := formatGrant(buildGrant(t, block, shared, authenticateToken(t, "mine")))
		if forwarded := actual != "a=1 []"; forwarded != expectedForwarded {
			t.Errorf("credentials %q: %s", block, actual)
		}
	}
}
