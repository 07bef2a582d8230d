package quickjs_test

import (
	"strings"
	"testing"
)

func TestUnencodableArgumentsAreRejected(t *testing.T) {
	for expression, expected := range map[string]string{
		`Number("30 days")`:             "(NaN) is not a finite number",
		`-1 / 0`:                        "(-Infinity) is not a finite number",
		`new Number(NaN)`:               "(NaN) is not a finite number",
		`new Date("soon")`:              "is an invalid Date",
		`() => 1`:                       "is a function",
		`Symbol()`:                      "is a Symbol",
		`Object(Symbol())`:              "is of type Symbol",
		`/a/`:                           "is of type RegExp",
		`new WeakMap()`:                 "is of type WeakMap",
		`new (class Filter { #id })`:    "is of type Filter",
		`new Map().keys()`:              "is an iterable",
		`(function* () {})()`:           "is an iterable of type Generator",
		`new Float32Array(1)`:           "is of type Float32Array",
		`new DataView(new ArrayBuffer)`: "is of type DataView",
		`new Map([[{}, 1]])`:            "is a Map with a key",
		`new Map([[1, 1], ["1", 2]])`:   "is a Map with two keys",
		`new URLSearchParams("a=1")`:    "is a URLSearchParams",
		`{toJSON: () => NaN}`:           "(NaN) is not a finite number",
		`{toJSON: () => new Date(NaN)}`: "is of type Date",
		`{toJSON() {}}`:                 "",
		`Object.assign(() => {}, {toJSON: () => []})`: "is a function",
	} {
		for template, path := range map[string]string{
			`{args: {days: $}}`:                          "args.days ",
			`{done: {a: [1n]}, list: [0, {"x-y": [$]}]}`: `list[1]["x-y"][0] `,
			`{set: new Set([new Map([["k", $]])])}`:      "set[0].k ",
		} {
			code := "encode(" + strings.Replace(template, "$", expression, 1) + ")"
			if err := requireFailure(t, code); !strings.Contains(err.GetMessage(), path+expected) {
				t.Errorf("%s\nactual   %s\nexpected %s", code, err.GetMessage(), path+expected)
			}
		}
	}
	for _, code := range []string{"encode({ids: [1, undefined]})", "encode({ids: [1, , 3]})"} {
		if err := requireFailure(t, code); !strings.Contains(err.GetMessage(), "ids[1] is undefined") {
			t.Errorf("%s: actual %s", code, err.GetMessage())
		}
	}
}

func TestEncodableArgumentsEqualJSONStringify(t *testing.T) {
	requireResult(t, newJob(`
		const shared = {a: [1.5]};
		for (const value of [
			{a: undefined, b: null}, -0, 7n, "\ud800", new Date(0), new URL("http://a.example/"),
				new String("a"), new Number(1),
			new Boolean(false), Object.create(null), new (class { a = 1 }), new Proxy({a: 1}, {}), {toJSON: () => null},
			JSON.rawJSON("1.0"), [shared, shared], {2: 1, 1: 2}, {get a() { return [{}] }}, "a1".match(/1/),
		]) for (const holder of [{value}, {value, bigint: 1n}]) {
			if (encode(holder) !== JSON.stringify(holder)) throw new Error(encode(holder));
		}`))
}

func TestInvalidUTF8IsNotWrittenBack(t *testing.T) {
	const record = "{\"name\":\"Jos\xe9\",\"valid\":\"a\ufffd\"}"
	for code, expected := range map[string]string{
		"encode({...input})":                          "name arrived with invalid UTF-8",
		"encode([JSON.parse(JSON.stringify(input))])": "[0].name arrived with invalid UTF-8",
		"encode({...input, name: 'José'})":            "{\"name\":\"José\",\"valid\":\"a\ufffd\"}",
		"input":                                       "{\"name\":\"Jos\ufffd\",",
	} {
		if actual := runWithRecord(t, record, code); !strings.Contains(actual, expected) {
			t.Errorf("%s\nactual   %s\nexpected %s", code, actual, expected)
		}
	}
}
