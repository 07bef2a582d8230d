package openapi

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
	"harbor/internal/upstream/openapi/spec"
)

// recordedRequest is a request as the upstream read it.
type recordedRequest struct {
	*http.Request
	body string
}

func (r recordedRequest) String() string {
	return strings.TrimSpace(r.Method + " " + r.RequestURI + " " + r.body)
}

// fakeUpstream is a loopback server that records what it gets.
type fakeUpstream struct {
	*httptest.Server
	mu       sync.Mutex
	requests []recordedRequest
}

// newFakeUpstream returns a server that is not yet started. handle may be nil.
func newFakeUpstream(t testing.TB, handle http.HandlerFunc) *fakeUpstream {
	u := &fakeUpstream{}
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		u.mu.Lock()
		u.requests = append(u.requests, recordedRequest{r, string(body)})
		u.mu.Unlock()
		if handle != nil {
			handle(w, r)
		}
	}))
	t.Cleanup(u.Close)
	return u
}

func startFakeUpstream(t testing.TB, handle http.HandlerFunc) *fakeUpstream {
	u := newFakeUpstream(t, handle)
	u.Start()
	return u
}

func (u *fakeUpstream) listRequests() []recordedRequest {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.requests
}

func (u *fakeUpstream) getLastRequest() recordedRequest {
	return u.listRequests()[len(u.listRequests())-1]
}

// loadCatalog parses the YAML of a spec, without its version line.
func loadCatalog(t testing.TB, yaml string) *catalog.Service {
	directory := t.TempDir()
	if !strings.HasPrefix(yaml, "swagger:") {
		yaml = "openapi: 3.2.0\n" + yaml
	}
	testenv.WriteFiles(t, directory, map[string]string{"spec.yaml": yaml})
	return loadCatalogFile(t, filepath.Join(directory, "spec.yaml"))
}

func loadCatalogFile(t testing.TB, path string) *catalog.Service {
	s, err := spec.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return &catalog.Service{Name: "test", Operations: s.Operations, Document: s.Document}
}

type configOption func(*config.Service)

func withCredential(text string) configOption {
	return func(c *config.Service) {
		c.Credentials = testenv.MustDecodeJSON[config.Strategy](text)
	}
}

func buildOptions(t testing.TB, c *catalog.Service, baseURL string, changes ...configOption) Options {
	cfg := config.NewService("test")
	cfg.API.BaseURL = baseURL
	for _, change := range changes {
		change(cfg)
	}
	cred, err := credential.NewCredential(cfg, credential.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Options{Config: cfg, Catalog: c, Credential: cred}
}

func openUpstream(t testing.TB, c *catalog.Service, baseURL string, changes ...configOption) *Upstream {
	s, err := NewUpstream(buildOptions(t, c, baseURL, changes...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// prepareCall takes `name {args} [contentType]` for a typed call, or `METHOD /path [{more}]` for api.request.
func prepareCall(t testing.TB, s *Upstream, call string) (*upstream.Request, error) {
	t.Helper()
	name, rest, _ := strings.Cut(call, " ")
	if op := s.catalog.GetOperation(name); op != nil {
		end := strings.LastIndexByte(rest, '}') + 1
		return s.PrepareRequest(op, jsontree.MustParse(rest[:end]), strings.TrimSpace(rest[end:]))
	}
	path, more, _ := strings.Cut(rest, " ")
	request := `{"method":"` + name + `","path":` + string(jsontree.AppendString(nil, path))
	if more == "" {
		return s.RouteRequest(jsontree.MustParse(request + "}"))
	}
	return s.RouteRequest(jsontree.MustParse(request + "," + more[1:]))
}

func sendCall(t testing.TB, s *Upstream, call string) (*upstream.Response, error) {
	t.Helper()
	req, err := prepareCall(t, s, call)
	if err != nil {
		return nil, err
	}
	return s.SendRequest(t.Context(), req, upstream.RequestMetadata{})
}

func mustSend(t testing.TB, s *Upstream, call string) *upstream.Response {
	t.Helper()
	response, err := sendCall(t, s, call)
	if err != nil {
		t.Fatalf("%s: %v", call, err)
	}
	return response
}

// assertRequests sends each call. It expects the request line and body, or after "!" a substring of the error.
func assertRequests(t *testing.T, s *Upstream, u *fakeUpstream, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		before := len(u.listRequests())
		_, err := sendCall(t, s, c[0])
		rejection, denied := strings.CutPrefix(c[1], "!")
		switch {
		case denied && (err == nil || !strings.Contains(err.Error(), rejection) || len(u.listRequests()) != before):
			t.Errorf("%s\n actual   %v, and %d requests\n expected an error with %q", c[0], err,
				len(u.listRequests())-before, rejection)
		case !denied && err != nil:
			t.Errorf("%s: %v", c[0], err)
		case !denied && u.getLastRequest().String() != c[1]:
			t.Errorf("%s\n actual   %s\n expected %s", c[0], u.getLastRequest(), c[1])
		}
	}
}
