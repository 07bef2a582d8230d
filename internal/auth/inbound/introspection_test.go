package inbound

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

// provider is an introspection endpoint that counts its requests.
type provider struct {
	*httptest.Server
	requestCount atomic.Int32
}

func newProvider(t *testing.T, handle http.HandlerFunc) *provider {
	p := new(provider)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requestCount.Add(1)
		handle(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

func respondWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func (p *provider) buildConfig(extraMembers string) string {
	return fmt.Sprintf(`{"type":"oauth-introspection","host":"127.0.0.1","port":%s,"introspectionPath":"i"%s}`,
		testenv.MustValue(url.Parse(p.URL)).Port(), extraMembers)
}

func TestIntrospectionResponses(t *testing.T) {
	for _, c := range []struct {
		status   int
		body     string
		expected any
	}{
		{200, `{"active":true}`, "0"},
		{200, `{"expiresIn":"60"}`, "0"},
		{200, `{"active":false,"expires_in":60}`, apierror.TokenInvalid},
		{200, `{"error":"no"}`, apierror.TokenInvalid},
		{200, `{"active":true,"exp":1}`, apierror.TokenExpired},
		{200, `{"active":true,"token_type":"refresh_token"}`, apierror.TokenInvalid},
		{200, `{"active":true,"token_type":"Bearer","token_use":"refresh_token"}`, apierror.TokenInvalid},
		{401, ``, apierror.TokenInvalid},
		{400, `{"error":"invalid_token"}`, apierror.TokenInvalid},
		{400, `{"error":"unauthorized_client"}`, apierror.IntrospectionFailed},
		{200, `<html>`, apierror.IntrospectionFailed},
		{404, `{"active":true}`, apierror.IntrospectionFailed},
		{503, `MARKER`, apierror.IntrospectionFailed},
	} {
		p := newProvider(t, respondWith(c.status, c.body))
		newGateway(t, Options{}, p.buildConfig("")).assertServices(newRemoteBearer("t"), c.expected)
	}
}

func TestTokenPassModes(t *testing.T) {
	for _, c := range [][2]string{
		{``, `POST /i  token=a%2Bb`},
		{`,"tokenParamName":"t"`, `POST /i  {"t":"a+b"}`},
		{`,"method":"GET"`, `GET /i?token=a%2Bb  `},
		{`,"tokenPassMode":"query"`, `POST /i?token=a%2Bb  `},
		{`,"tokenPassMode":"header"`, `POST /i Bearer a+b `},
	} {
		p := newProvider(t, func(w http.ResponseWriter, r *http.Request) {
			if fmt.Sprintf("%s %s %s %s", r.Method, r.URL, r.Header.Get("Authorization"),
				testenv.MustValue(io.ReadAll(r.Body))) != c[1] {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprint(w, `{"active":true}`)
		})
		newGateway(t, Options{}, p.buildConfig(c[0])).assertServices(newRemoteBearer("a+b"), "0")
	}
}

func TestLocalTokensAreNeverIntrospected(t *testing.T) {
	p, i := newProvider(t, respondWith(200, `{"active":true}`)), newIssuer(t)
	g := newGateway(t, Options{}, p.buildConfig(""), `{"type":"static-token","token":"s"}`,
		i.buildConfig(`,"audience":"a"`))
	g.assertServices(newRemoteBearer("s"), "1")
	g.assertServices(newRemoteBearer(i.issueToken("k", time.Hour, `"aud":"a"`)), "2")
	g.assertServices(newRemoteBearer("gateway"), apierror.TokenInvalid)
	if p.requestCount.Load() != 0 {
		t.Fatal("the endpoint received a token")
	}
	g.assertServices(newRemoteBearer(i.issueToken("k", time.Hour, `"aud":"b"`)), "0")
}

func TestSeveralEndpoints(t *testing.T) {
	up := newProvider(t, respondWith(200, `{"active":true}`))
	hung := newProvider(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	slow := hung.buildConfig(`,"method":"GET","authTimeoutMs":300`)
	g := newGateway(t, Options{}, up.buildConfig(""), slow)
	if len(g.rejected) != 2 || !strings.Contains(g.rejected["1"].Error(), "HARBOR_SHARED_INTROSPECTION") {
		t.Fatal(g.rejected)
	}
	g.loadServices(up.buildConfig(""))
	g.loadServices(up.buildConfig(""), slow)
	if g.assertServices(newRemoteBearer("t"), "0"); len(g.rejected) != 1 || hung.requestCount.Load() != 0 {
		t.Fatal("the added endpoint was not the one rejected:", g.rejected)
	}
	g = newGateway(t, Options{SharedIntrospection: true}, slow, up.buildConfig(""), slow)
	g.assertServices(newRemoteBearer("t"), "1")
	g = newGateway(t, Options{}, slow)
	g.assertServices(newRemoteBearer("MARKER"), apierror.IntrospectionFailed)
	if g.logged.Len() == 0 || strings.Contains(g.logged.String(), "MARKER") {
		t.Errorf("logged %q", g.logged.String())
	}
}

func TestReplicasIntrospectAndRefreshOnce(t *testing.T) {
	server := testenv.StartRedis(t)
	p := newProvider(t, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(30 * time.Millisecond)
		if r.FormValue("refresh_token") == "MARKER-refresh" {
			fmt.Fprint(w, `{"r":{"token":"MARKER-new","life":3600}}`)
			return
		}
		fmt.Fprint(w, `{"r":{"token":"MARKER-old","life":60,"again":"MARKER-refresh","can":["read"]},"user":{"id":7}}`)
	})
	block := p.buildConfig(`,"refreshPath":"/r","requiredScopes":["read"],"metadataMapping":{"userId":"user.id"},
		"responseMapping":{"access_token":"r.token","expires_in":"r.life","refresh_token":"r.again","scope":"r.can"}`)
	var all sync.WaitGroup
	for range 3 {
		g := newGateway(t, Options{TokenCache: config.Cache{Type: "redis", RedisURL: "redis://" + server.Addr}}, block)
		for range 10 {
			all.Go(func() {
				c := g.authorizeToken("MARKER-bearer", "0")
				token := testenv.MustValue(c.GetUpstreamToken(t.Context()))
				if token != "MARKER-new" || c.Claims["userId"] != int64(7) ||
					strings.Contains(fmt.Sprint(*c), "MARKER") {
					t.Errorf("actual %s for %+v", token, c)
				}
			})
		}
	}
	if all.Wait(); p.requestCount.Load() != 2 {
		t.Errorf("%d requests for one introspection and one refresh", p.requestCount.Load())
	}
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	keys := testenv.MustValue(client.Keys(t.Context(), "*").Result())
	stored := fmt.Sprint(keys, testenv.MustValue(client.MGet(t.Context(), keys...).Result()))
	if len(keys) != 2 || strings.Contains(stored, "MARKER") {
		t.Errorf("stored %q", stored)
	}
}

func TestExpiryInvalidatesCacheAndSession(t *testing.T) {
	t.Parallel()
	expires := time.Now().Add(2 * time.Second).Truncate(time.Millisecond)
	p := newProvider(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/r" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"active":true,"exp":%f,"refresh_token":"r"}`, float64(expires.UnixMilli())/1000)
	})
	plain := newGateway(t, Options{}, p.buildConfig(""))
	renewing := newGateway(t, Options{}, p.buildConfig(`,"refreshPath":"/r"`))
	plain.assertServices(newRemoteBearer("t"), "0")
	c := renewing.authorizeToken("t", "0")
	for range 5 {
		if token := testenv.MustValue(c.GetUpstreamToken(t.Context())); token != "t" || p.requestCount.Load() != 3 {
			t.Fatalf("actual %s after %d requests", token, p.requestCount.Load())
		}
	}
	time.Sleep(time.Until(expires) + 10*time.Millisecond)
	plain.assertServices(newRemoteBearer("t"), apierror.TokenExpired)
	renewing.assertServices(newRemoteBearer("t"), apierror.SessionExpired)
	if _, err := c.GetUpstreamToken(t.Context()); apierror.GetKind(err) != apierror.SessionExpired {
		t.Error(err)
	}
}
