package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func TestTemplateVariablesAreEncodedAsUTF8(t *testing.T) {
	uri, err := resolveResourceURI(jsontree.MustParse(
		`{"uri":"note:///{name}/{+path}","variables":{"name":"慢 é","path":"a/é"}}`))
	testenv.RequireNoError(t, err)
	testenv.RequireEqual(t, "note:///%E6%85%A2%20%C3%A9/a/%C3%A9", uri)
}

func TestInexactExpansionsAreRejected(t *testing.T) {
	for _, args := range []string{
		`{"uri":"note:///{+name}","variables":{"name":"a%20b"}}`,
		`{"uri":"note:///{name:2}","variables":{"name":"éa"}}`,
	} {
		_, err := resolveResourceURI(jsontree.MustParse(args))
		testenv.AssertContains(t, fmt.Sprint(err), "give the expanded URI")
	}
}

func FuzzResolvedURIHasNoParentSegment(f *testing.F) {
	f.Add("file:///a/{+path}", "../b")
	f.Add("file:///a/%2e{path}/b", ".")
	f.Add("db://t{/path*}{?path:2}", "é %")
	f.Fuzz(func(t *testing.T, template, value string) {
		uri, err := resolveResourceURI(jsontree.MustParse(jsontree.MustEncode(map[string]any{
			"uri": template, "variables": map[string]string{"path": value},
		})))
		if err == nil && slices.Contains(strings.Split(normalizeURI(uri), "/"), "..") {
			t.Errorf("template %q with path %q resolved to %q", template, value, uri)
		}
	})
}
