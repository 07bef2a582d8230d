package quickjs_test

import (
	"reflect"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
)

func TestEveryFormOfScriptRuns(t *testing.T) {
	var cases [][2]string
	for _, code := range []string{
		"return 7",
		"7",
		"await Promise.resolve(7);",
		"async () => 7",
		"async () => { return 7 };",
		"async () => { return 7 } // comment",
		"() => { return 7 }\n/* comment */",
		"async function () { return 7 }",
		"(async () => { return 7 })()",
		"(async function () { return 7 })();\n",
		"async function main() { return 7 }",
		"async function anything() { return 7 }",
		"const n = 7\nasync function main() { return helper() }\nfunction helper() { return n }",
		"async function main() { return 7 }\nmain()",
		"export async function main() { return 7 }",
		"const run = async () => 7;",
		"const ref = 'main', o = {}; o.main // main()\nexport const main = async (): Promise<number> => 7",
		"export default async () => { return 7 }",
		"export default async function () { return n }\nconst n = 7",
		"```js\nreturn 7\n```",
		"\ufeff  ```typescript\r\nconst n: number = 7\r\nreturn n\r\n```\r\n",
		"```\nasync () => 7\n```\nThis returns seven.",
		"```return 7```",
		"~~~js\n7\n~~~",
		"const a = [3, 4]\na[0] + a[1]",
		"const a = [3, 4]\na\n  .map(x => x)\n  .reduce((x, y) => x +\n y)",
		"if (false) return 1\n7",
		"let n = 0; for (const i of [3, 4]) { n += i } n",
		"const s = `${'}'}` + '\\'' + /[/}]/.source; 7",
		"let n = 14, g = 1; n / 2 / g",
		"const o = {return: 7}\no.return",
		"interface A { n: number }\ntype B = A\nconst a = { n: 7 } as B\na.n",
		"let n: number = 7\n//" + strings.Repeat("<", 2000) + "\nn",
		"const s = new Set<number>([3, 4]); return s.size + 5",
		"const id = x => x; await id<Array<string> | null>(7)",
		"'a<b>(c)'.length",
		"enum E { A = 7 }\nreturn E.A",
		"async (): Promise<number> => { const f = <T,>(x: T): T => x; return f<number>(7)! }",
		"export default async function (): Promise<{ n: number }['n']> { return 7 }",
	} {
		cases = append(cases, [2]string{code, "7"})
	}
	checkResults(t, cases)
}

func TestOnlyALastBareExpressionIsTheResult(t *testing.T) {
	checkResults(t, [][2]string{
		{"const a = 1\n{a, b: 2}", `{"a":1,"b":2}`},
		{"const a = []; for (const i of [1, 2])\n a.push(i)", "null"},
		{"const a = []; for (const i of [1, 2])\n a.push(i)\na", "[1,2]"},
		{"let i = 0; while (i < 3)\n i++", "null"},
		{"let a; const f = x => x\n(5)", "null"},
		{"let called = 1; function unused() { throw 1 }", "null"},
		{"{ label: for (;;) break label; }", "null"},
	})
}

func TestAFunctionThatTheScriptCallsIsNotRunAgain(t *testing.T) {
	const main = "let n = 0; function main() { if (n++) throw 'twice'; return [] }\n"
	cases := [][2]string{
		{"const f = () => { if (globalThis.n) throw 'twice'; globalThis.n = 1 }, r = f()", "null"},
		{"const main = 5", "null"},
	}
	for _, use := range []string{
		"main.call()", "main?.()", "[...main()]", "[main][0]()", "({main}).main()", "`${main()}`",
		"(n ? 0 : main /**/)()",
	} {
		cases = append(cases, [2]string{main + "const r = " + use, "null"})
	}
	checkResults(t, cases)
}

