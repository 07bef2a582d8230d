package quickjs_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/quickjs"
)

// drawJSON draws JSON whose keys repeat often, so that shapes are shared and keys collide.
func drawJSON(t *rapid.T, depth int) string {
	kinds := 3
	if depth > 0 {
		kinds = 6
	}
	drawList := func(item func() string) string {
		items := make([]string, rapid.IntRange(0, 5).Draw(t, "length"))
		for i := range items {
			items[i] = item()
		}
		return strings.Join(items, ", ")
	}
	switch rapid.IntRange(0, kinds).Draw(t, "kind") {
	case 0:
		return rapid.SampledFrom([]string{
			"null", "true", "false", "-0", "-0.0", "1e999", "2147483648", "-2147483648", "9007199254740992", "1E3",
		}).Draw(t, "word")
	case 1:
		return rapid.StringMatching(`-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,20})?(e-?[0-9]{1,3})?`).Draw(t, "number")
	case 2:
		return string(jsontree.AppendString(nil, rapid.StringN(0, 200, -1).Draw(t, "string")))
	case 3:
		return rapid.StringMatching(`"([a-zé]|\\[nt"\\/bfr]|\\u(d83d|de00|00e9|0000|0041)){0,8}"`).Draw(t, "escapes")
	case 4:
		return "[" + drawList(func() string { return drawJSON(t, depth-1) }) + "]"
	default:
		keys := []string{
			`"a"`, `"\u0061"`, `"b"`, `"axxb"`, `"ayxb"`, `""`, `"0"`, `"7"`, `"4294967295"`,
			`"length"`, `"__proto__"`, `"é\ud800"`,
		}
		drawMember := func() string { return rapid.SampledFrom(keys).Draw(t, "key") + ":" + drawJSON(t, depth-1) }
		return "{" + drawList(drawMember) + "}"
	}
}

// parseComparisonScript compares a value with JSON.parse of the same text: first as they
// are, then after the same changes to both, and with the collector running.
const parseComparisonScript = `
	const assertSame = (a, b, path) => {
		if (typeof b !== "object" || b === null) {
			if (!Object.is(a, b)) throw new Error(path + ": " + a + " is not " + b);
			return;
		}
		if (Array.isArray(a) !== Array.isArray(b) ||
			Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) throw new Error(path + ": type");
		const keys = Reflect.ownKeys(b);
		if (String(Reflect.ownKeys(a)) !== String(keys)) throw new Error(path + ": keys");
		for (const key of keys) {
			const [{value: x, ...flagsA}, {value: y, ...flagsB}] =
				[a, b].map(o => Object.getOwnPropertyDescriptor(o, key));
			if (JSON.stringify(flagsA) !== JSON.stringify(flagsB)) throw new Error(path + ": flags of " + key);
			assertSame(x, y, path + "/" + key);
		}
	};
	const mutateValue = (v, n) => {
		if (typeof v !== "object" || v === null) return v + "!";
		const keys = Object.keys(v);
		if (n % 2) delete v[keys.pop()];
		if (n % 3) Object.defineProperty(v, keys.pop() ?? "c", {enumerable: true});
		for (const key of keys) v[key] = mutateValue(v[key], ++n);
		if (Array.isArray(v)) v.push(n, n); else v.added = n;
		return n % 5 ? v : Object.freeze(v);
	};
	const collectGarbage = () => { for (let i = 0; i < 6; i++) { const c = {b: new ArrayBuffer(4e5)}; c.c = c } };
	const checkValue = (value, changeFirst) => {
		// With a reviver the engine builds the value, and not the host.
		const parsed = JSON.parse(input, (_, v, {source}) => typeof v === "number" && source ? Number(source) : v);
		collectGarbage();
		if (!changeFirst) assertSame(value, parsed, "");
		assertSame(mutateValue(value, 0), mutateValue(parsed, 0), "");
		collectGarbage();
	};
`

func checkAgainstParse(t *testing.T, text string, fail func(...any)) {
	for _, code := range []string{
		"for (const first of [0, 1, 0]) checkValue(await echo(input), first)",
		"checkValue(doc, false)", "checkValue(doc, true)",
	} {
		job := newJob(parseComparisonScript + code)
		job.MemoryBytes = 6 << 20
		job.Setup = jsontree.MustParse(string(jsontree.AppendString(nil, text)))
		job.Document.Top = jsontree.MustParse(text)
		if _, err := runJob(t, job); err != nil {
			fail(code, ": ", err)
		}
	}
}

func TestValuesEqualJSONParse(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) { checkAgainstParse(t, drawJSON(rt, 4), rt.Fatal) })
}

func TestWideAndManyShapesEqualJSONParse(t *testing.T) {
	var keys, objects []string
	for i := range quickjs.MaxCachedShapes + 50 {
		keys = append(keys, fmt.Sprintf(`"k%d":[%d]`, i, i))
		objects = append(objects, "{"+keys[i]+"}", "{"+keys[i/2]+"}")
	}
	checkAgainstParse(t, "[{"+strings.Join(keys, ",")+"},"+strings.Join(objects, ",")+"]", t.Fatal)
}

