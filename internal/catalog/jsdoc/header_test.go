package jsdoc_test

import (
	"strings"
	"testing"

	"harbor/internal/catalog/jsdoc"
	"harbor/internal/testenv"
)

// headerCases has the expected description, signature and example of each script.
var headerCases = map[string][3]string{
	"f(); /** Not a header. */": {"", "() => Promise<unknown>", "{}"},
	"// Licence\n/* More */\n/** Mails a@b.c.\r\n * Twice. @param {number} n - How many */": {
		"Mails a@b.c. Twice.", "(input: {n: number /* How many */}) => Promise<unknown>", "{n: 1}",
	},
	"/**\n * @description Lists.\n * @param {{repo: string, f: {a: 'x' | 'y'}, days?: number}} input\n" +
		" * @returns {Promise<number[]>} IDs\n */": {
		"Lists.", "(input: {repo: string, f: {a: 'x' | 'y'}, days?: number}) => Promise<number[]>",
		`{repo: "repo", f: {a: 'x'}}`,
	},
	"/**\n@param {object} input\n@param {boolean=} input.all\n@param {string} input.rows[].id\n" +
		"@param {string[]} [input.tags=[]]\n@param input.a-b\n@param {broken input.x */": {
		"", `(input: {all?: boolean; rows: {id: string}[]; tags?: string[] /* (default []) */; "a-b": unknown})` +
			" => Promise<unknown>", `{rows: [], "a-b": null}`,
	},
}

func TestHeaders(t *testing.T) {
	for code, expected := range headerCases {
		header := jsdoc.ParseHeader(code)
		testenv.RequireEqual(t, expected,
			[3]string{header.Description, header.FormatSignature(), header.FormatExample()})
	}
}

func FuzzParseHeader(f *testing.F) {
	for code := range headerCases {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		header := jsdoc.ParseHeader(code)
		if signature := header.FormatSignature(); !strings.HasPrefix(signature, "(") || header.FormatExample() == "" {
			t.Errorf("the signature is %q and the example is %q", signature, header.FormatExample())
		}
	})
}
