package openapi

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

// BenchmarkRouteAndSend includes the loopback server's own time and allocations.
func BenchmarkRouteAndSend(b *testing.B) {
	const row = `{"id":12345,"name":"a product with a name","price":19.99,"tags":["one","two"],"active":true}`
	large := "[" + strings.Repeat(row+",", 1<<20/len(row)) + row + "]"
	for _, c := range []struct {
		name, body string
		chunked    bool
	}{{"small", row, false}, {"1MB", large, false}, {"1MB-chunked", large, true}} {
		b.Run(c.name, func(b *testing.B) {
			body := []byte(c.body)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if !c.chunked {
					w.Header().Set("Content-Length", fmt.Sprint(len(body)))
				}
				_, _ = w.Write(body)
			}))
			defer server.Close()
			s := openUpstream(b, loadCatalog(b, routesSpec), server.URL, bearer)
			call := jsontree.MustParse(`{"method":"GET","path":"/users/42","params":{"limit":10}}`)
			b.ReportAllocs()
			for b.Loop() {
				req, err := s.RouteRequest(call)
				if err == nil {
					_, err = s.SendRequest(b.Context(), req, upstream.RequestMetadata{})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkGitHub(b *testing.B) {
	s := openUpstream(b, loadCatalogFile(b, filepath.Join(testenv.GetSpecsDirectory(b), "github.json")),
		"http://127.0.0.1")
	op := s.catalog.GetOperation("issues.create")
	const fields = `"title":"A bug","body":"It breaks","labels":["bug",{"name":"p1"}],"assignees":["a"]`
	args := jsontree.MustParse(`{"owner":"o","repo":"r",` + fields + `}`)
	large := jsontree.MustParse(`{"owner":"o","repo":"r","title":"t","labels":[` +
		strings.Repeat(`{"name":"label"},`, 1<<20/17) + `"x"]}`)
	raw := jsontree.MustParse(`{"method":"POST","path":"/repos/o/r/issues","body":{` + fields + `}}`)
	req, err := s.PrepareRequest(op, args, "")
	if err != nil {
		b.Fatal(err)
	}
	for name, run := range map[string]func() error{
		"Prepare":     func() error { _, err := s.PrepareRequest(op, args, ""); return err },
		"Prepare-1MB": func() error { _, err := s.PrepareRequest(op, large, ""); return err },
		"Route":       func() error { _, err := s.RouteRequest(raw); return err },
		"Values":      func() error { _, err := req.Values(); return err },
		"Routes":      func() error { newRouteTable(s.catalog.Operations); return nil },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
