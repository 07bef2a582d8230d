package signature_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3filter"

	"harbor/internal/auth"
	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/catalog/signature"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
	"harbor/internal/upstream"
	"harbor/internal/upstream/openapi"
	"harbor/internal/upstream/openapi/spec"
)

// Every example is sent to a mock, and kin-openapi validates the received request.
func TestRealExamplesAreSentAndValid(t *testing.T) {
	received := make(chan *http.Request, 1)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		kept := r.Clone(t.Context())
		kept.Body = io.NopCloser(bytes.NewReader(body))
		received <- kept
		w.WriteHeader(http.StatusNoContent)
	}))
	defer mock.Close()

	for _, opaque := range []string{"application/javascript", "application/sdp"} {
		openapi3filter.RegisterBodyDecoder(opaque, openapi3filter.FileBodyDecoder)
	}
	runForEachRealSpec(t, func(t *testing.T, s *spec.Spec) {
		mocked := newMockedUpstream(t, s, mock.URL)
		service, _ := mocked.GetCatalog(t.Context())
		knownFailureCounts := map[string]int{}
		for _, op := range service.Operations {
			args := signature.FormatExampleArguments(op)
			req, err := mocked.PrepareRequest(op, jsontree.MustParse(args), "")
			if err == nil && !strings.HasPrefix(req.URL, mock.URL+"/") {
				t.Fatalf("%s would go to %s", op.Name, req.URL)
			}
			if err == nil {
				_, err = mocked.SendRequest(t.Context(), req,
					upstream.RequestMetadata{Caller: &auth.Principal{}, Header: http.Header{}})
			}
			if err != nil {
				t.Errorf("%s(%.300s) was not sent: %v", op.Name, args, err)
				continue
			}
			if err := validateRequest(s.Document, op, <-received); err != nil {
				if cause := findKnownFailureCause(op.Name); cause != "" {
					knownFailureCounts[cause]++
				} else {
					t.Errorf("%s(%.300s): %s", op.Name, args, textutil.TruncateLine(err.Error(), 400))
				}
			}
		}
		t.Logf("%d operations", len(service.Operations))
		for _, cause := range slices.Sorted(maps.Keys(knownFailureCounts)) {
			t.Logf("%d not accepted: %s", knownFailureCounts[cause], cause)
		}
	})
}

func newMockedUpstream(t *testing.T, s *spec.Spec, base string) *openapi.Upstream {
	for _, op := range s.Operations {
		op.Servers = jsontree.Value{} // They name real hosts.
	}
	cfg := &config.Service{
		Name: "mocked", API: config.API{BaseURL: base, RequestTimeoutMS: 30_000, MaxResponseBytes: 1 << 20},
	}
	none, err := credential.NewCredential(cfg, credential.Options{})
	if err != nil {
		t.Fatal(err)
	}
	mocked, err := openapi.NewUpstream(openapi.Options{
		Config: cfg, Catalog: &catalog.Service{Document: s.Document, Operations: s.Operations}, Credential: none,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { mocked.Close() })
	return mocked
}
