package graphql

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"harbor/internal/catalog/signature"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

func readSchemaText(t *testing.T, text string) (*Schema, error) {
	directory := t.TempDir()
	testenv.WriteFiles(t, directory, map[string]string{SchemaFile: text})
	return ReadSchemaFile(filepath.Join(directory, SchemaFile))
}

func TestSchemaEncodingsGiveTheSameResult(t *testing.T) {
	text := "# A comment\n" + strings.ReplaceAll(testenv.GraphQLSchema, "\r\n", "\n")
	crlfText := strings.ReplaceAll(text, "\n", "\r\n")
	expected := testenv.MustValue(readSchemaText(t, text)).document.GetRaw()
	testenv.AssertContains(t, expected, `Gets one order.\nIt is null`)
	for _, variant := range []string{
		"\uFEFF" + text, crlfText, "\uFEFF" + crlfText,
		testenv.MustValue(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlfText)),
	} {
		testenv.RequireEqual(t, expected, testenv.MustValue(readSchemaText(t, variant)).document.GetRaw())
	}
}

func TestInvalidSchemasNameTheLine(t *testing.T) {
	for text, expected := range map[string]string{
		"type Query {\r\n  a: Int\r\n  b Int\r\n}":       "schema.graphql:3:",
		"type Query {\n  a: Money\n}":                    "schema.graphql:2:6: the type Money is not defined",
		"type Query { a: Int }\ntype Query { b: Int }":   "the type Query is already defined on line 1",
		"type Query { a(b: Query): Int }":                "Query is not an input type",
		"type Query { a: U }\nunion U = Missing":         "the union member Missing is not",
		"input Query { a: Int }":                         "Query is not an object type",
		"type Order { a: Int }":                          "no root type",
		"":                                               "no root type",
		"type Query { a: " + strings.Repeat("[", 10_000): "nesting depth",
		strings.Repeat(" ", maxSchemaBytes+1):            "larger than 16 MiB",
	} {
		_, err := readSchemaText(t, text)
		if err == nil {
			t.Fatalf("expected an error for %.80q", text)
		}
		testenv.AssertContains(t, err.Error(), expected)
	}
}

func TestSchemaDialectsLoad(t *testing.T) {
	schema := testenv.MustValue(readSchemaText(t, `
		schema { query: Root, mutation: Commands }
		scalar String
		type Root @aws_iam { count: Int, count: Int }
		extend type Root { then: Int }
		type Commands { userDelete: Int, delete_users: Int, DROP_ALL: Int, undeleteUser: Int, addPreset: Int }`))
	actual := map[string]bool{}
	for _, operation := range schema.Operations {
		actual[operation.Name] = operation.Destructive
	}
	testenv.RequireEqual(t, map[string]bool{
		"query.count": false, "query.then_": false, "mutation.userDelete": true, "mutation.delete_users": true,
		"mutation.DROP_ALL": true, "mutation.undeleteUser": false, "mutation.addPreset": false,
	}, actual)
}

func getGitHubSchemaPath(t testing.TB, name string) string {
	return filepath.Join(testenv.GetNodeModules(t), "@octokit", "graphql-schema", name)
}

const validatorScript = `
const { buildClientSchema, parse, validate } = require(process.argv[1] + "/graphql");
const introspection = require(process.argv[2]);
const schema = buildClientSchema(introspection.data ?? introspection, { assumeValid: true });
const queries = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
for (const query of queries) {
  for (const error of validate(schema, parse(query))) console.log(query.slice(0, 100), error.message);
}
const rootTypes = [schema.getQueryType(), schema.getMutationType()];
const missingCount = rootTypes.flatMap((type) => Object.keys(type.getFields())).length - queries.length;
console.log("missing:", missingCount);`

func TestGitHubDefaultQueriesAreValid(t *testing.T) {
	introspectionPath := getGitHubSchemaPath(t, "schema.json")
	introspection := jsontree.MustParse(testenv.ReadFile(t, introspectionPath))
	for _, schema := range []*Schema{
		testenv.MustValue(ReadSchemaFile(getGitHubSchemaPath(t, "schema.graphql"))),
		testenv.MustValue(parseSchema("introspection", formatSchema(introspection.GetMember("__schema")))),
	} {
		var queries []string
		for _, field := range schema.rootFields {
			var variables jsontree.ObjectBuilder
			for _, argument := range field.definition.Arguments {
				variables.AddMember(argument.Name, "null")
			}
			selected := testenv.MustValue(schema.getSelection(field, ""))
			queries = append(queries, formatQuery(field, jsontree.MustParse(variables.String()), selected))
			if text := signature.DataResult.FormatSignature(field.operation); len(text) > signature.MaxBytes {
				t.Errorf("the signature of %s has %d bytes", field.getID(), len(text))
			}
		}
		command := exec.Command(testenv.FindNode(t), "-e", validatorScript,
			testenv.GetNodeModules(t), introspectionPath)
		command.Stdin = strings.NewReader(jsontree.MustEncode(queries))
		output, err := command.CombinedOutput()
		testenv.RequireEqual(t, "missing: 0\n", string(output))
		testenv.RequireNoError(t, err)
	}
}

func BenchmarkLoadGitHubSchema(b *testing.B) {
	path := getGitHubSchemaPath(b, "schema.graphql")
	b.ReportAllocs()
	for b.Loop() {
		testenv.MustValue(ReadSchemaFile(path))
	}
}

func FuzzParseSchema(f *testing.F) {
	f.Add(testenv.GraphQLSchema)
	f.Add(`type Query { a(b: [I] = {c: 1}): U } input I { c: ID = 1 } union U = Query extend enum E { A }`)
	f.Fuzz(func(t *testing.T, text string) {
		schema, err := parseSchema(SchemaFile, text)
		if err != nil {
			testenv.AssertContains(t, err.Error(), SchemaFile+":")
			return
		}
		for _, field := range schema.rootFields {
			if selected, err := schema.getSelection(field, ""); err == nil && len(selected.fields) == 0 {
				t.Errorf("%s has no fields", field.getID())
			}
		}
	})
}
