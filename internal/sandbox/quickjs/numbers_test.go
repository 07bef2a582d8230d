package quickjs_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harbor/internal/jsontree"
	"harbor/internal/sandbox/quickjs"
)

// runWithRecord runs code with the JSON text record as `input`, and returns its result or its error message.
func runWithRecord(t *testing.T, record, code string) string {
	t.Helper()
	job := newJob(code)
	job.Setup = jsontree.MustParse(record)
	output, err := runJob(t, job)
	if err != nil {
		return err.Error()
	}
	return output.Result.Head
}

func TestUntouchedNumbersKeepTheirDigits(t *testing.T) {
	record := `{"amount":1234567890.123456789,"huge":1e400,"huger":1e401,"low":-1e400,"tiny":1e-400,"one":1,` +
		`"tenth":0.1,"near":0.1000000000000000000001,"list":[2.5,[3,0.12345678901234567890]],` +
		`"__proto__":{"text":"\ud800"},"long":` + strings.Repeat("7", 1200)
	for _, suffix := range []string{``, `,"id":` + strings.Repeat("9", 100)} {
		// A lone surrogate or a BigInt selects the JavaScript encoder, and their absence the host's.
		for _, fields := range []string{record + suffix, strings.Replace(record, `\ud800`, "", 1) + suffix} {
			for _, copyCode := range []string{
				"input", "{...input}", "structuredClone(input)", "JSON.parse(JSON.stringify(input))",
				"JSON.parse(JSON.stringify(input, null, 2))",
				"JSON.parse(JSON.stringify(input, (_, v) => v), (_, v) => v)",
			} {
				for _, resultCode := range []string{"encode(copy)", "copy", "JSON.stringify(copy)"} {
					code := fmt.Sprintf("const copy = %s; copy.count = copy.count + 1; return %s", copyCode, resultCode)
					actual, expected := runWithRecord(t, fields+`,"count":1}`, code), fields+`,"count":2}`
					if actual != expected {
						t.Errorf("%s\nactual   %.400s\nexpected %.400s", code, actual, expected)
					}
				}
			}
		}
	}
}

// numberCase expects a script's result if expected is JSON, and otherwise a part of its error message.
type numberCase struct{ record, code, expected string }

func checkNumberCases(t *testing.T, cases []numberCase) {
	t.Helper()
	// A toJSON on arrays selects the JavaScript encoder, and its absence the host's.
	for _, prefix := range []string{"", "Array.prototype.toJSON = null;"} {
		for _, c := range cases {
			actual := runWithRecord(t, c.record, prefix+c.code)
			_, err := jsontree.ParseJSON([]byte(c.expected))
			if actual != c.expected && (err == nil || !strings.Contains(actual, c.expected)) {
				t.Errorf("%s with %s\nactual   %s\nexpected %s", prefix+c.code, c.record, actual, c.expected)
			}
		}
	}
}

func TestNumberDigitsDoNotDependOnScriptText(t *testing.T) {
	const record = `{"price":19.989999999999998437,"qty":1}`
	var cases []numberCase
	for _, code := range []string{
		`input.qty += 1; /* keep the price */ encode(input)`,
		`const {price} = input; input["qty"] = input.qty + 1; encode(input)`,
		`const {price, qty} = input; encode({price, qty: qty + 1})`,
		`JSON.stringify({price: input.price, qty: input.qty + 1})`,
		`if (input.price >= 19.99) input.qty++; console.log(input.price.toFixed(2)); encode({...input})`,
	} {
		cases = append(cases, numberCase{record, code, `{"price":19.989999999999998437,"qty":2}`})
	}
	checkNumberCases(t, cases)
}

func TestOnlyLongLossyNumbersKeepDigitsUnderAnotherKey(t *testing.T) {
	checkNumberCases(t, []numberCase{
		{`{"a":1234567890.123456789}`, `encode({b: input.a, c: input.a * 2})`,
			`{"b":1234567890.123456789,"c":2469135780.2469134}`},
		{`{"a":1.0,"b":1e-400}`, `encode({a: 1, b: 0, c: 0.5 * 2})`, `{"a":1,"b":0,"c":1}`},
		{`{"a":1e400}`, `[typeof input.a, input]`, `["number",{"a":1e400}]`},
		{`{"a":1e400}`, `encode({...input, b: 1 / 0})`, `b (Infinity) is not a finite number`},
		{`{"a":1e400}`, `JSON.stringify({...input, b: 1, c: 2}, ["b", "a", "d"])`, `{"b":1,"a":1e400}`},
		{`{}`, `encode(structuredClone({a: JSON.rawJSON("1e401")}))`, `{"a":1e401}`},
	})
}

