package quickjs_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harbor/internal/jsontree"
)

const stringifyComparisonScript = `const checkValue = (value) => {
	const [actual, expected] = [format(value), JSON.stringify(value) ?? "null"];
	if (actual !== expected) throw new Error(actual + " is not " + expected);
};`

func TestWritingEqualsJSONStringify(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		// A BigInt makes the host leave the value to the engine's JSON.stringify.
		job := newJob(`
			const checkValue = (value) => {
				const [actual, expected] = [format([value, 1]), format([value, 1n])];
				if (actual !== expected) throw new Error(actual + " is not " + expected);
			};
			const checkRecursively = (v) => {
				checkValue(v);
				if (v && typeof v === "object") Object.values(v).forEach(checkRecursively);
			};
			checkRecursively(await echo(input)); checkRecursively(JSON.parse(input))`)
		job.Setup = jsontree.MustParse(string(jsontree.AppendString(nil, drawJSON(rt, 3))))
		if _, err := runJob(t, job); err != nil {
			rt.Fatal(err)
		}
	})
	requireResult(t, newJob(stringifyComparisonScript+`
		const long = "é\n".repeat(2000), withDeleted = {a: 1, b: 2, c: 3}, longer = [1];
		delete withDeleted.b; longer.length = 3;
		for (const value of [
			undefined, NaN, -Infinity, -0, 0.1 + 0.2, 1e21, 1e-7, 123456789e12, 5e-324, 2 ** 31, 7n, Symbol(), () => {},
			long + long, long.slice(5), long + "\ud800", "😀\u2028\u007f\u001f<", "\udc00\ud800", "\ud800a", "\ufffd",
			withDeleted, longer, [, 1], [undefined], {a: undefined, b: 1}, {b: 1, 4000000000: 2, 1: 3},
				{[Symbol()]: 1, [Symbol.for("a")]: 2},
			{get a() { return 1 }}, {toJSON: () => 1}, {toJSON: 1},
				Object.defineProperty({}, "toJSON", {value: () => 2}),
			Object.defineProperty({}, "a", {value: 1}), Object.assign([1], {toJSON: () => 3}),
				Object.create({toJSON: () => 4}),
			Object.create(null), Object.freeze({a: [1]}), Object.freeze([1]), new Date(0),
				new String("a"), new Proxy({a: 1}, {}),
			new (class { #a = 1; b = 2 }), JSON.rawJSON("1"), Math, (function () { return arguments })(1),
		]) checkValue(value), checkValue([value]), checkValue({value});
		Array.prototype.toJSON = () => 5; checkValue({a: []});
		delete Array.prototype.toJSON; Object.setPrototypeOf(Array.prototype, null);
		Object.prototype.toJSON = () => 6; checkValue({});`))
}

// BenchmarkWrite compares the host's writing of a large result with the engine's own JSON.stringify.
func BenchmarkWrite(b *testing.B) {
	for name, code := range map[string]string{"host": "input", "JSON.stringify": "JSON.stringify(input)"} {
		b.Run(name, func(b *testing.B) {
			job := newJob(code)
			job.Setup = jsontree.MustParse(generateOrders(7000))
			for b.Loop() {
				if !strings.HasPrefix(requireResult(b, job), `{"items":[{"id":0`) {
					b.Fatal("wrong result")
				}
			}
		})
	}
}