func TestLargeIntegersKeepTheirDigits(t *testing.T) {
	edges := rapid.SampledFrom([]string{
		"9007199254740993", "-9007199254740993", "9223372036854775808", "-9223372036854775808",
		"-9223372036854775809", "18446744073709551616",
	})
	rapid.Check(t, func(rt *rapid.T) {
		n := rapid.OneOf(edges, rapid.StringMatching(`-?[1-9][0-9]{16,60}`)).Draw(rt, "n")
		code := fmt.Sprintf(
			"const [n] = await echo('[%s]'); return n === %[1]sn && n + 1n - 1n === n ? n : 'differs'", n)
		if actual := requireResult(t, newJob(code)); actual != n {
			rt.Fatalf("actual %s", actual)
		}
	})
}

func TestUnreferencedResponsesAreFreed(t *testing.T) {
	job := newJob("let n = 0; for (let i = 0; i < 100; i++) n += (await echo(input)).items.length; n")
	job.MemoryBytes, job.Setup = 4<<20, jsontree.MustParse(string(jsontree.AppendString(nil, generateOrders(1000))))
	if actual := requireResult(t, job); actual != "100000" {
		t.Errorf("actual %s", actual)
	}
}

func TestDocumentResolvesReferences(t *testing.T) {
	base := jsontree.MustParse(`{"schemas": {
		"Node": {"properties": {"next": {"$ref": "#/schemas/Node"}, "big": {"$ref": "#/schemas/Big"},
			"gone": {"$ref": "#/nowhere"}}},
		"Big": {"description": "` + strings.Repeat("x", 3000) + `"},
		"Small": {"type": "string"},
		"Noted": {"$ref": "#/schemas/Small", "description": "beside"},
		"Loop": {"$ref": "#/schemas/Loop"},
		"List": [{"$ref": "#/schemas/List"}]}}`)
	top := jsontree.MustParse(fmt.Sprintf(`{"all": {"$ref": %d}}`, base.GetMember("schemas").GetIndex()))
	for code, expected := range map[string]string{
		"doc.all.Node.properties.next === doc.all.Node":           "true",
		"doc.all.Node.properties.next.properties.big.description": strings.Repeat("x", 3000),
		"doc.all.Noted":                `{"type":"string","description":"beside"}`,
		"[doc.all.Loop, doc.all.List]": `[{"$ref":"#/schemas/Loop"},[null]]`,
		"doc.all.Node": `{"properties":{"next":{"$ref":"#/schemas/Node"},` +
			`"big":{"$ref":"#/schemas/Big"},"gone":{"$ref":"#/nowhere"}}}`,
	} {
		job := newJob(code)
		job.Document = sandbox.Document{Top: top, Base: base}
		if actual := requireResult(t, job); actual != expected {
			t.Errorf("%s\nactual   %.300s\nexpected %.300s", code, actual, expected)
		}
	}
}

func generateOrders(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id":%d,"state":"s%d","amount":%d.5,"owner":{"login":"user%[1]d","admin":false},`+
			`"labels":["a","b"],"title":"Something that happened on day %[1]d"}`, i, i%3, i*7)
	}
	return `{"items":[` + strings.Join(items, ",") + "]}"
}

// BenchmarkBuildResponse compares the host's building of a response with JSON.parse of its text.
func BenchmarkBuildResponse(b *testing.B) {
	text := jsontree.MustParse(string(jsontree.AppendString(nil, generateOrders(7000))))
	for name, code := range map[string]string{"host": "(await echo(input))", "JSON.parse": "JSON.parse(input)"} {
		b.Run(name, func(b *testing.B) {
			job := newJob(code + ".items.filter(item => item.state === 's1').length")
			job.Setup = text
			for b.Loop() {
				requireResult(b, job)
			}
		})
	}
}

func BenchmarkScript(b *testing.B) {
	for name, code := range map[string]string{
		"empty":      "async () => { return 1 }",
		"typescript": "async (): Promise<number> => { const n: number = 1; return n }",
		"20 calls":   `for (let i = 0; i < 20; i++) await echo('{"id":1,"name":"x"}')`,
		"web":        "new URL('http://a.example/?b=1').searchParams.get('b')",
		"compute": `const words = [];
			for (let i = 0; i < 2000; i++) words.push({text: 'w' + i * 613 % 211, n: i * 17 % 503});
			words.sort((a, b) => b.n - a.n); const by = new Map();
				for (const w of words) by.set(w.text, (by.get(w.text) ?? 0) + w.n); by.size`,
	} {
		b.Run(name, func(b *testing.B) {
			for job := newJob(code); b.Loop(); {
				requireResult(b, job)
			}
		})
	}
}

func FuzzValuesEqualJSONParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,{"a":2,"a":3}],"__proto__":null}`, `["\ud83d\ude00\u0000é",1e-400,-0]`, `[[],{},""]`,
	} {
		f.Add(seed)
	}
	// These are the intended differences from JSON.parse.
	differs := regexp.MustCompile(`[0-9]{16}|\$ref`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := jsontree.ParseJSON([]byte(text))
		if err == nil && len(text) < 400 && utf8.ValidString(text) && !differs.MatchString(text) {
			checkAgainstParse(t, text, t.Fatal)
		}
	})
}
