package schema

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// buildToolArguments returns the arguments of an operation that has only a JSON body.
func buildToolArguments(schema string) *Args {
	media := catalog.Media{Type: "application/json", Schema: jsontree.MustParse(schema)}
	return BuildArguments(&catalog.Operation{BodyRequired: true, Bodies: []catalog.Media{media}})
}

func TestFlattenMergesReferencesAndAllOf(t *testing.T) {
	doc := jsontree.MustParse(`{
		"use": {"$ref": "#/Cat", "description": "my cat"},
		"Pet": {"description": "a pet", "required": ["name"], "oneOf": [{"$ref": "#/Cat"}, {"$ref": "#/Dog"}],
			"properties": {"name": {"type": "string"}, "mate": {"$ref": "#/Pet"}}},
		"Cat": {"nullable": true, "allOf": [{"$ref": "#/Pet"}, {"$ref": "#/Cat"},
			{"properties": {"lives": {"type": "integer", "required": true}, "name": {"description": "reworded"}}}]}}`)
	s := new(Budget).FlattenSchema(doc.GetMember("use"))
	var actual []string
	for _, p := range s.Properties {
		actual = append(actual, fmt.Sprint(p.Name, " ", new(Budget).FlattenSchema(p.Schema).Types, " ", p.Required))
	}
	if diff := cmp.Diff([]string{"name string true", "mate object false", "lives integer true"}, actual); diff != "" {
		t.Error(diff)
	}
	if s.Name != "Cat" || s.Description != "my cat" || s.Types != Object|Null || len(s.Variants) != 0 {
		t.Errorf("actual %+v, expected a nullable Cat object without variants", s)
	}
}

func TestFlattenFollowsPropertiesThatAreAReference(t *testing.T) {
	doc := jsontree.MustParse(`{"shared": {"ids": {"type": "array"}}, "use": {"properties": {"$ref": "#/shared"}},
		"own": {"properties": {"$ref": {"type": "string"}}}}`)
	for schema, expected := range map[string]string{"use": "ids", "own": "$ref"} {
		actual := new(Budget).FlattenSchema(doc.GetMember(schema)).Properties
		if len(actual) != 1 || actual[0].Name != expected {
			t.Errorf("%s has the properties %+v, expected only %s", schema, actual, expected)
		}
	}
}

func TestCheckArgumentsListsEveryProblem(t *testing.T) {
	args := buildToolArguments(`{"required": ["title", "state"],
		"properties": {"title": {"type": "string"}, "state": {"enum": ["open", "closed"]},
		"assignee": {"type": "string"}, "size": {"type": "integer"},
		"labels": {"type": "array", "items": {"additionalProperties": false, "required": ["name"],
			"properties": {"name": {"type": "string"}}}}}}`)
	_, err := args.CheckArguments(jsontree.MustParse(`{"state": "shut", "asignee": "x", "size": "5",
		"labels": [{"name": "a"}, {"nme": "b"}]}`), nil)
	expected := `asignee is unknown (did you mean assignee?); ` +
		`state must be one of "open", "closed", not string "shut"; ` +
		`size must be integer, not string "5"; labels[1].nme is unknown (did you mean name?); ` +
		`labels[1].name is required; title is required`
	if apierror.GetKind(err) != apierror.InvalidArguments || err.Error() != expected {
		t.Errorf("actual   %v\nexpected %s", err, expected)
	}
}

