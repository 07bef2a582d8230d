package signature_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/catalog/signature"
	"harbor/internal/jsontree"
)

// newTool returns an MCP tool with the given input and, optionally, output schema.
func newTool(input string, output ...string) *catalog.Operation {
	media := catalog.Media{Type: "application/json", Schema: jsontree.MustParse(input)}
	op := &catalog.Operation{Name: "t", BodyRequired: true, Bodies: []catalog.Media{media}}
	for _, text := range output {
		op.Result = jsontree.MustParse(text)
	}
	return op
}

// stripTypes removes the types and comments of TypeScript, and fails if it does not parse.
func stripTypes(t *testing.T, code string) string {
	t.Helper()
	result := api.Transform(code, api.TransformOptions{Loader: api.LoaderTS, LegalComments: api.LegalCommentsNone})
	if len(result.Errors) > 0 {
		t.Errorf("%s in\n%s", result.Errors[0].Text, code)
	}
	return string(result.Code)
}

// checkDescription checks what must hold for any operation.
func checkDescription(t *testing.T, op *catalog.Operation) {
	t.Helper()
	text := signature.DataResult.FormatSignature(op)
	if len(text) > signature.MaxBytes || strings.Contains(text, "\n") {
		t.Errorf("%s: the signature has %d bytes: %s", op.Name, len(text), text)
	}
	for _, arg := range schema.BuildArguments(op).List {
		if arg.Required && catalog.IsIdentifier(arg.Name) && !strings.Contains(text, arg.Name) {
			t.Errorf("%s: %s is missing from %s", op.Name, arg.Name, text)
		}
	}
	help := signature.DataResult.FormatHelp("call", op)
	if len(help) > 24<<10 {
		t.Errorf("%s: help has %d bytes", op.Name, len(help))
	}
	types, _, _ := strings.Cut(help, "\n// Example\n")
	if code := stripTypes(t, "type S = "+text+";\n"+types); code != "" {
		t.Errorf("%s: its types hold code: %s", op.Name, code)
	}
	stripTypes(t, signature.FormatExample("call", op))
}

func TestFormatSignatureWritesTypeScript(t *testing.T) {
	for expected, op := range map[string]*catalog.Operation{
		`() => Promise<{ok, data: unknown}>`: {},
		`(args: {b: number; "a-a"?: "x"|"y"|null}) => ` +
			`Promise<{ok, data: {id: number; tags?: (string|number)[]}[]}>`: newTool(
			`{"properties":{"a-a":{"enum":["x","y",null]},"b":{"type":"integer"},"id":{"readOnly":true}},
				"required":["b","id"]}`,
			`{"items":{"required":["id"],"properties":{"id":{"type":"integer"},"pin":{"writeOnly":true},
				"tags":{"items":{"type":["string","number"]}}}}}`),
		`(args?: {file?: Blob|Uint8Array; labels?: {[key: string]: string}}) => ` +
			`Promise<{ok, data: {next?: object}}>`: newTool(
			`{"properties":{"file":{"type":"string","format":"binary"},
				"labels":{"additionalProperties":{"type":"string"}}}}`,
			`{"properties":{"next":{"$ref":"#"}}}`),
		`(args: {kind: "cat"|"dog"; barks?: boolean}) => Promise<{ok, data: {a?: string}|string}>`: newTool(
			`{"oneOf":[{"required":["kind"],"properties":{"kind":{"const":"cat"}}},
				{"required":["kind"],"properties":{"kind":{"const":"dog"},"barks":{"type":"boolean"}}}]}`,
			`{"anyOf":[{"properties":{"a":{"type":"string"}}},{"type":"string"}]}`),
		`(args: {requestBody: string[]}) => Promise<{ok, data: unknown}>`: newTool(`{"type":"array",
			"items":{"type":"string"}}`),
	} {
		if actual := signature.DataResult.FormatSignature(op); actual != expected {
			t.Errorf("actual   %s\nexpected %s", actual, expected)
		}
		checkDescription(t, op)
	}
}

