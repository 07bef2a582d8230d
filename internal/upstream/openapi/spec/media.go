package spec

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
)

type requestBody struct {
	media    []catalog.Media
	required bool
}

func (r *operationReader) readBody(unresolved jsontree.Value) requestBody {
	body := r.resolveRef(unresolved)
	all := r.readMediaTypes(body.GetMember("content"))
	if len(all) == 0 && unresolved.GetKind() == jsontree.Object {
		// There is a body, but its description is lost or empty: take any JSON.
		return requestBody{media: []catalog.Media{{Type: jsonType, Schema: body.GetMember("schema")}}}
	}
	return requestBody{all, body.GetMember("required").IsTrue()}
}

// readMediaTypes reads a "content" object, putting first what a script most easily gives.
func (r *operationReader) readMediaTypes(content jsontree.Value) []catalog.Media {
	var all []catalog.Media
	for name, node := range iterateDistinctMembers(r.resolveRef(content)) {
		node = node.ResolveRef()
		all = append(all, catalog.Media{Type: name, Schema: node.GetMember("schema"), Node: node})
	}
	if content.GetRef() != "" {
		r.addElements(len(all))
	}
	slices.SortStableFunc(all, func(a, b catalog.Media) int {
		return cmp.Compare(rankMediaType(a.Type), rankMediaType(b.Type))
	})
	return all
}

func rankMediaType(mediaType string) int {
	switch name := schema.GetMediaTypeEssence(mediaType); {
	case name == jsonType:
		return 0
	case name == "application/json-patch+json", strings.Contains(name, "*"):
		// A JSON Patch is a list of edits, whatever schema it shares with the others.
		return 4
	case strings.HasSuffix(name, "json"):
		return 1
	case name == formType:
		return 2
	case name == multipartType:
		return 3
	}
	return 5
}