func TestShortLossyNumberUnderAnotherKeyIsRejected(t *testing.T) {
	var cases []numberCase
	for _, digits := range []string{
		"0.999999999999999999", "250.000000000000000001", "-19.990000000000000001", "3000000000.0000000001", "1e-400",
	} {
		record, expected := `{"balance":`+digits+`}`, "is ambiguous: it is either a copy of the received "+digits
		cases = append(cases,
			numberCase{record, `encode({amount: input.balance})`, expected},
			numberCase{record, `encode({amounts: [input.balance]})`, expected},
			numberCase{record, `input.amount = input.balance; encode(input)`, expected},
			numberCase{record, `encode({...input, qty: 1, limit: 250, offset: 0, next: 3 - 2, rate: 0.25})`,
				`{"balance":` + digits + `,"qty":1,"limit":250,"offset":0,"next":1,"rate":0.25}`},
			numberCase{record, `const {balance} = JSON.parse(JSON.stringify(input),
				(key, value, {source}) => key === "balance" ? JSON.rawJSON(source) : value);
				encode({amount: balance})`, `{"amount":` + digits + `}`})
	}
	checkNumberCases(t, append(cases, []numberCase{
		{`{"a":250.000000000000000001}`, `encode({b: 125.5 + 124.5})`, `b is ambiguous`},
		{`{"a":0.999999999999999999}`, `encode({b: Math.round(input.a), c: Number("1")})`, `{"b":1,"c":1}`},
		{`{"a":19.990000000000000001}`, `encode({b: Number(input.a.toFixed(2))})`, `{"b":19.99}`},
		{`{"a":19.989999999999998437}`, `encode({b: 19.99, c: input.a})`, `{"b":19.99,"c":19.99}`},
		{`{"a":[19.989999999999998437,19.9899999999999984368,19.990000000000000001]}`, `encode({b: input.a[2]})`,
			`received 19.990000000000000001`},
	}...))
}

func TestShortLossyNumberInResultHasWarning(t *testing.T) {
	output, err := runJob(t, newJob(`return {amount: (await echo('{"balance":0.999999999999999999}')).balance}`))
	hasWarning := strings.Contains(output.Console.Head, "0.999999999999999999")
	if err != nil || output.Result.Head != `{"amount":1}` || !hasWarning {
		t.Errorf("actual %+v, %v; expected the double's digits and a warning", output, err)
	}
}

func TestOnlyRequestsKeepVariantNotation(t *testing.T) {
	const record = `{"id":42.0,"price":10.50,"zero":-0,"kilo":1E3,"c":0.10000000000000001,"list":[1.0,1,2.50]}`
	const canonical = `{"id":42,"price":10.5,"zero":0,"kilo":1000,"c":0.1,"list":[1,1,2.5]}`
	checkNumberCases(t, []numberCase{
		{record, `encode(input)`, record},
		{record, `encode(structuredClone(input))`, record},
		{record, `input`, canonical},
		{record, `JSON.parse("1e400"); JSON.stringify(input)`, canonical},
		{record, `encode({other: input.price})`, `{"other":10.5}`},
		{`[{"a":10.50},{"a":10.5},{"a":10.500}]`, `encode(input.reverse())`, `[{"a":10.500},{"a":10.5},{"a":10.50}]`},
	})
}

func TestHolderIdentityResolvesEqualDoubles(t *testing.T) {
	const drawList = `[{"a":0.5},{"a":0.50000000000000000001}]`
	const amounts = `[{"a":1.000000000000000001},{"a":1.000000000000000002}]`
	const array = `[0.5,0.50000000000000000001,1e400,1e401]`
	checkNumberCases(t, []numberCase{
		{drawList, `encode(input)`, drawList},
		{drawList, `encode(JSON.parse(JSON.stringify(input)))`, drawList},
		{array, `encode(input)`, array},
		{amounts, `input[1].b = 1; encode(input[1])`, `{"a":1.000000000000000002,"b":1}`},
		{drawList, `encode({...input[0]})`, `a is ambiguous: 0.50000000000000000001 and 0.5`},
		{amounts, `encode({...input[1]})`, `a is ambiguous`},
		{drawList, `encode(JSON.parse(JSON.stringify({...input[1]})))`, `a is ambiguous`},
		{`{"a":1234567890.123456789,"b":1234567890.123456788}`, `encode({c: input.b})`, `c is ambiguous`},
		// An object that reuses the address of a freed one does not inherit its literals.
		{`{}`, `for (let i = 0; i < 500; i++) JSON.parse('{"a":0.50000000000000000001}');
			[...new Set(Array.from({length: 500}, () => encode(JSON.parse('{"a":0.5}'))))].join()`, `{"a":0.5}`},
	})
}

func TestRoundedNumbersStayRounded(t *testing.T) {
	const record = `{"a":12345678901.123456789}`
	checkNumberCases(t, []numberCase{
		{record, `encode({a: Number(input.a.toFixed(6))})`, `{"a":12345678901.123457}`},
		{record, `encode({b: parseFloat(input.a.toPrecision(17))})`, `{"b":12345678901.123457}`},
		{`{"a":-19.990000000000000001}`, `input.a = +input.a.toFixed(2); encode(input)`, `{"a":-19.99}`},
		{`{"a":1.000000000000000001}`, `encode({a: Math.round(input.a)})`, `{"a":1}`},
		{`{"a":1.000000000000000001}`, `Number("1"); encode(input)`, `{"a":1.000000000000000001}`},
	})
}