func TestRequiredArgumentsAreNotTruncated(t *testing.T) {
	for _, required := range []int{1, 60, 100} {
		var properties, names []string
		for i := range 300 {
			properties = append(properties, fmt.Sprintf(`"field_%03d":{"type":"string"}`, i))
			if i >= 300-required {
				names = append(names, fmt.Sprintf(`"field_%03d"`, i))
			}
		}
		wide := `{"properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(names, ",") + `]}`
		op := newTool(wide, wide)
		checkDescription(t, op)
		if text := signature.DataResult.FormatSignature(op); !strings.Contains(text, " more */") {
			t.Errorf("the signature lacks a truncation note: %s", text)
		}
	}
}

func TestSpecTextCannotInjectCode(t *testing.T) {
	for _, text := range []string{
		"*/ leak() /*", "**//", "a\nleak()", "a\u2028leak()", `"; leak(); "`, "\\", "ends with *", "/ starts",
	} {
		quoted := string(jsontree.AppendString(nil, text))
		input := fmt.Sprintf(`{"required":[%s],"properties":{%[1]s:{"type":"string","description":%[1]s,"enum":[%[1]s],
			"default":%[1]s,"format":%[1]s}}}`, quoted)
		op := newTool(input, input)
		op.Name, op.Summary, op.Description, op.Path = text, text, text, text
		checkDescription(t, op)
		call := signature.FormatCallPath("harbor", "s", op)
		actual := stripTypes(t, signature.DataResult.FormatHelp(call, op))
		expected := stripTypes(t, fmt.Sprintf("await harbor.s[%s]({%[1]s: %[1]s})", quoted))
		if actual != expected {
			t.Errorf("help runs as %s, expected %s", actual, expected)
		}
	}
}

func TestFormatHelpIncludesCommentsAndExample(t *testing.T) {
	op := newTool(`{"properties":{"limit":{"type":"integer","default":30,"description":"Page\nsize."}}}`,
		`{"properties":{"at":{"type":"string","format":"date"}}}`)
	op.Method, op.Path, op.Summary = "POST", "/pets/{id}", "Feed a pet"
	op.Params = []catalog.Param{{
		Name: "id", Arg: "id", In: catalog.InPath,
		Description: "The pet.", Schema: jsontree.MustParse(`{"type":"integer"}`),
	}}
	expected := `/**
 * harbor.pets.t(args)
 * POST /pets/{id}
 * Feed a pet
 */
type Call = (args: {
  /** The pet. */
  id: number;
  /** (default 30) Page size. */
  limit?: number
}) => Promise<{ok, data: {
  /** (date) */
  at?: string
}}>;

// Example
await harbor.pets.t({id: 1});
`
	if actual := signature.DataResult.FormatHelp("harbor.pets.t", op); actual != expected {
		t.Errorf("actual\n%s", actual)
	}
}

func TestFormatCallPathQuotesNonIdentifiers(t *testing.T) {
	actual := signature.FormatCallPath("harbor", "my-api", &catalog.Operation{Name: "repos.get"})
	if actual != "harbor.myApi.repos.get" {
		t.Error(actual)
	}
	actual = signature.FormatCallPath("", "github", &catalog.Operation{Name: "list-issues"})
	if actual != `github["list-issues"]` {
		t.Error(actual)
	}
}

func FuzzDescribe(f *testing.F) {
	for _, seed := range []string{
		`{"required":["a"],"properties":{"a":{"$ref":"#"}}}`,
		`{"required":["a"],"properties":{"a":{"type":"array","minItems":99999,"items":{"$ref":"#/properties/a"}}}}`,
		`{"oneOf":[{"$ref":"#"},{"items":{"$ref":"#"}},{"anyOf":[{"$ref":"#/oneOf/2"}]}],
			"discriminator":{"propertyName":"k"}}`,
		`{"required":["a","b"],"properties":{"a":{"type":"string","pattern":"^(a{1000}|b*)+$","minLength":1e9},
			"b":{"type":"number","minimum":1e999,"multipleOf":0}}}`,
		`{"properties":{"a":{"enum":[-1,1.5,9007199254740993,{},[],null,true]}},"minProperties":3}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := jsontree.ParseJSON([]byte(text)); err == nil && len(text) < 1000 {
			checkDescription(t, newTool(text, text))
		}
	})
}

func TestSignatureShowsRequestBodyWhenColumnsAreAlsoFilters(t *testing.T) {
	for _, columnCount := range []int{2, 200} {
		var properties []string
		var params []catalog.Param
		for index := range columnCount {
			name := fmt.Sprint("column", index)
			properties = append(properties, `"`+name+`":{"type":"string"}`)
			params = append(params, catalog.Param{Name: name, Arg: name, In: catalog.InQuery})
		}
		op := newTool(`{"properties":{` + strings.Join(properties, ",") + `}}`)
		op.Method, op.Write, op.BodyRequired, op.Params = "PATCH", true, false, params
		if actual := signature.DataResult.FormatSignature(op); !strings.Contains(actual, "requestBody?: ") {
			t.Errorf("%d columns: %s", columnCount, actual)
		}
	}
}
