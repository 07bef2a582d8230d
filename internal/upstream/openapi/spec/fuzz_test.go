package spec

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"testing"

	"harbor/internal/jsontree"
)

// constantSource is a documentSource in which every file has the same content.
type constantSource []byte

func (constantSource) resolveName(u *url.URL) (string, error) {
	if strings.Count(u.Path, "/") > 2 {
		return "", errOutsideDirectory
	}
	return u.Path, nil
}

func (m constantSource) readDocument(u *url.URL, b *budget) (jsontree.Value, error) {
	return b.decodeDocument(u.Path, bytes.NewReader(m), int64(len(m)))
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		`{"openapi":"3.1.0","paths":{"/a/{id}":{"get":{"parameters":[{"$ref":"b.json#/x"}]}}},` +
			`"x":{"name":"id","in":"path"}}`,
		`{"openapi":"3.2.0","x\"$ref":"a","y":"{\"$ref\":\"\\",` +
			`"paths":{"/":{"$ref":"#/paths/~1","additionalOperations":{"COPY":{}}}}}`,
		"openapi: 3.0\nx: &x {get: {operationId: then}, n: [0x1F, +.5, 1e9]}\npaths: {/a: *x, /b: {<<: *x}}",
		"swagger: '2.0'\nhost: h\npaths: {/a: {parameters: [{in: body, schema: {$ref: '#/paths'}}], put: " +
			"{responses: {200: {schema: {type: file}}}}}}",
		"swagger: '2.0'\npaths: {/a: {post: {parameters: [{in: formData, name: f, type: array, required: true}, " +
			"{$ref: b}]}}}",
		"$ref: a.yaml",
		`{ "openapi": "3", "a": ["$ref", ":"], "paths": { "$ref" : "b#/a" } }`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		root, b := &url.URL{Path: "/spec.yaml"}, &budget{}
		doc, err := constantSource(data).readDocument(root, b)
		if _, ours := err.(*jsontree.SyntaxError); ours { //nolint:errorlint // A fatalError may wrap one.
			t.Fatalf("YAML became bad JSON: %v", err)
		} else if err != nil {
			return
		}
		var scanned []string
		for ref := range iterateRefs(doc.GetRaw()) {
			scanned = append(scanned, ref)
		}
		if walked := walkRefs(doc); !slices.Equal(scanned, walked) {
			t.Fatalf("the scan finds %q, and a walk %q", scanned, walked)
		}
		var spec *Spec
		bundle, err := newBundle(constantSource(data), b, root, doc)
		if err == nil {
			spec, err = buildSpec(bundle, "https")
		}
		if err != nil {
			if strings.Contains(err.Error(), "column") && !strings.Contains(err.Error(), ".json") &&
				!strings.Contains(err.Error(), "levels deep") {
				t.Fatalf("a rewrite gave bad JSON: %v", err)
			}
			return
		}
		names := map[string]bool{"": true}
		for _, op := range spec.Operations {
			if names[op.Name] {
				t.Fatalf("the name %q is empty or shared", op.Name)
			}
			names[op.Name] = true
		}
	})
}

func walkRefs(v jsontree.Value) (found []string) {
	for key, member := range v.IteratePairs() {
		if key.GetRaw() == `"$ref"` && member.GetKind() == jsontree.String {
			found = append(found, member.GetText())
		}
		found = append(found, walkRefs(member)...)
	}
	for item := range v.IterateItems() {
		found = append(found, walkRefs(item)...)
	}
	return found
}
