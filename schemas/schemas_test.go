// Package schemas holds the JSON Schemas of Harbor's two config files.
package schemas

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"harbor/internal/app"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func readSchema(t *testing.T, name string) jsontree.Value {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return jsontree.MustParse(string(text))
}

// getLoadError returns the error from loading a file, or "" if it loads.
func getLoadError(t *testing.T, name, text string) string {
	root := t.TempDir()
	dir := filepath.Join(root, "services", "s")
	files := map[string]string{
		// Some credentials need a caller's token.
		"gateway.json": `{"defaults": {"auth": {"type": "static-token", "token": "t"}}}`,
		"spec.json":    `{"openapi": "3.0.0", "paths": {}}`,
		name:           text,
	}
	testenv.WriteFiles(t, dir, files)
	flags := config.Flags{Services: filepath.Dir(dir), Config: filepath.Join(dir, "gateway.json")}
	settings, err := config.LoadSettings(flags, func(string) (string, bool) { return "", false })
	if err != nil {
		return err.Error()
	}
	services := testenv.MustValue(app.OpenServices(settings, app.OpenStateDirectory(settings), nil))
	defer services.Close()
	if err := services.Loader.LoadServices(t.Context()); err != nil {
		return err.Error()
	}
	if err := services.Registry.ListStatuses(t.Context())[0].Err; err != nil {
		return err.Error()
	}
	return ""
}

// prober loads a file with an invalid value at each location in a schema.
// The error lists what is allowed, which the schema must match.
// This reaches the keys that each strategy declares in its own package.
type prober struct {
	*testing.T
	file string
}

// valueTemplate puts a value somewhere in an otherwise empty file.
type valueTemplate func(value string) string

func (p prober) assertError(template valueTemplate, value, expected string) {
	if actual := getLoadError(p.T, p.file, template(value)); !strings.HasSuffix(actual, expected) {
		p.Errorf("%s\n  actual: %s\nexpected: %s", template(value), actual, expected)
	}
}

func (p prober) walkSchema(schema jsontree.Value, template valueTemplate) {
	if ref := schema.GetRef(); ref != "" && ref[0] != '#' {
		return // it is walked in its own file
	}
	schema = schema.ResolveRef()
	kind := schema.GetMember("type").GetText()
	p.assertError(template, "null", "must be "+map[string]string{
		"object": "an object", "array": "an array", "string": "a string",
		"integer": "a whole number", "boolean": "true or false",
	}[kind]+", but is a JSON null")

	switch {
	case schema.GetMember("enum").IsPresent():
		p.assertError(template, `"@@@@@@"`, "must be one of "+strings.Join(listStrings(schema.GetMember("enum")), ", "))
	case kind == "integer":
		p.assertError(template, "-1", fmt.Sprintf("from %s to %s", schema.GetMember("minimum").GetText(),
			cmp.Or(schema.GetMember("maximum").GetText(), fmt.Sprint(math.MaxInt32))))
	case kind == "array":
		p.walkSchema(schema.GetMember("items"), func(value string) string { return template("[" + value + "]") })
	case schema.GetMember("anyOf").IsPresent():
		p.walkStrategy(schema, template)
	case schema.GetMember("properties").IsPresent():
		p.walkObject(schema, "", template)
	case kind == "object":
		p.walkSchema(schema.GetMember("additionalProperties"), func(value string) string {
			return template(`{"k": ` + value + "}")
		})
	}
}

// walkObject checks an object's keys; prefix is written before each.
func (p prober) walkObject(schema jsontree.Value, prefix string, template valueTemplate) {
	var keys []string
	for key, property := range schema.GetMember("properties").IterateMembers() {
		if key == "$schema" || (key == "type" && prefix != "") {
			continue
		}
		keys = append(keys, key)
		if property.GetKind() == jsontree.Object {
			p.walkSchema(property, func(value string) string {
				return template(fmt.Sprintf("{%s%q: %s}", prefix, key, value))
			})
		}
	}
	slices.Sort(keys)
	expected := "Known keys: " + strings.Join(keys, ", ") + "."
	if len(keys) == 0 {
		expected = "unknown key. Remove it."
	}
	p.assertError(template, "{"+prefix+`"@@@@@@": 1}`, expected)
	if schema.GetMember("additionalProperties").GetRaw() != "false" {
		p.Errorf("the schema allows unknown keys in %s", template("{}"))
	}
}

func (p prober) walkStrategy(schema jsontree.Value, template valueTemplate) {
	var kinds []string
	for variant := range schema.GetMember("anyOf").IterateItems() {
		for _, kind := range listStrings(variant.GetMember("properties", "type", "enum")) {
			kinds = append(kinds, kind)
			p.walkObject(variant, fmt.Sprintf(`"type": %q, `, kind), template)
		}
	}
	slices.Sort(kinds)
	p.assertError(template, `{"type": "@@@@@@"}`, "must be one of "+strings.Join(kinds, ", "))
}

func listStrings(list jsontree.Value) (all []string) {
	for item := range list.IterateItems() {
		all = append(all, item.GetText())
	}
	return all
}

func TestSchemasMatchWhatHarborReads(t *testing.T) {
	for _, name := range []string{"config", "gateway"} {
		prober{t, name + ".json"}.walkSchema(readSchema(t, name+".schema.json"), func(value string) string {
			return value
		})
	}
}

func TestSchemasAcceptAndReject(t *testing.T) {
	for _, c := range []struct {
		schema, text string
		valid        bool
	}{
		{"config", `{"$schema": "x", "auth": {"audience": "shop"}, ` +
			`"credentials": {"type": "bearer", "token": "${T}"}}`, true},
		{"config", `{"credentials": {"type": "bearer", "username": "u"}}`, false},
		{"config", `{"policy": {"rules": [{"name": "r"}]}}`, false},
		{"gateway", `{"defaults": {"api": {"maxRetries": 2}}, ` +
			`"servers": [{"alias": "a", "auth": {"type": "bearer", "tokenEnv": "T"}}]}`, true},
		{"gateway", `{"defaults": {"name": "x"}}`, false},
		{"gateway", `{"servers": [{"command": "x"}]}`, false},
	} {
		schema, err := jsonschema.NewCompiler().Compile(c.schema + ".schema.json")
		if err != nil {
			t.Fatal(err)
		}
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(c.text))
		if err := schema.Validate(value); (err == nil) != c.valid {
			t.Errorf("%s: %v", c.text, err)
		}
	}
}
