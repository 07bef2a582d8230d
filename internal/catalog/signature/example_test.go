package signature_test

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/catalog/signature"
	"harbor/internal/jsontree"
)

// newToolWithArgument returns a tool with one required argument, v.
func newToolWithArgument(property string) *catalog.Operation {
	return newTool(`{"type":"object","required":["v"],"properties":{"v":` + property + `}}`)
}

func TestExamplesAreValid(t *testing.T) {
	for _, property := range []string{
		`{"type":"string","enum":["a","b"],"example":"c"}`,
		`{"type":"string","format":"date-time","example":"yesterday"}`,
		`{"type":"string","format":"uuid"}`, `{"type":"string","format":"email"}`, `{"type":"string","format":"uri"}`,
		`{"type":"string","minLength":32,"maxLength":32}`, `{"type":"string","maxLength":2}`,
		`{"type":"string","pattern":"^AC[0-9a-f]{32}$"}`, `{"type":"string","pattern":"^(x|y)-\\d+$","minLength":9}`,
		`{"type":"integer","minimum":10,"multipleOf":7,"example":"3"}`, `{"type":"integer","exclusiveMaximum":0}`,
		`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":0.5}`, `{"type":["null","boolean"]}`,
		`{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"string"}}`,
		`{"type":"array","minItems":2,"uniqueItems":true,"items":{"enum":[1,2]}}`,
		`{"type":"array","prefixItems":[{"type":"integer"},{"type":"boolean"}]}`,
		`{"type":"array","items":{"$ref":"#"}}`, `{"anyOf":[{"$ref":"#"},{"type":"null"}]}`,
		`{"type":"object","minProperties":2,"additionalProperties":{"type":"integer"}}`,
		`{"allOf":[{"properties":{"a":{"type":"integer"}}},{"required":["a"]}]}`,
		`{"properties":{"a":{"type":"integer"},"b":{"type":"string"}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`,
		`{"oneOf":[{"properties":{"a":{"const":1}}},{"properties":{"a":{"const":2}}}]}`,
		`{"enum":[3],"allOf":[{"oneOf":[{"const":1},{"const":3}]}]}`,
		`{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"string","pattern":"^[0-9]+$"}}`,
		`{"oneOf":[{"type":"integer"},{"type":"number"},{"type":"string"}]}`,
	} {
		op := newToolWithArgument(property)
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		document, _ := jsonschema.UnmarshalJSON(strings.NewReader(op.Bodies[0].Schema.GetRaw()))
		if err := compiler.AddResource("urn:input", document); err != nil {
			t.Fatal(err)
		}
		args := signature.FormatExampleArguments(op)
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(args))
		if err := compiler.MustCompile("urn:input").Validate(value); err != nil {
			t.Errorf("%s gave %s: %v", property, args, err)
		}
	}
}

func TestFormatExampleUsesRequiredArguments(t *testing.T) {
	clash := newTool(`{"required":["id"],"properties":{"id":{"type":"string"}}}`)
	clash.Params = []catalog.Param{{
		Name: "id", Arg: "id", In: catalog.InPath, Node: jsontree.MustParse(`{"example":"p1"}`),
	}}
	upload := &catalog.Operation{BodyRequired: true, Bodies: []catalog.Media{{Type: "image/png"}}}
	for expected, op := range map[string]*catalog.Operation{
		`{}`: newTool(`{"required":["id"],
			"properties":{"id":{"readOnly":true},"optional":{}}}`),
		`{v: "Rex"}`:                 newToolWithArgument(`{"type":"string","example":"Rex"}`),
		`{v: 9007199254740993n}`:     newToolWithArgument(`{"type":"integer","example":9007199254740993}`),
		`{v: new Blob(["example"])}`: newToolWithArgument(`{"type":"string","format":"binary"}`),
		`{["__proto__"]: true}`: newTool(`{"required":["__proto__"],
			"properties":{"__proto__":{"type":"boolean"}}}`),
		`{id: "p1", requestBody: {id: "example"}}`: clash,
		`{requestBody: new Blob(["example"])}`:     upload,
		`{kind: "cat"}`: newTool(`{"oneOf":[{"$ref":"#/$defs/Cat"}],
			"discriminator":{"propertyName":"kind","mapping":{"cat":"#/$defs/Cat"}},
			"$defs":{"Cat":{"properties":{"kind":{"type":"string"}}}}}`),
	} {
		if actual := signature.FormatExample("f", op); actual != "await f("+expected+")" {
			t.Errorf("actual %s, expected %s", actual, expected)
		}
	}
	blob, err := schema.ReadBlob(jsontree.MustParse(signature.FormatExampleArguments(upload)).GetMember("requestBody"))
	if err != nil || string(blob.Bytes) != "example" {
		t.Errorf("the bytes are %q: %v", blob.Bytes, err)
	}
}

func TestExampleSizeAndDepthAreBounded(t *testing.T) {
	long := `"` + strings.Repeat("x", 10_000) + `"`
	deep := strings.Repeat("[", jsontree.MaxDepth-1) + strings.Repeat("]", jsontree.MaxDepth-1)
	for expected, op := range map[string]*catalog.Operation{
		`{v: "short"}`: newToolWithArgument(`{"enum":[` + long + `,"short"]}`),
		`{v: null}`:    newToolWithArgument(`{"required":[` + long + `]}`),
		`{v: [null]}`:  newToolWithArgument(`{"items":{"const":` + long + `}}`),
		`{v: [[1]]}`:   newToolWithArgument(`{"const":[[1]]}`),
		`{v: [[null]]}`: {Params: []catalog.Param{{Name: "v", Arg: "v", Required: true,
			Schema: jsontree.MustParse(`{"const":` + deep +
				`,"use":{"items":{"items":{"$ref":"#"}}}}`).GetMember("use")}}},
	} {
		if actual := signature.FormatExample("f", op); actual != "await f("+expected+")" {
			t.Errorf("actual %.100s, expected %s", actual, expected)
		}
	}
}
