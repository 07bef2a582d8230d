//go:build unix

package replicas

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"harbor/internal/jsontree"
)

// spec describes an upstream.
const spec = `{"openapi": "3.0.3", "info": {"title": "Orders", "version": "1"}, "paths": {
	"/echo": {
		"get": {"operationId": "echo", "parameters": [
			{"name": "status", "in": "query", "schema": {"type": "integer"}},
			{"name": "as", "in": "query", "schema": {"type": "string"}}]},
		"post": {"operationId": "echoWrite"}},
	"/ping": {"get": {"operationId": "ping"}},
	"/hang": {"get": {"operationId": "hang"}},
	"/orders/{id}": {"post": {"operationId": "order",
		"parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]}}}}`

// upstream is an API that counts what it is sent.
type upstream struct {
	*httptest.Server
	// released ends the wait of /hang, and of orders whose id starts with "held".
	released chan struct{}
	release  func()

	mu sync.Mutex
	// requestCounts is keyed by path; echoedRequests has each request to /echo as it was echoed.
	requestCounts  map[string]int
	echoedRequests []string
}

func newUpstream(t testing.TB) *upstream {
	u := newUnstartedUpstream(t)
	u.Start()
	return u
}

func newUnstartedUpstream(t testing.TB) *upstream {
	u := &upstream{released: make(chan struct{}), requestCounts: map[string]int{}}
	u.release = sync.OnceFunc(func() { close(u.released) })
	u.Server = httptest.NewUnstartedServer(u)
	t.Cleanup(func() {
		u.release()
		u.Close()
	})
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if below, ok := strings.CutPrefix(r.URL.Path, "/bot"+makeSecret("base-path")+"/us"); ok {
		r.URL.Path = below
	}
	u.mu.Lock()
	u.requestCounts[r.URL.Path]++
	count := u.requestCounts[r.URL.Path]
	u.mu.Unlock()
	switch {
	case r.URL.Path == "/echo":
		u.echoRequest(w, r)
		return
	case r.URL.Path == "/hang", strings.HasPrefix(r.URL.Path, "/orders/held"):
		select {
		case <-u.released:
		case <-r.Context().Done():
		}
	}
	writeJSON(w, http.StatusOK, object{"count": count})
}

// echoRequest returns the request in the format and with the status that its query selects.
func (u *upstream) echoRequest(w http.ResponseWriter, r *http.Request) {
	seen := object{"url": r.RequestURI, "header": r.Header}
	if _, password, ok := r.BasicAuth(); ok {
		seen["password"] = password
	}
	if r.TLS != nil {
		seen["client"] = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	text := jsontree.MustEncode(seen)
	u.mu.Lock()
	u.echoedRequests = append(u.echoedRequests, text)
	u.mu.Unlock()

	status, err := strconv.Atoi(r.FormValue("status"))
	if err != nil {
		status = http.StatusOK
	}
	w.Header().Set("X-Echo", text)
	switch r.FormValue("as") {
	case "text":
		http.Error(w, text, status)
	case "garbage":
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(conn, "%s\r\n\r\n", text)
			conn.Close()
		}
	default:
		writeJSON(w, status, seen)
	}
}

func (u *upstream) countRequests(path string) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.requestCounts[path]
}

func (u *upstream) listEchoedRequests() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.echoedRequests
}

// addService adds a service on u to files. Its config gets "api.baseUrl", before any path that it has there.
func (u *upstream) addService(files map[string]string, name string, config object) map[string]string {
	api, _ := config["api"].(object)
	if api == nil {
		api = object{}
	}
	path, _ := api["baseUrl"].(string)
	api["baseUrl"], config["api"] = u.URL+path, api
	if files == nil {
		files = map[string]string{}
	}
	files["services/"+name+"/spec.json"], files["services/"+name+"/config.json"] = spec, jsontree.MustEncode(config)
	return files
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, jsontree.MustEncode(body))
}
