package spec_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"harbor/internal/upstream/openapi/spec"
)

// buildSpecWithRef returns a spec whose one result is the given $ref.
func buildSpecWithRef(ref string) string {
	return fmt.Sprintf("openapi: 3.0.0\npaths: {/a: {get: {responses: {200: {content: {application/json: {schema: "+
		"{$ref: %q}}}}}}}}", ref)
}

func createSymlink(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
}

func TestReferencedFilesAreBundled(t *testing.T) {
	s := mustLoadSpec(t, spec.Origin{Dir: fileSet{
		"spec.yaml": "$ref: api/root.yaml",
		"api/root.yaml": `openapi: 3.0.0
paths:
  /pets: {$ref: "paths/all pets.yaml", post: {operationId: add}}
x-id: {type: integer}`,
		"api/paths/all pets.yaml": "get: {$ref: list.json}",
		"api/paths/list.json": `{"operationId":"list","description":{"$ref":"list.md"},
		  "x-text":"{\"$ref\":\"no.yaml\"}",
			"responses":{"200":{"content":{"application/json":{"schema":{"$ref":"..\/..\/models.yaml#/Pet"}}}}}}`,
		"api/paths/list.md": "Lists: all of them.",
		"models.yaml":       "Pet: {properties: {parent: {$ref: '#/Pet'}, id: {$ref: 'api/root.yaml#/x-id'}}}",
	}.writeToTempDir(t)})
	assertWarnings(t, s)
	assertEqual(t, len(s.Files), 6)
	assertEqual(t, s.Operations[0].Name+" "+s.Operations[1].Name, "list add")
	assertEqual(t, s.Operations[0].Summary, "Lists: all of them.")
	pet := s.Operations[0].Result.ResolveRef()
	assertEqual(t, pet.GetMember("properties", "parent").ResolveRef(), pet)
	assertEqual(t, pet.GetMember("properties", "id").ResolveRef().GetRaw(), `{"type":"integer"}`)
}

func TestRefCannotLeaveDirectory(t *testing.T) {
	top := fileSet{"outside.yaml": "title: private", "pets/config.json": `{"title":"private"}`,
		"pets/inside.yaml": "title: x"}.writeToTempDir(t)
	dir, outside := filepath.Join(top, "pets"), filepath.Join(top, "outside.yaml")
	createSymlink(t, "../outside.yaml", filepath.Join(dir, "link.yaml"))
	createSymlink(t, top, filepath.Join(dir, "up"))
	createSymlink(t, "config.json", filepath.Join(dir, "settings.json"))
	other := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a spec on disk made a request") }))
	defer other.Close()
	for _, ref := range []string{
		"../outside.yaml", "%2e%2e/outside.yaml", "a/../../outside.yaml", "../inside.yaml", outside,
		"file://" + outside,
		"link.yaml", "up/outside.yaml", "config.json", "settings.json", other.URL + "/x.yaml",
	} {
		if err := os.WriteFile(filepath.Join(dir, "spec.yaml"), []byte(buildSpecWithRef(ref)), 0o600); err != nil {
			t.Fatal(err)
		}
		s := mustLoadSpec(t, spec.Origin{Dir: dir})
		assertWarnings(t, s, "is not followed")
		if strings.Contains(s.Document.GetRaw(), "private") || s.Operations[0].Result.ResolveRef().IsPresent() {
			t.Errorf("%s was followed", ref)
		}
	}
}

func TestConfigMapLinks(t *testing.T) {
	dir := fileSet{"..2025_01/spec.yaml": buildSpecWithRef("pet.yaml"),
		"..2025_01/pet.yaml": "title: pet"}.writeToTempDir(t)
	createSymlink(t, "..2025_01", filepath.Join(dir, "..data"))
	createSymlink(t, "..data/spec.yaml", filepath.Join(dir, "spec.yaml"))
	createSymlink(t, filepath.Join(dir, "..data/pet.yaml"), filepath.Join(dir, "pet.yaml"))
	mount := filepath.Join(t.TempDir(), "pets")
	createSymlink(t, dir, mount)
	s := mustLoadSpec(t, spec.Origin{Dir: mount})
	assertEqual(t, s.Operations[0].Result.ResolveRef().GetRaw(), `{"title":"pet"}`)
	assertEqual(t, s.Files[1], filepath.Join(mount, "pet.yaml"))
}

func TestInvalidReferencedFileWarnsWithLineNumber(t *testing.T) {
	s := mustLoadSpec(t, spec.Origin{Dir: fileSet{"spec.yaml": buildSpecWithRef("pet.json"),
		"pet.json": "{\n,}"}.writeToTempDir(t)})
	assertWarnings(t, s, `GET /a: $ref "pet.json" is not followed: pet.json: line 2`)
}

func TestLoadFromURL(t *testing.T) {
	other := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref left the origin") }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/latest":
			http.Redirect(w, r, "/v1/spec?ref=pet.yaml", http.StatusFound)
		case "/v1/spec":
			fmt.Fprint(w, buildSpecWithRef(r.FormValue("ref")))
		case "/v1/pet.yaml":
			fmt.Fprint(w, compressGzip("title: pet"))
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/down":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/hung":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	from := func(path string) spec.Origin { return spec.Origin{Source: spec.FromURL, URL: server.URL + path} }

	s := mustLoadSpec(t, from("/latest"))
	assertEqual(t, s.Operations[0].Result.ResolveRef().GetRaw(), `{"title":"pet"}`)
	assertEqual(t, s.URL, server.URL+"/latest")
	assertWarnings(t, mustLoadSpec(t, from("/v1/spec?ref="+other.URL)), "outside the spec's origin")
	assertWarnings(t, mustLoadSpec(t, from("/v1/spec?ref=/away")), "outside the spec's origin")
	assertWarnings(t, mustLoadSpec(t, from("/v1/spec?ref=gone.yaml")), "404")

	for _, path := range []string{"/down?token=secret", "/v1/spec?ref=/down&token=secret"} {
		if _, err := spec.LoadSpec(t.Context(), from(path)); err == nil || !strings.Contains(err.Error(), "503") ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", path, err)
		}
	}

	origin := spec.Origin{Dir: fileSet{"spec.yaml": petsYAML}.writeToTempDir(t), Source: spec.FromURLWithFallback,
		URL: server.URL + "/latest"}
	assertEqual(t, mustLoadSpec(t, origin).Operations[0].Name, "getA")
	origin.URL = server.URL + "/hung?token=secret"
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	s, err := spec.LoadSpec(ctx, origin)
	if err != nil {
		t.Fatal(err)
	}
	assertEqual(t, s.Operations[0].Name+s.URL, "list")
	assertWarnings(t, s, "using spec.yaml: "+server.URL+"/hung: context deadline exceeded")
}
