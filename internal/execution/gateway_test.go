package execution_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/invoke/grant"
	"harbor/internal/toolset"
)

const spec = `
openapi: 3.1.0
paths:
  /data/{kind}:
    get:
      operationId: read
      parameters:
        - {name: kind, in: path, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
  /notes:
    post: {operationId: note, requestBody: &body {content: {application/json: {schema: {type: object}}}}}
  /refunds:
    post: {operationId: refund, requestBody: *body}
`

const approveRefunds = `{"name":"money","operations":["refund"],"effect":"approve"}`

// gateway is a whole gateway in this process, in front of one upstream.
type gateway struct {
	*apptest.Gateway
	requests atomic.Int64
	lastBody atomic.Pointer[string]
}

// newGateway serves spec once for each service in policies, which gives its rules.
func newGateway(t testing.TB, policies map[string]string) *gateway {
	g := &gateway{}
	large := `[` + strings.Repeat(`{"id":12345,"name":"one row of a long list","ok":true},`, 19_000) + `0]`
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		g.requests.Add(1)
		g.lastBody.Store(new(string(body)))
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/data/large":
			fmt.Fprint(w, large)
		case "/data/bytes":
			w.Header().Set("Content-Type", "image/png")
			fmt.Fprint(w, "\x89PNG\x00")
		case "/data/empty":
			w.WriteHeader(http.StatusOK)
		case "/data/missing":
			http.Error(w, "no such thing", http.StatusNotFound)
		default:
			fmt.Fprint(w, "{\n\"id\": 9007199254740993, \"text\": \"é\\ud800\"}")
		}
	}))
	t.Cleanup(upstream.Close)

	files := map[string]string{}
	for name, rules := range policies {
		files[name+"/spec.yaml"] = spec
		files[name+"/config.json"] = fmt.Sprintf(`{"api":{"baseUrl":%q},"policy":{"rules":[%s]}}`, upstream.URL, rules)
	}
	g.Gateway = apptest.StartGateway(t, config.Scoped, files)
	return g
}

func (g *gateway) approveResult(result *toolset.Result) string {
	return g.DecideResult(result, grant.Approve)
}