func TestInconsistentSchemasAcceptValidCalls(t *testing.T) {
	for _, c := range []struct{ name, schema, valid, invalid string }{
		{"required but read-only", `{"required":["id","a"],"properties":{"id":{"readOnly":true},"a":{}}}`, `{"a":1}`,
			`{}`},
		{"required but no property", `{"required":["ghost","a"],"properties":{"a":{}}}`, `{"a":1}`, `{}`},
		{"required with a default", `{"required":["a"],"properties":{"a":{"type":"integer","default":1}}}`, `{}`,
			`{"a":null}`},
		{"contradictory types", `{"properties":{"a":{"allOf":[{"type":"string"},{"type":"integer"}]}}}`, `{"a":1}`,
			`{"a":[]}`},
		{"a property declared twice", `{"allOf":[{"properties":{"a":{"type":"string"}}},
			{"properties":{"a":{"type":"array"}}}]}`, `{"a":"x"}`, `{"a":1}`},
		{"closed halves of allOf", `{"allOf":[{"additionalProperties":false,"properties":{"a":{}}},
			{"additionalProperties":false,"properties":{"b":{}}}]}`, `{"a":1,"b":2}`, `{"c":1}`},
		{"enum of the wrong type", `{"properties":{"a":{"type":"integer","enum":["1","2"]}}}`, `{"a":2}`, `{"a":3}`},
		{"enum on the array", `{"properties":{"a":{"type":"array","enum":["x"]}}}`, `{"a":["x"]}`, `{"a":3}`},
		{"enum or any string", `{"properties":{"a":{"anyOf":[{"type":"string"},{"enum":["x"]}]}}}`, `{"a":"y"}`,
			`{"a":3}`},
		{"null for an optional field", `{"properties":{"a":{"type":"string"}}}`, `{"a":null}`, `{"a":1}`},
		{"dangling reference", `{"properties":{"a":{"$ref":"#/gone"}}}`, `{"a":[1]}`, `{"b":1}`},
		{"one of two required", `{"properties":{"a":{},"b":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`,
			`{"b":1}`, `{}`},
		{"object or list", `{"oneOf":[{"properties":{"a":{}}},{"type":"array"}]}`, `{"requestBody":[1]}`,
			`{"requestBody":1}`},
		{"undeclared property in a whole body", `{"properties":{"a":{}}}`, `{"requestBody":{"b":1}}`, `{"b":1}`},
		{"free-form object", `{"type":"object"}`, `{"any":1}`, `{"any":1,"requestBody":{}}`},
		{"map", `{"additionalProperties":{"type":"integer"}}`, `{"any":1.0}`, `{"any":1.5}`},
		{"property named requestBody", `{"properties":{"requestBody":{"type":"string"}}}`, `{"requestBody":"x"}`,
			`{"requestBody":{}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := buildToolArguments(c.schema)
			if _, err := args.CheckArguments(jsontree.MustParse(c.valid), nil); err != nil {
				t.Errorf("%s: %v", c.valid, err)
			}
			if _, err := args.CheckArguments(jsontree.MustParse(c.invalid), nil); err == nil {
				t.Errorf("%s was accepted", c.invalid)
			}
		})
	}
}

// Trying branch by branch would take 2^200 steps here.
func TestNestedVariantsAreCheckedInLinearTime(t *testing.T) {
	args := buildToolArguments(`{"oneOf":[{"properties":{"n":{"$ref":"#"},"a":{}}},
		{"properties":{"n":{"$ref":"#"},"b":{}}}]}`)
	_, err := args.CheckArguments(jsontree.MustParse(strings.Repeat(`{"n":`, 200)+"1"+strings.Repeat("}", 200)), nil)
	if err == nil || !strings.HasSuffix(err.Error(), "n must be object, not number 1") {
		t.Errorf("unexpected result: %v", err)
	}
}

func TestProblemsAreBounded(t *testing.T) {
	args := buildToolArguments(`{"properties":{"a":{"items":{"type":"string"}}}}`)
	_, err := args.CheckArguments(jsontree.MustParse(`{"a":[`+strings.Repeat("1,", 999)+`1]}`), nil)
	if err == nil || !strings.HasSuffix(err.Error(), "and 980 more") {
		t.Errorf("unexpected result: %v", err)
	}
}

func TestConvertValueAppliesDeclaredTypes(t *testing.T) {
	shape := buildToolArguments(`{"properties":{"id":{"type":"integer"},"price":{"type":"number"},
		"name":{"type":"string"},"on":{"type":"boolean"},
		"env":{"enum":["dev","prod"],"default":"dev"},"sloppy":{"type":"integer","default":"none"},
			"self":{"$ref":"#"}}}`).GetBodySchema()
	for input, expected := range map[string]any{
		`{"id":"42","price":2,"name":7,"on":"true"}`: map[string]any{
			"id": int64(42), "price": 2.0, "name": "7", "on": true, "env": "dev",
		},
		`{"id":9007199254740993,"env":"prod"}`: map[string]any{"id": int64(9007199254740993), "env": "prod"},
		`{"id":18446744073709551615,"more":[1e2]}`: map[string]any{
			"id": uint64(18446744073709551615), "env": "dev", "more": []any{int64(100)},
		},
		`{"id":"042"}`:               `id must be integer, not string "042"`,
		`{"id":1.5}`:                 `id must be integer, not number 1.5`,
		`{"env":["prod"]}`:           `env must be string, not array`,
		`{"env":"PROD"}`:             `env must be spelled "prod"`,
		`{"env":"dev","env":"prod"}`: `env is given twice`,
		`{"self":{"ENV":"prod"}}`:    `self.ENV differs from env only in case`,
	} {
		var problems Problems
		actual := ConvertValue("", shape, jsontree.MustParse(input), &problems)
		if err := problems.ToError(apierror.InvalidArguments); err != nil {
			actual = err.Error()
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s: %s", input, diff)
		}
	}
}

func FuzzBase64ValidationMatchesDecoder(f *testing.F) {
	for _, seed := range []string{"", "AA==", "AAA=", "+/9z", "A===", "====", "AA=A", "AAA", "AAAA==", "-_AA", "AAé"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := base64.StdEncoding.DecodeString(text)
		expected := err == nil && !strings.ContainsAny(text, "\r\n") // The decoder skips line breaks.
		if actual := isBase64(text); actual != expected {
			t.Errorf("isBase64(%q): actual %t, expected %t", text, actual, expected)
		}
	})
}

func FuzzCheckArguments(f *testing.F) {
	f.Add(`{"oneOf":[{"$ref":"#"},true,{"items":{"$ref":"#"}}],"anyOf":[{"enum":[1,null]}]}`, `{"requestBody":[[1]]}`)
	f.Add(`{"default":{},"properties":{"a":{"$ref":"#"}}}`, `{"a":{"$harborBytes":"AA=="}}`)
	f.Fuzz(func(t *testing.T, schema, value string) {
		v, err := jsontree.ParseJSON([]byte(value))
		if _, schemaErr := jsontree.ParseJSON([]byte(schema)); err != nil || schemaErr != nil {
			return
		}
		args := buildToolArguments(schema)
		call, err := args.CheckArguments(v, nil)
		if err == nil && !call.Body.IsPresent() {
			t.Error("a required body is missing from an accepted call")
		}
		ConvertValue("", args.GetBodySchema(), v, &Problems{})
		ConvertText("", args.GetBodySchema(), v, &Problems{})
	})
}