func TestErrorPositionsReferToOriginalSource(t *testing.T) {
	for _, c := range []struct {
		script   string
		code     apierror.Kind
		expected string
	}{
		{"const a = 1\n\nnope.x", apierror.ScriptRuntime, "ReferenceError: nope is not defined (line 3, column 1)"},
		{"```js\nconst a = 1\nreturn a.b.c\n```", apierror.ScriptRuntime, "(line 3, "},
		{"interface A {\n n: number }\nconst a: A = nope\nreturn a", apierror.ScriptRuntime, "(line 3, "},
		{"async () => {\r\n await echo('1')\r\n  throw new Error('timeout')\r\n}", apierror.ScriptRuntime,
			"timeout (line 3, "},
		{"const a = 1\n\nconst b = ;", apierror.ScriptSyntax, "(line 3, column 11)"},
		{"const a: number = 1\n\nconst é = ;", apierror.ScriptSyntax, "(line 3, column 11)"},
		{"return (1", apierror.ScriptSyntax, "(line 1, "},
		{"import fs from 'fs'", apierror.ScriptSyntax, "no modules"},
		{"throw {code: 'OVERLOADED'}", apierror.ScriptRuntime, `{"code":"OVERLOADED"}`},
		{"throw Object.assign(new Error('x'), {code: 'OVERLOADED'})", apierror.ScriptRuntime, "x"},
		{"setTimeout(() => { throw new Error('late') }); await new Promise(() => {})", apierror.ScriptRuntime, "late"},
		{"await new Promise(() => {})", apierror.ScriptRuntime, "never settle"},
		{"await fetch('http://127.0.0.1/')", apierror.ScriptRuntime, "Outbound network access is disabled"},
		{"await import('os')", apierror.ScriptRuntime, "could not load module"},
		{"return [echo('1')]", apierror.ScriptRuntime, "await it"},
		{"const a = {}; a.a = a; return a", apierror.ScriptRuntime, "circular"},
		{"//" + strings.Repeat("x", sandbox.MaxCodeBytes-1), apierror.ScriptSyntax, "limit is 262144"},
	} {
		if err := requireFailure(t, c.script); err.GetKind() != c.code || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%.80s\nactual   kind %v: %v\nexpected kind %v with %q",
				c.script, err.GetKind(), err, c.code, c.expected)
		}
	}
}

func TestResultEncoding(t *testing.T) {
	checkResults(t, [][2]string{
		{"return 'a\\n\"é😀'", "a\n\"é😀"},
		{"return", "null"},
		{"return {a: undefined, b: [undefined], c: new Date(0)}", `{"b":[null],"c":"1970-01-01T00:00:00.000Z"}`},
		{"return [2n ** 70n, JSON.stringify({n: -9007199254740993n})]",
			`[1180591620717411303424,"{\"n\":-9007199254740993}"]`},
		{"return [new Map([['a', 1]]), new Set([1]), new RangeError('x')]",
			`[{"a":1},[1],{"name":"RangeError","message":"x"}]`},
		{"return JSON.stringify([new Map([['a', 1]]), new Uint8Array([7])])", `[{},{"0":7}]`},
		{"return encode([new Uint8Array([1, 2]), new File(['a'], 'a.txt', {type: 'text/plain'})])",
			`[{"$harborBytes":"AQI="},{"$harborBytes":"YQ==","name":"a.txt","type":"text/plain"}]`},
		{"JSON.stringify = Promise = Object.assign = null; return [await echo('1')]", "[1]"},
		{"return ['std', 'os', 'require', 'process', 'host', 'kit'].filter(name => name in globalThis)", "[]"},
		{"return /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID())",
			"true"},
		{"return Math.abs(Date.now() - new Date().getTime()) < 1000 && Date.now() > 1.7e12", "true"},
		{"//" + strings.Repeat("x", sandbox.MaxCodeBytes-4) + "\n1", "1"},
	})
}

func TestOutputIsTruncatedOnCharacterBoundary(t *testing.T) {
	job := newJob("console.log('a', {b: 1n}); console.error('é'.repeat(9));" +
		"(async () => { throw new Error('lost') })(); return 'é'.repeat(100)")
	job.OutputBytes = 15
	output, err := runJob(t, job)
	expected := sandbox.Output{
		Result:      sandbox.Text{Head: "ééééééé", Size: 200},
		IsString:    true,
		WholeResult: []byte(strings.Repeat("é", 100)),
		Console:     sandbox.Text{Head: "a {\"b\":1}\néé", Size: 61},
	}
	if err != nil || !reflect.DeepEqual(output, expected) {
		t.Errorf("actual %+v, %v\nexpected %+v", output, err, expected)
	}
}