func TestRoundedIntegersAreRejected(t *testing.T) {
	const record = `{"id":1000000000000000001,"float":1.2345678901234568e+25,"exponent":2.2345678901234568e18}`
	cases := []numberCase{
		{`{}`, `encode([1e18, 5e21, 2000000000000000000, 0.1 + 0.2, 1799999999999 * 1e6, 2 ** 53])`,
			`[1000000000000000000,5e+21,2000000000000000000,0.30000000000000004,1799999999999000000,9007199254740992]`},
		{record, `encode([input.float, input.exponent])`, `[1.2345678901234568e+25,2234567890123456800]`},
	}
	for _, expression := range []string{
		`1234567890123456789`, `1234567890123456789 + 1`, `-9007199254740993`, `2_000_000_000_000_000_001`, `2 ** 60`,
		`parseInt("1234567890123450001")`, `+" 3000000000000000001"`, `Number(4000000000000000001n)`,
		`Number(input.id)`, `123456789012345678901234567890`,
	} {
		cases = append(cases, numberCase{record, "encode({k: " + expression + "})", "write it as a BigInt"})
	}
	checkNumberCases(t, cases)
}

func TestBigIntTypeErrorHasHint(t *testing.T) {
	for _, code := range []string{`JSON.parse("1000000000000000000") / 1e18`, `Math.max(1n)`, `+1n`, `new Date(1n)`} {
		if err := requireFailure(t, code); err.GetHint() != quickjs.BigIntHint {
			t.Errorf("%s: actual %v with hint %q, expected %q", code, err, err.GetHint(), quickjs.BigIntHint)
		}
	}
}

func TestAmbiguousResultHasWarning(t *testing.T) {
	for _, code := range []string{"[...list]", "JSON.stringify([...list])"} {
		output, err := runJob(t, newJob("const list = await echo('[0.5, 0.50000000000000000001]');"+code))
		hasWarning := strings.Contains(output.Console.Head, "0.50000000000000000001")
		if err != nil || output.Result.Head != "[0.5,0.5]" || !hasWarning {
			t.Errorf("%s: actual %+v, %v", code, output, err)
		}
	}
}

func TestLiteralsBeyondCapacityAreRejected(t *testing.T) {
	literals := make([]string, quickjs.MaxLossyLiterals)
	for i := range literals {
		literals[i] = strconv.Itoa(i) + ".12345678901234567890123"
	}
	const code = `const first = encode([input[0], 0.25]);
		try { encode(input.slice(-1)) } catch (error) { return first + error }`
	actual := runWithRecord(t, "["+strings.Join(literals, ",")+"]", code)
	if !strings.HasPrefix(actual, "["+literals[0]+",0.25]TypeError: [0] may have been rounded") {
		t.Errorf("actual %s", actual)
	}
}

func TestAnyNumberLiteralRoundTrips(t *testing.T) {
	literal := rapid.StringMatching(`-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,22})?([eE][-+]?[0-9]{1,3})?`)
	rapid.Check(t, func(rt *rapid.T) {
		expected := fmt.Sprintf(`{"a":%s,"b":[%s]}`, literal.Draw(rt, "a"), literal.Draw(rt, "b"))
		if actual := runWithRecord(t, expected, "encode(structuredClone(input))"); actual != expected {
			rt.Fatalf("actual %s, expected %s", actual, expected)
		}
	})
}

func TestJSONParseReadsIntegersAsResponsesDo(t *testing.T) {
	checkResults(t, [][2]string{
		{`JSON.parse('{"id":1234567890123456789}').id === 1234567890123456789n`, "true"},
		{`JSON.parse('[9007199254740992, -9007199254740993, 1.5]').map(n => typeof n)`, `["number","bigint","number"]`},
		{`JSON.parse('{"id":1234567890123456789}',
			function (key, v, {source}) { return key ? [typeof v, this[key], source] : v })`,
			`{"id":["bigint",1234567890123456789,"1234567890123456789"]}`},
		{`JSON.parse("[".repeat(1001) + "1234567890123456789" + "]".repeat(1001)).flat(Infinity)`,
			"[1234567890123456789]"},
		{`JSON.parse('{"\ud800":"\udc00é"}')["\ud800"] === "\udc00é"`, "true"},
		{`try { JSON.parse("{1}") } catch (error) { return error.name }`, "SyntaxError"},
		{`[JSON.parse(null), JSON.parse(7), JSON.parse.length, JSON.stringify.length, Object.keys(JSON)]`,
			"[null,7,2,3,[]]"},
	})
	const exhaustHeap = `const text = "[" + "{},".repeat(1e5) + "0]", kept = []; for (;;) kept.push(JSON.parse(text))`
	if err := requireFailure(t, exhaustHeap); !strings.Contains(err.GetMessage(), "MiB of memory") {
		t.Errorf("actual %v, expected the heap limit", err)
	}
}
