package quickjs_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// writeCountingHost counts the requests whose body is "write".
type writeCountingHost struct {
	echoHost
	writeCount int
}

func (h *writeCountingHost) HandleMessage(message sandbox.Message) (jsontree.Value, error) {
	if message.Body == `"write"` {
		h.writeCount++
	}
	return h.echoHost.HandleMessage(message)
}

func TestEntryPointRunsExactlyOnce(t *testing.T) {
	const body = `{ await echo('"write"'); return 7 }`
	const declaration = "async function main() " + body + "\n"
	for _, c := range [][2]string{
		{declaration + "export default main", "7"},
		{declaration + "main(); export default main", "7"},
		{declaration + "export default main; main()", "7"},
		{declaration + "await main(); main", "7"},
		{declaration + "const r = await main(); return main", "7"},
		{declaration + "main().catch(console.error)\nmodule.exports = main", "7"},
		{declaration + "module.exports = main", "7"},
		{declaration + "export { main }", "7"},
		{declaration + "main()\nexport { main as default }", "7"},
		{declaration + "export {\n main as default,\n}", "7"},
		{declaration + "if (false) main(); export default main", "7"},
		{declaration + "echo('1').then(() => main.name); export default main", "7"},
		{declaration + "const alias = main; main(); export default alias", "null"},
		{declaration + "main.call(null); main", "null"},
		{declaration + "main.bind(null)(); main", "null"},
		{declaration + "try { await main() } catch {}\nexport default main", "null"},
		{declaration + "Promise.resolve().then(main); export default main", "null"},
		{declaration + "echo('1').then(() => echo('2')).then(main); export default main", "null"},
		{declaration + "setTimeout(main, 1); export default main", "null"},
		{declaration + "(async () => { await echo('1'); await main() })(); return main", "null"},
		{declaration + "const n: number = 1; main(); export default main", "7"},
		{"export default " + declaration + "await main()", "7"},
		{"export default " + declaration + "setTimeout(main)", "null"},
		{"main()\n" + declaration, "7"},
		{declaration + "try { [1].map(async () => { await echo('1'); await main() }) } catch {}", "null"},
		{"(() => {" + declaration + "main(); return main })()", "null"},
		{"const sync = async () => " + body + "\nsync()\nexport default sync", "7"},
		{"const app = { async run() " + body + " }; app.run(); export default app.run", "null"},
		{"const make = n => async () => { if (n) " + body + " }; make(0)(); export default make(1)", "7"},
		// The name occurs elsewhere, but nothing can call it.
		{"async function main() { const x = {main: 1}; " + body + " }", "7"},
		{"const x = {main: 1, b: {a: 1, main : 2}}\n" + declaration, "7"},
		{"const k = 1; async function main(n = 2) { if (n) return main(n - 1); " + body + " }", "7"},
		{"const retry = () => main(0); const main = async (n = 1) => { if (n) return retry(); " + body + " }", "7"},
		{"async function walk(n = 2) { if (n) return walk(n - 1); " + body + " }", "7"},
		{"const walk = async (n = 2) => { if (n) return walk(n - 1); " + body + " }", "7"},
		// A timer that cannot lead to main does not delay it.
		{declaration + "let late; setTimeout(() => late = 1); function run() { return late ?? main() }\nrun", "7"},
	} {
		host := &writeCountingHost{}
		output, err := getTestPool().RunJob(t.Context(), newJob(c[0]), host)
		if err != nil || host.writeCount != 1 || output.Result.Head != c[1] {
			t.Errorf("%s\nactual %d writes, %q, %v; expected 1 write, %q",
				c[0], host.writeCount, output.Result.Head, err, c[1])
		}
	}
}

func TestConditionalCallOfMainIsNotForced(t *testing.T) {
	const declaration = "function main() { throw 'called' }\n"
	checkResults(t, [][2]string{
		{declaration + "if (false) main()", "null"},
		{declaration + "[].map(main)", "[]"},
		{declaration + "const run = () => main(); if (false) run()", "null"},
		{declaration + "const f = false ? main : () => 1; f()", "1"},
	})
}

func TestCompletionValueNeverFailsTheRun(t *testing.T) {
	for _, expression := range []string{
		"new Map().set('a', write)", "[{write}]", "o.self = o", "Promise.reject(new Error('x'))",
		"new Promise(() => {})",
		"({get a() { throw 1 }})", "({then() { throw 1 }, toJSON() {}})", "'é'.repeat(6e5)",
		"new Uint8Array(40 << 20)",
		"Array(1e3).fill(Array(1e5).fill(0))", "Array(1e3).fill(1n).concat('x'.repeat(2e7))",
		"Array(1e4).fill().reduce((next) => ({next}), 1)",
	} {
		host := &writeCountingHost{}
		code := `const o = {}, write = echo('1').then(() => echo('"write"')); if (true) { ` + expression + " }"
		output, err := getTestPool().RunJob(t.Context(), newJob(code), host)
		if err != nil || host.writeCount != 1 || output.Result.Head != "null" {
			t.Errorf("%s\nactual %d writes, %.50q, %v", expression, host.writeCount, output.Result.Head, err)
		}
	}
}

