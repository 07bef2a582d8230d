package spec_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"harbor/internal/catalog"
	"harbor/internal/testenv"
	"harbor/internal/upstream/openapi/spec"
)

type fileSet map[string]string

func (f fileSet) writeToTempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, f)
	return dir
}

func mustLoadSpec(t *testing.T, origin spec.Origin) *spec.Spec {
	t.Helper()
	s, err := spec.LoadSpec(t.Context(), origin)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func loadYAML(t *testing.T, text string) *spec.Spec {
	t.Helper()
	return mustLoadSpec(t, spec.Origin{Dir: fileSet{"spec.yaml": text}.writeToTempDir(t)})
}

func compressGzip(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func assertEqual[T comparable](t *testing.T, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("actual   %v\nwant %v", actual, expected)
	}
}

// assertWarnings checks that there is exactly one warning for each of the fragments.
func assertWarnings(t *testing.T, s *spec.Spec, fragments ...string) {
	t.Helper()
	if !slices.EqualFunc(s.Warnings, fragments, strings.Contains) {
		t.Errorf("warnings are %q, expected %q", s.Warnings, fragments)
	}
}

func formatParams(op *catalog.Operation) string {
	var all []string
	for _, p := range op.Params {
		all = append(all, fmt.Sprintf("%s %s %s required=%t explode=%t", p.Arg, p.In, p.Style, p.Required, p.Explode))
	}
	return strings.Join(all, "\n")
}

const petsYAML = `openapi: 3.0
info:
  description: |
    Cafés for pets.
    And more.
paths:
  /pets:
    get:
      operationId: list
`

const petsJSON = `{
  "openapi": 3.0,
  "info": {"description": "Cafés for pets.\nAnd more.\n"},
  "paths": {"/pets": {"get": {"operationId": "list"}}}
}
`

func TestEveryFileEncodingYieldsSameDocument(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(petsJSON)
	expected := loadYAML(t, petsYAML)
	assertEqual(t, expected.Description, "Cafés for pets.")
	for _, directory := range []fileSet{
		{"spec.json": petsJSON}, {"spec.json": wide}, {"spec.json": windows(petsJSON)}, {"spec.yml": windows(petsYAML)},
		{"spec.yaml": petsJSON},
		{"spec.json.gz": compressGzip(windows(petsJSON))}, {"spec.yaml.gz": compressGzip(petsYAML)},
		{"spec.yaml": compressGzip(petsYAML)},
		{"spec.yaml": strings.ReplaceAll(petsJSON, `"paths"`, "paths")},
	} {
		assertEqual(t, mustLoadSpec(t, spec.Origin{Dir: directory.writeToTempDir(t)}).Document.GetRaw(),
			expected.Document.GetRaw())
	}
}

func TestYAMLScalarsAndMerges(t *testing.T) {
	for unresolved, expected := range map[string]string{
		"[2024-01-02, 2024-01-02T03:04:05Z, 12:30]":         `["2024-01-02","2024-01-02T03:04:05Z","12:30"]`,
		"[18446744073709551616123, 1.10, 1e3, -0]":          `[18446744073709551616123,1.10,1e3,-0]`,
		"[0x1F, 0o17, +1, .5, 1., 007, 1_000, .inf, 1.2.3]": `[31,15,1,0.5,1,"007","1_000",".inf","1.2.3"]`,
		"[yes, No, on, True, ~, null, 'true', !!str 1]":     `["yes","No","on",true,null,null,"true","1"]`,
		"{200: a, true: b, z: c, a: }":                      `{"200":"a","true":"b","z":"c","a":null}`,
		"[&a {x: 1, y: 2}, *a, {<<: *a, y: 3}]":             `[{"x":1,"y":2},{"x":1,"y":2},{"x":1,"y":3}]`,
		"[&a {x: 1}, &b {x: 2, y: 2}, {<<: [*a, *b]}]":      `[{"x":1},{"x":2,"y":2},{"x":1,"y":2}]`,
		"{'<<': 1}": `{"<<":1}`,
	} {
		assertEqual(t, loadYAML(t, petsYAML+"x-value: "+unresolved).Document.GetMember("x-value").GetRaw(), expected)
	}
}

func TestParameters(t *testing.T) {
	s := loadYAML(t, `openapi: 3.0.3
paths:
  /a/{id}/{undeclared}:
    parameters:
      - {name: id, in: query}
      - {name: id, in: path}
      - {name: tags, in: query}
    post:
      parameters:
        - {name: tags, in: query, explode: "false", required: "true"}
        - {name: requestBody, in: cookie}
        - {name: Authorization, in: header, required: true}
        - {name: stray, in: path}
        - {name: old, in: formData}
      requestBody: {content: {text/plain: {}, application/json-patch+json: {}, application/json: {}}}
`)
	assertEqual(t, formatParams(s.Operations[0]), `id_query query form required=false explode=true
id path simple required=true explode=false
tags query form required=true explode=false
requestBody_cookie cookie form required=false explode=true
undeclared path simple required=true explode=false`)
	assertEqual(t, s.Operations[0].Bodies[0].Type, "application/json")
	assertWarnings(t, s, `"stray" is ignored`, `"old" in "formdata" is ignored`, "{undeclared} is not declared")
}

func TestOpenAPI32(t *testing.T) {
	s := loadYAML(t, `openapi: 3.2.0
paths:
  /a:
    servers: [{url: /path}]
    query:
      parameters: [{name: q, in: querystring, content: {application/json: {schema: {type: object}}}}]
      responses:
        default: {content: {application/json: {schema: {title: error}}}}
        202: {content: {application/json: {schema: {title: later}}}}
        200: {content: {text/csv: {schema: {title: csv}}, application/json: {schema: {title: ok}}}}
    additionalOperations:
      COPY: {servers: [{url: /own}], description: Copies it. Slowly.}
`)
	query, cp := s.Operations[0], s.Operations[1]
	assertEqual(t, fmt.Sprint(query.Name, query.Write, query.Servers.GetRaw(), query.Result.GetRaw()),
		`queryAfalse[{"url":"/path"}]{"title":"ok"}`)
	assertEqual(t, query.Params[0].ContentType, "application/json")
	assertEqual(t, fmt.Sprint(cp.Method, cp.Write, cp.Servers.GetRaw(), cp.Summary),
		`COPYtrue[{"url":"/own"}]Copies it.`)
}

func TestInvalidOperationDoesNotAffectOthers(t *testing.T) {
	s := loadYAML(t, `openapi: 3.1.0
paths:
  x-note: {get: {}}
  /cycle: {get: {responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}}}}}
  /deep: {post: {requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Holder"}}}}}}
  /lost: {get: {$ref: "missing.yaml"}, put: 7, delete: {operationId: same}}
  /loop: {get: {operationId: same, parameters: [{$ref: "#/components/parameters/loop"}]}}
  /nowhere: {$ref: "#/nothing"}
components:
  parameters: {loop: {$ref: "#/components/parameters/loop"}}
  schemas:
    Node: {properties: {next: {$ref: "#/components/schemas/Node"}}}
    Holder: {properties: {gone: {$ref: "#/components/schemas/Gone"}}}
`)
	assertEqual(t, len(s.Operations), 4)
	assertWarnings(t, s, `POST /deep: $ref "#/components/schemas/Gone" points to nothing`,
		`GET /lost: skipped: $ref "missing.yaml" is not followed`,
		"PUT /lost: skipped", "leads only to other $refs", "/nowhere: skipped", "same_deleteLost", "same_getLoop")
}

func TestDuplicateKeyYieldsOneOperation(t *testing.T) {
	s := loadYAML(t, `{"openapi":"3.0.0",`+
		`"paths":{"/a":{"get":{"operationId":"old"}},"/a":{"get":{"operationId":"new"}}}}`)
	assertEqual(t, len(s.Operations), 1)
	assertEqual(t, s.Operations[0].Name, "new")
}

func TestInvalidSpecsFailToLoad(t *testing.T) {
	bomb, mergeBomb := "a0: &a0 [x]\n", "a0: &a0 {x: 1}\n"
	for i := range 12 {
		aliases := strings.Repeat(fmt.Sprintf("*a%d,", i), 9)
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, aliases)
		mergeBomb += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i+1, aliases)
	}
	deep := strings.Repeat("[", 1001) + strings.Repeat("]", 1001)
	for _, c := range []struct {
		directory fileSet
		expected  []string
	}{
		{fileSet{}, []string{"has no spec.yaml"}},
		{fileSet{"spec.json": petsJSON, "spec.yaml": petsYAML}, []string{"spec.yaml and spec.json; keep one"}},
		{fileSet{"spec.yaml": ""}, []string{"spec.yaml: line 1: this is not an API description"}},
		{fileSet{"spec.yaml": "<html></html>"}, []string{"spec.yaml: line 1: this is not an API description"}},
		{fileSet{"spec.yaml": "swagger: '1.2'"}, []string{`version "1.2" is not supported`}},
		{fileSet{"spec.json": "{\n\n\"a\": oops}"}, []string{"spec.json: line 3"}},
		{fileSet{"spec.yaml": "a: 1\nb: 2\n  c: 3\n"}, []string{"spec.yaml", "line 3"}},
		{fileSet{"spec.json": "{\n\"a\":" + deep + "}"}, []string{"spec.json: line 2", "1000 levels"}},
		{fileSet{"spec.yaml": "a: 1\nb: " + deep}, []string{"spec.yaml: line 2", "1000 levels"}},
		{fileSet{"spec.yaml": "a: &a [*a]"}, []string{"spec.yaml", "line 1"}},
		{fileSet{"spec.yaml": "a: &a {<<: *a}"}, []string{"spec.yaml", "line 1"}},
		{fileSet{"spec.yaml": bomb}, []string{"spec.yaml: line 7", "aliases expand"}},
		{fileSet{"spec.yaml": mergeBomb}, []string{"spec.yaml: line", "aliases expand"}},
		{fileSet{"spec.yaml": petsYAML + "x: {$ref: b.yaml}", "b.yaml": bomb}, []string{"b.yaml: line 7"}},
		{fileSet{"spec.json.gz": compressGzip(strings.Repeat(" ", spec.MaxBytes+1))},
			[]string{"spec.json.gz", "larger than 64 MiB"}},
		{fileSet{"spec.json.gz": compressGzip(petsJSON)[:40]}, []string{"spec.json.gz", "unexpected EOF"}},
	} {
		_, err := spec.LoadSpec(t.Context(), spec.Origin{Dir: c.directory.writeToTempDir(t)})
		for _, expected := range c.expected {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("actual %v, expected %q", err, expected)
			}
		}
	}
}

func TestNestingUpToTheLimitLoads(t *testing.T) {
	assertEqual(t, len(loadYAML(t, petsYAML+"x: "+strings.Repeat("[", 999)+strings.Repeat("]", 999)).Operations), 1)
}

func TestRefsCannotMultiplyWithoutBound(t *testing.T) {
	text := "openapi: 3.0.0\nx-item: {get: {tags: [" + strings.Repeat("t,", 2000) + "]}}\npaths:\n"
	for i := range 1000 {
		text += fmt.Sprintf("  /p%d: {$ref: '#/x-item'}\n", i)
	}
	if _, err := spec.LoadSpec(t.Context(), spec.Origin{Dir: fileSet{"spec.yaml": text}.writeToTempDir(
		t)}); err == nil || !strings.Contains(err.Error(), "more than 1000000") {
		t.Errorf("actual %v", err)
	}
}
