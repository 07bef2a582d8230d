package onboarding

import (
	"fmt"
	"strings"
	"testing"

	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const (
	largeCount   = 100_000
	bigSchemaRef = `{"$ref": "#/big"}`

	argumentPolicy = `"policy": {"rules": [{"name": "r", "when": "has(args.forbidden)", "effect": "block"}]}`
)

// buildPostSpec returns a spec whose operation "a" accepts and returns the schema at #/big. rest has further members.
func buildPostSpec(schema, rest string) string {
	content := `{"required": true, "content": {"application/json": {"schema": ` + bigSchemaRef + `}}}`
	return `{"openapi": "3.1.0", "paths": {"/a": {"post": {"operationId": "a", "requestBody": ` + content +
		`, "responses": {"200": ` + content + `}}}}, "big": ` + schema + rest + "}"
}

// buildWrapperSchema is a schema with one required property, v.
func buildWrapperSchema(property string) string {
	return `{"required": ["v"], "properties": {"v": ` + property + `}}`
}

func buildRequiredSchema(n int, property string) string {
	return `{"required": [` + joinItems(n, `"p%d"`) + `], "properties": {` + joinItems(n, `"p%d": `+property) + `}}`
}

// buildSchemaChain is a member "links", of n schemas in which %d is the index of the next.
func buildSchemaChain(n int, link string) string {
	return `, "links": [` + strings.TrimPrefix(joinItems(n+1, link), strings.ReplaceAll(link, "%d", "0")+",") + `, {}]`
}

// Each of these is small as a file, and would take minutes or gigabytes if work grew with the square of its size.
func TestHugeSchemasAreDescribedAndCalled(t *testing.T) {
	const next, sent, unevaluated = `{"$ref": "#/links/%d"}`, `"ok":true`, "too large to read"
	url, _ := startUpstream(t)
	for _, test := range []struct{ name, spec, args, outcome string }{
		{"1,000 parts", buildPostSpec(`{"allOf": [`+joinItems(998, `{"properties": {"p%d": {}}}`)+`]}`, ""),
			`{p997: 1}`, sent},
		{"1,001 parts", buildPostSpec(`{"allOf": [`+joinItems(1000, `{"properties": {"p%d": {}}}`)+`]}`, ""),
			`{p997: 1}`, unevaluated},
		{"a chain of $refs", buildPostSpec(buildWrapperSchema(`{"$ref": "#/links/0"}`),
			buildSchemaChain(largeCount, next)), `{v: 1}`, unevaluated},
		{"a chain of arrays", buildPostSpec(buildWrapperSchema(`{"$ref": "#/links/0"}`),
			buildSchemaChain(largeCount, `{"items": `+next+`}`)), `{v: [[]]}`, sent},
		{"required properties", buildPostSpec(buildRequiredSchema(largeCount, `{}`), ""),
			`Object.fromEntries(Array.from({length: 1e5}, (_, i) => ["p" + i, 1]))`, sent},
		{"properties that hold the whole",
			buildPostSpec(buildRequiredSchema(largeCount, `{"$ref": "#/big", "type": "object"}`), ""), `{}`,
			"over 1000 more"},
		{"defaults that hold the whole",
			buildPostSpec(`{"properties": {`+joinItems(10_000, `"p%d": {"$ref": "#/big", "default": {}}`)+`}}`, ""),
			`{}`, unevaluated},
		{"required names that are not declared",
			buildPostSpec(`{"properties": {`+joinItems(largeCount, `"p%d": {}`)+`}, "oneOf": [{"required": [`+
				joinItems(largeCount, `"q%d"`)+`]}]}`, ""), `{}`, sent},
		{"variants that share properties",
			buildPostSpec(`{"oneOf": [`+joinItems(largeCount, `{"allOf": [{"$ref": "#/base"}]}`)+`]}`,
				`, "base": `+buildRequiredSchema(largeCount, `{}`)), `{}`, unevaluated},
		{"many objects of many properties",
			buildPostSpec(buildWrapperSchema(`{"items": {"properties": {`+joinItems(largeCount, `"p%d": {}`)+`}}}`),
				""), `{v: Array(1e5).fill({other: 1})}`, sent},
		{"many objects that lack much",
			buildPostSpec(buildWrapperSchema(`{"items": `+buildRequiredSchema(10_000, `{}`)+`}`), ""),
			`{v: Array(1e5).fill({})}`, "over 1000 more"},
		{"a long enum",
			buildPostSpec(buildWrapperSchema(`{"items": {"type": "integer", "enum": [`+joinItems(largeCount, `"%d"`)+
				`]}}`), ""), `{v: Array(1e5).fill(99999)}`, sent},
		{"a shared enum", buildPostSpec(buildRequiredSchema(10_000, `{"$ref": "#/enum"}`),
			`, "enum": {"enum": [`+joinItems(largeCount, `"v%d"`)+`]}`), `{p0: "x"}`, `\"v19\", and 99980 more`},
		{"a long constant", buildPostSpec(buildRequiredSchema(1000, `{"$ref": "#/c"}`),
			`, "c": {"const": "`+strings.Repeat("x", 4*mib)+`"}`), `{p0: "y"}`, "xxx…, not string"},
		{"a deep constant", buildPostSpec(buildWrapperSchema(`{"items": {"items": {"items": {"$ref": "#/c"}}}}`),
			`, "c": {"const": `+strings.Repeat("[", 998)+strings.Repeat("]", 998)+`}`), `{v: []}`, sent},
		{"a long name",
			buildPostSpec(buildWrapperSchema(`{"minItems": 100, "items": {"required": ["`+strings.Repeat("n", 4*mib)+
				`"]}}`), ""), `{v: []}`, sent},
		{"a pattern that unrolls",
			buildPostSpec(buildRequiredSchema(1000,
				`{"type": "string", "pattern": "(`+strings.Repeat("[ab]x?", 160)+`){1000}"}`), ""), `{}`,
			"is required"},
		{"parameters that share a schema",
			`{"openapi": "3.1.0", "big": ` + buildRequiredSchema(10_000, `{}`) +
				`, "paths": {"/a": {"get": {"operationId": "a", "parameters": [` +
				joinItems(10_000, `{"name": "q%d", "in": "query", "required": true, "schema": {"allOf": [`+bigSchemaRef+
					`]}}`) + `]}}}}`, `{}`, "is required"},
		{"media types that share a schema",
			`{"openapi": "3.1.0", "big": {"properties": {` + joinItems(10_000, `"p%d": {}`) +
				`}}, "paths": {"/a": {"post": {"operationId": "a", "requestBody": {"content": {` +
				joinItems(10_000, `"application/v%d+json": {"schema": `+bigSchemaRef+`}`) + `}}}}}}`, `{p0: 1}`, sent},
		{"paths that differ within a segment",
			specPrefix[:len(specPrefix)-1] + "," + joinItems(largeCount/2, `"/{a}.v%d": {"get": {}}`) + "}}", `{}`,
			sent},
		{"operations that share a schema",
			specPrefix[:len(specPrefix)-1] + "," +
				joinItems(10_000, `"/b%d": {"post": {"requestBody": {"content": {"*/*": {"schema": {"allOf": [`+
					bigSchemaRef+`]}}}}}}`) +
				`}, "big": ` + buildRequiredSchema(largeCount, `{}`) + "}", `{}`, sent},
	} {
		t.Run(test.name, func(t *testing.T) {
			g := serveMonitored(t, newWorkspace(t, url, test.spec, argumentPolicy, "SANDBOX_EXECUTE_TIMEOUT_MS=120000"),
				"--tools", "unified")
			hits, err := jsontree.ParseJSON([]byte(g.CallTool("search", "query", "s.a").Text))
			hit := hits.GetByPointer("/0")
			if err != nil || hit.GetMember("name").GetText() != "s.a" ||
				len(hit.GetMember("signature").GetText()) > 1500 {
				t.Errorf("search gave %v %.2000s", err, hits.GetRaw())
			}
			testenv.RequireEqual(t, "true",
				g.CallTool("execute",
					"code", `(await help("s", "a")).match(/type Call = ([^]*?}>);\n/)[1].length <= 16000`).Text)
			testenv.AssertContains(t, g.CallTool("execute", "code", "harbor.s.a("+test.args+")").Text, test.outcome)
		})
	}
}

func TestSharedComponentsAreParsedOnceOrLimited(t *testing.T) {
	const tooManyPartsError = "split it into services"
	text := `"` + strings.Repeat(`\n`, 2*mib) + `"`
	buildPaths := func(version, operation string) string {
		return `{` + version + `, "paths": {` + joinItems(largeCount, `"/p%d": {"post": `+operation+`}`) + `}, `
	}
	v3, v2 := `"openapi": "3.1.0"`, `"swagger": "2.0"`
	for name, test := range map[string]struct{ spec, outcome string }{
		"a body": {buildPaths(v3, `{"requestBody": `+bigSchemaRef+`}`) + `"big": {"content": {` +
			joinItems(largeCount, `"a/b": {}`) + `}}}`, fmt.Sprint(largeCount, " operations")},
		"a list": {buildPaths(v3, `{"parameters": [{"$ref": "#/big/%d"}]}`) + `"big": [` +
			joinItems(largeCount, `{"name": "q", "in": "query"}`) + `]}`, fmt.Sprint(largeCount, " operations")},
		"a summary": {buildPaths(v3, `{"summary": `+bigSchemaRef+`}`) + `"big": ` + text + `}`, tooManyPartsError},
		"servers": {buildPaths(v3, `{"servers": `+bigSchemaRef+`}`) + `"big": [` + joinItems(largeCount, `{}`) +
			`]}`, tooManyPartsError},
		"content": {buildPaths(v3, `{"responses": {"200": {"content": `+bigSchemaRef+`}}}`) + `"big": {` +
			joinItems(largeCount, `"a/b%d": {}`) + `}}`, tooManyPartsError},
		"a name": {buildPaths(v3, `{"parameters": [`+bigSchemaRef+`]}`) + `"big": {"in": "header", "name": ` +
			text + `}}`, tooManyPartsError},
		"a path's text": {`{` + v3 + `, "paths": {"/a": {"description": ` + text + `, "additionalOperations": {` +
			joinItems(largeCount, `"M%d": {}`) + `}}}}`, tooManyPartsError},
		"consumes": {buildPaths(v2, `{}`) + `"consumes": [` + joinItems(largeCount, `"a/b%d"`) + `]}`,
			tooManyPartsError},
		"a field of form": {buildPaths(v2, `{"parameters": [`+bigSchemaRef+`]}`) +
			`"big": {"in": "formData", "name": "f", ` + joinItems(largeCount, `"x-%d": 1`) + `}}`, tooManyPartsError},
	} {
		t.Run(name, func(t *testing.T) {
			expectedStatus := 0
			if test.outcome == tooManyPartsError {
				expectedStatus = 1
			}
			report := expectStatus(t, newWorkspace(t, unusedURL, test.spec, ""), expectedStatus, []string{"check"})
			testenv.AssertContains(t, report, test.outcome)
		})
	}
}