func TestLeftoverTimerLogsOnlyIfItLeadsToARequest(t *testing.T) {
	const sleep = "const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));"
	for code, expected := range map[string]string{
		"await Promise.race([echo('1'), sleep(9).then(() => console.log('timed out'))])": "",
		"sleep(9).then(() => (console.log('a'), echo('1'))).then(console.log); return 1": "a\n1",
		"sleep(9).then(() => { throw 'lost' }); return 1":                                "Unhandled rejection: lost",
		"try { sleep(9).then(() => console.log('a')) } catch {}":                         "a",
		"await sleep(9); console.log('a')":                                               "a",
	} {
		if output, err := runJob(t, newJob(sleep+code)); err != nil || output.Console.Head != expected {
			t.Errorf("%s\nactual %q, %v; expected %q", code, output.Console.Head, err, expected)
		}
	}
}

func TestFinalStatementGivesItsCompletionValue(t *testing.T) {
	var cases [][2]string
	for _, code := range []string{
		"try { const r = await echo('7'); r } catch (e) { e.message }",
		"try { null.x; 1 } catch { 7 }",
		"try { 7; } finally { 1 }",
		"try { throw 1 } catch ({ message }) { 7 } finally { 2 }",
		"if (true) 7\nelse\n 2",
		"if (false) 1; else if (false) { 2 } else { 1, 7 // comment\n}",
		"if (true) if (false) 1; else 7; else 2",
		"const n = 7; if (n) { n }",
		"if (true) { echo('7') }",
		"if (true) { return 7 } else { 1 }",
		"switch (2) { case 1: 1; break; case 2: 7; break; default: 3 }",
		"switch (1) { case 1: 1\n case 2: { const n = 7; n; break }\n default: 3 }",
		"switch (9) { case 1: case 2: 1; break\n default: if (true) 7 }",
		"{ const n = 7; n }",
		"done: { 7 }",
		"const property = Math.abs(7); property",
		"do {} while (false)\n7",
		"if (false) do 1; while (false); else 7",
		"for await (const n of [1]) {} 7",
		"try { const n: number = 7; n } catch (e: unknown) { 1 }",
		"getValue()\nfunction getValue() { return 7 }",
	} {
		cases = append(cases, [2]string{code, "7"})
	}
	for _, code := range []string{
		"const n: number = 7\n{count: n}",
		"const n: number = 7; {count: n, other: undefined};",
		"const count: number = 7\n{count}",
		"const n = [7].at(0)!\n{count: n}",
		"const n = 7 as Readonly<number>\n{count: n} as const",
		"try { const n: number = 7\n {count: n} } catch { 1 }",
		"try { const n = 7\n {count: n} } catch { 1 }",
	} {
		cases = append(cases, [2]string{code, `{"count":7}`})
	}
	checkResults(t, append(cases, [][2]string{
		{"if (false) 1", "null"},
		{"try { 1; null.x; 2 } catch {}", "null"},
		{"if (true) { 1; const n = 2 }", "null"},
		{"if (true) { for (const n of [1]) n }", "null"},
		{"let handler; if (true) { handler = () => { throw 'called' } }", "null"},
	}...))
}

func TestInsertionsDoNotMoveErrorPositions(t *testing.T) {
	for _, code := range []string{
		"if (false) { 'é' } else if (false) 2; else { missing }",
		"try { 1 } finally { missing }",
		"switch (2) { case 1: 1; break\n case 3: '😀'; break; default: missing }",
		"function main() {}; main(); main(); missing; export default main",
		"async function main() { await 1; missing }; main(); export default main",
		"const é: number = 1; {count: é, other: missing}",
		"if (false) { {a: 1 as number} } else { 'é'; {b: missing} }",
	} {
		before, _, _ := strings.Cut(code, "missing")
		line := strings.Count(before, "\n") + 1
		column := len(utf16.Encode([]rune(before[strings.LastIndex(before, "\n")+1:]))) + 1
		expected := fmt.Sprintf("missing is not defined (line %d, column %d)", line, column)
		if actual := requireFailure(t, code).Error(); !strings.Contains(actual, expected) {
			t.Errorf("%s\nactual %q, expected %q", code, actual, expected)
		}
	}
}
