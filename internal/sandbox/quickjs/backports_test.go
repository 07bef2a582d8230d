package quickjs_test

import (
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/sandbox/pool"
)

// backportHelpers are available to the scripts of this file. collectGarbage allocates past the collector's
// threshold, and then overwrites the blocks that the collector freed.
const backportHelpers = `
	const getErrorName = (action) => { try { action(); return "no error" } catch (error) { return error.name } };
	const collectGarbage = () => {
		const retained = [new ArrayBuffer(24 << 20)];
		for (let i = 0; i < 2000; i++) retained.push({ filler: [i] });
		return retained;
	};
	const createRope = (text) => text.slice(0, -600) + text.slice(-600);
	const createLoggingIterator = (log, overrides) => ({
		__proto__: Iterator.prototype,
		next: () => ({ value: 1, done: false }),
		return: () => (log.push("return"), {}),
		...overrides,
	});
	const createAsyncIterable = (log, count) => ({ [Symbol.asyncIterator]: () => ({
		next: async () => ({ value: count, done: count-- <= 0 }),
		async return() { await echo("1"); log.push("closed"); return {} },
	}) });
`

type scriptCase struct{ name, script, expected string }

func runScriptCases(t *testing.T, cases []scriptCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if actual := requireResult(t, newJob(backportHelpers+c.script)); actual != c.expected {
				t.Errorf("%s\nactual   %s\nexpected %s", c.script, actual, c.expected)
			}
		})
	}
}

// Each case is named after the quickjs-ng commit whose fix it needs.
func TestBackportedMemoryFixes(t *testing.T) {
	runScriptCases(t, []scriptCase{
		{"d98ff10", `const a = [1, 2]; a.length = 5; a.push("x"); return a`, `[1,2,null,null,null,"x"]`},
		{"d98ff10 holes", `const a = Array(3); a.push(1, 2); return Object.keys(a)`, `["3","4"]`},
		{"d0c2272", `
			const stack = new DisposableStack();
			let buffers;
			stack.defer(() => {
				// These reuse the blocks of the freed resources, as objects with invalid list pointers.
				buffers = Array.from({ length: 500 }, () => new Int32Array(12).fill(-16).fill(1, 0, 1));
				collectGarbage();
			});
			for (let i = 0; i < 100; i++) stack.use({ [Symbol.dispose]() {} });
			stack.dispose();
			return buffers.every((buffer) => buffer[0] === 1 && buffer[2] === -16)`, `true`},
		{"7955cfd async function", `
			let read;
			(async () => { const local = Promise.withResolvers(); read = () => local; await local.promise })();
			const retained = collectGarbage();
			return Object.keys(read()).sort()`, `["promise","reject","resolve"]`},
		{"7955cfd generator", `
			let read;
			function* generate() { const local = { owner: yield }; read = () => local; yield; yield 7 }
			(() => { const generator = generate(); generator.next(); generator.next(generator) })();
			const retained = collectGarbage();
			return read().owner.next().value`, `7`},
		{"7955cfd async generator", `
			let read;
			async function* generate() { const local = { owner: yield }; read = () => local; yield; yield 7 }
			await (async () => { const generator = generate();
				await generator.next(); await generator.next(generator) })();
			const retained = collectGarbage();
			return (await read().owner.next()).value`, `7`},
		{"05b2db9", `
			const { then } = Promise.prototype, handlers = [], stack = new AsyncDisposableStack();
			stack.defer(() => {});
			stack.defer(() => {});
			Promise.prototype.then = function (_, onRejected) {
				if (onRejected) handlers.push(onRejected); return this };
			stack.disposeAsync();
			handlers[0]("first");
			Promise.prototype.then = then;
			try { Reflect.apply(handlers[1], null, []) } catch (error) {
				return [handlers.map((handler) => handler.length), typeof error.error, error.suppressed];
			}`, `[[1,1],"undefined","first"]`},
		{"3c8f3d6 947e6b0", `
			function* generate() { for (let i = 0; i < 200; i++) yield new ArrayBuffer(1 << 20) }
			return [generate().filter(() => false).toArray().length, generate().find(() => false)]`, `[0,null]`},
	})
}

func TestOverflowingAllocationStopsAtMemoryLimit(t *testing.T) {
	t.Run("252209d", func(t *testing.T) {
		actual := requireFailure(t,
			`Reflect.ownKeys(new Proxy({}, { ownKeys: () => ({ length: 2 ** 29 + 1, 0: "a", 1: "b" }) }))`)
		if actual.GetKind() != apierror.HeapLimit {
			t.Errorf("actual %v, expected kind %v", actual, apierror.HeapLimit)
		}
	})
	t.Run("e93cca6", func(t *testing.T) {
		if testing.Short() || getTestOptions().Isolation == "process" {
			t.Skip("the overflow needs an array of 1 GiB")
		}
		options := getTestOptions()
		options.MaxMemoryMB = 2048
		scripts := pool.NewPool(options)
		defer scripts.Close()
		job := newJob(`new Uint8Array(2 ** 30 + 1).sort(() => { throw new Error("the comparator was called") })`)
		job.MemoryBytes = 1100 << 20
		if _, err := scripts.RunJob(t.Context(), job, &echoHost{}); err == nil ||
			!strings.Contains(err.Error(), "MiB of memory") {
			t.Errorf("actual %v, expected the memory limit", err)
		}
	})
}

func TestBackportedBuiltInFixes(t *testing.T) {
	runScriptCases(t, []scriptCase{
		{"b51e527", `return [BigInt.asUintN(64, -1n),
			BigInt.asUintN(32, -1n), BigInt.asUintN(64, 2n ** 64n - 2n)].join()`,
			`18446744073709551615,4294967295,18446744073709551614`},
		{"28e44d3", `return Object.entries(await Array.fromAsync([Promise.resolve(1), 2], (x, i) => x + i))`,
			`[["0",1],["1",3]]`},
		{"28e44d3 array-like", `return { ...await Array.fromAsync({ length: 2, 0: Promise.resolve("a"), 1: "b" }) }`,
			`{"0":"a","1":"b"}`},
		{"28e44d3 async iterable",
			`const log = []; return [{ ...await Array.fromAsync(createAsyncIterable(log, 2)) }, log]`,
			`[{"0":2,"1":1},[]]`},
		{"47302a1", `let callCount = 0; [1, 1].sort(() => (callCount++, 0)); return callCount`, `1`},
		{"6385234", `return ["get", "set"].map((key) => getErrorName(() =>
			Object.defineProperty({}, "a", { get [key]() { throw new RangeError() } })))`,
			`["RangeError","RangeError"]`},
		{"82626ea", `return getErrorName(() => Object.keys(new Proxy({}, { ownKeys: () => "ab" })))`, `TypeError`},
		{"32b6912", `
			const target = new Proxy(Object.preventExtensions({ a: 1 }), {});
			const proxy = new Proxy(target,
				{ has: () => false, getOwnPropertyDescriptor() {}, defineProperty: () => true });
			return [() => "a" in proxy, () => Object.getOwnPropertyDescriptor(proxy, "a"),
				() => Object.defineProperty(proxy, "b", {})].map(getErrorName).join()`,
			`TypeError,TypeError,TypeError`},
		{"32b6912 exception", `
			const target = new Proxy({ a: 1 }, { isExtensible() { throw new RangeError() } });
			const proxy = new Proxy(target,
				{ has: () => false, getOwnPropertyDescriptor() {}, defineProperty: () => true });
			return [() => "a" in proxy, () => Object.getOwnPropertyDescriptor(proxy, "a"),
				() => Object.defineProperty(proxy, "b", {})].map(getErrorName).join()`,
			`RangeError,RangeError,RangeError`},
		{"e16f000", `return getErrorName(() => new BigInt64Array(1).with(5, 1))`, `TypeError`},
		{"a4439a0", `
			const buffer = new ArrayBuffer(4, { maxByteLength: 4 });
			return new Uint8Array(buffer).lastIndexOf(0, { valueOf: () => (buffer.resize(2), 3) })`, `1`},
		{"2549a20", `
			const array = Uint8Array.of(1, 2, 3, 4);
			array.constructor = { [Symbol.species]: function () { return new Uint8Array(array.buffer, 1) } };
			return [...array.slice(0, 3)]`, `[1,1,1]`},
		{"83bd0ab", `
			const buffer = new ArrayBuffer(4, { maxByteLength: 4 }), array = new Uint8Array(buffer, 2);
			let actual;
			array.constructor = { [Symbol.species]: function (_, ...rest) { actual = rest; return new Uint8Array(0) } };
			array.subarray({ valueOf: () => (buffer.resize(0), 1) });
			return actual`, `[3]`},
		{"4059916", `
			let callCount = 0;
			const array = new Uint8Array(1), value = { valueOf: () => ++callCount };
			Reflect.set(array, 5, value, {});
			Reflect.set(array, 5, value);
			return callCount`, `1`},
		{"249bb27 eb52863",
			`return ["transferToImmutable", "sliceToImmutable"].filter((key) => key in ArrayBuffer.prototype)`,
			`[]`},
	})
}

func TestBackportedIteratorFixes(t *testing.T) {
	runScriptCases(t, []scriptCase{
		{"d950d55", `return [1, 2, 3].values().map((x) => x * 2).find((x) => x > 2)`, `4`},
		{"d950d55 every helper", `
			return [["map", (x) => x], ["filter", () => true], ["flatMap", (x) => [x]], ["take", 5], ["drop", 1]]
				.map(([name, argument]) => {
					const [first] = new Set([1, 2, 3]).values()[name](argument); return first })`,
			`[1,1,1,1,2]`},
		{"4afe458 completes", `
			const helper = [1, 2].values().map(() => { throw new RangeError() });
			return [getErrorName(() => helper.next()), helper.next().done]`, `["RangeError",true]`},
		{"4afe458 does not close", `
			const log = [], iterator = createLoggingIterator(log, { next() { throw new RangeError() } });
			for (const name of ["every", "some", "find", "forEach", "reduce"])
				getErrorName(() => iterator[name](() => 1));
			getErrorName(() => iterator.map(() => 1).next());
			return log`, `[]`},
		{"fced162", `return ["take", "drop"].map((name) => getErrorName(() => [].values()[name](2 ** 53))).join()`,
			`RangeError,RangeError`},
		{"161db12", `const iterator = [].values(); iterator.constructor = 1; return Object.entries(iterator)`,
			`[["constructor",1]]`},
		{"93d3f7d", `return getErrorName(() => {
			Object.preventExtensions(Object.create(Iterator.prototype))[Symbol.toStringTag] = "a" })`, `TypeError`},
		{"df41c7d", `const [first] = Iterator.concat([1, 2], [3]); return first`, `1`},
		{"5e50c0c", `return String(Iterator.concat())`, `[object Iterator Helper]`},
		{"55290e8 1736713", `
			const log = [], next = () => ({ get value() { throw new RangeError() } });
			const helper = Iterator.concat(createLoggingIterator(log, { next }));
			return [getErrorName(() => helper.next()), helper.next().done, helper.return().done, log]`,
			`["RangeError",true,true,[]]`},
		{"f2da139", `const log = []; for await (const x of createAsyncIterable(log, 2)) log.push(x);
			await echo("1"); return log`, `[2,1]`},
		{"d5a59c3 break", `const log = []; for await (const x of createAsyncIterable(log, 2)) break; return [...log]`,
			`["closed"]`},
		{"d5a59c3 labelled continue", `
			const log = [];
			outer: for (const i of [1, 2]) { log.push(i);
				for await (const x of createAsyncIterable(log, 2)) continue outer }
			return [...log]`, `[1,"closed",2,"closed"]`},
		{"d5a59c3 return", `
			const log = [];
			const readFirst = async () => {
				try { for await (const x of createAsyncIterable(log, 2)) for (const y of [x]) return y }
					finally { log.push("end") }
			};
			return [await readFirst(), ...log]`, `[2,"closed","end"]`},
		{"d5a59c3 generator cleanup", `
			async function* generate() { try { yield 1 } finally { await echo("1"); throw new RangeError() } }
			try { for await (const x of generate()) break } catch (error) { return error.name }`, `RangeError`},
		{"d5a59c3 iterator without return", `
			let sum = 0;
			for await (const x of [1, 2, 3]) { sum += x; if (x == 2) break }
			for await (const x of { [Symbol.asyncIterator]: () => ({ next: () => ({ value: 4 }) }) })
				{ sum += x; break }
			async function* generate() { for (const x of [5]) for await (const y of [x]) yield y }
			for await (const x of generate()) return sum + x`, `12`},
	})
}

func TestBackportedErrorPositions(t *testing.T) {
	const getPosition = `const getPosition = (source) => {
		try { eval(source) } catch (error) { return error.stack.match(/:(\d+:\d+)/)[1] }
	};`
	runScriptCases(t, []scriptCase{
		{"65e766e", getPosition + `return getPosition("1;\nconst b = 1 + );")`, `2:15`},
		{"3d3cf3d", `
			Error.prepareStackTrace = (_, frames) => frames.find((frame) => frame.isNative()).getLineNumber();
			return [1].map(() => new Error().stack)`, `[null]`},
		{"d90ab51", getPosition + `return getPosition("1;\nvar z = 1 && missing")`, `2:14`},
	})
}

func TestRopesBehaveAsFlatStrings(t *testing.T) {
	runScriptCases(t, []scriptCase{
		{"ee13c7f", `return RegExp.escape("a.".repeat(600) + "b".repeat(600)).length`, `2403`},
		{"35e195c", `return JSON.stringify([1], null, createRope("-".repeat(1200)))`, "[\n----------1\n]"},
		{"BigInt comparison",
			`return [createRope("9".repeat(1200)) < 10n ** 1200n, 10n ** 1200n > createRope("9".repeat(1200))]`,
			`[true,true]`},
		{"loose equality", `const text = "ab".repeat(600); return [createRope(text) == text, text != createRope(text)]`,
			`[true,false]`},
		{"Map and Set keys", `
			const texts = Array.from({ length: 50 }, (_, i) => String(i).padEnd(1200, "ab"));
			return new Set([...texts, ...texts.map(createRope)]).size`, `50`},
		// Every function of the standard library gets a rope, and then a flat string, in each argument position.
		{"standard library", `
			const receivers = [() => "1a", () => [1], () => /1/g, () => new Map(), () => new Set(), () => new Date(0),
				() => new Uint8Array(2), () => 1, () => 1n, () => ({}), () => new Error(), () => [1].values()];
			for (const name of ["Object", "Array", "String", "Number", "BigInt", "Symbol", "RegExp", "JSON", "Reflect",
				"Uint8Array", "Map", "Iterator", "Math"]) receivers.push(() => globalThis[name]);
			const globals = { Date, String, Number, BigInt, Symbol, RegExp, Error, Object, Boolean,
				parseInt, parseFloat,
				encodeURIComponent, decodeURIComponent, escape, unescape, btoa, atob, isNaN, parse: Date.parse };
			receivers.push(() => ({ ...globals }));
			const describe = (action) => {
				try { const value = action(); return String(value) + JSON.stringify(value) }
					catch (error) { return error.name }
			};
			const differences = [];
			let callCount = 0;
			for (const text of ["12".repeat(600), "é€".repeat(600)]) for (const create of receivers) {
				const keys = [...Reflect.ownKeys(Object(create())),
					...Reflect.ownKeys(Object.getPrototypeOf(create()))];
				for (const key of keys) {
					if (["random", "constructor", "Date"].includes(key)) continue;
					if (describe(() => typeof create()[key]) !== 'function"function"') continue;
					const calls = [(s) => create()[key](s), (s) => create()[key](text, s),
						(s) => create()[key]([1], null, s),
						(s) => create()[key].call(s, "2")];
					for (const call of calls) {
						callCount++;
						if (describe(() => call(createRope(text))) !== describe(() => call(text)))
							differences.push(String(key));
					}
				}
			}
			return [callCount > 2000, differences]`, `[true,[]]`},
		{"keys and operators", `
			return ["ab".repeat(600), "a€".repeat(600), "a".repeat(700) + "€".repeat(10)].flatMap((text) => [
				new Set([text]).has(createRope(text)), new Map([[createRope(text), true]]).get(text),
				{ [text]: true }[createRope(text)], [text].includes(createRope(text)), createRope(text) == text,
				createRope(text) <= text, createRope(text)[705] === text[705],
			]).every((value) => value === true)`, `true`},
	})
}

func TestRegExpUnicodeModes(t *testing.T) {
	runScriptCases(t, []scriptCase{
		{"property under v", `return "aÉ1𠮷".match(/\p{L}/gv)`, `["a","É","𠮷"]`},
		{"class under v", `return "a-&1😀".match(new RegExp("[\\p{N}\\-\\&\\u{1F600}]", "gv"))`,
			`["-","&","1","😀"]`},
		{"flags", `const r = new RegExp(/./v); return [r.flags, r.unicode, r.unicodeSets, /./u.unicode]`,
			`["v",false,true,true]`},
		{"empty matches", `return ["😀".replace(/(?:)/gv, "-"), "😀".match(/(?:)/gv).length, "😀a".split(/(?:)/v),
			[..."😀".matchAll(/(?:)/gv)].length]`, `["-😀-",2,["😀","a"],2]`},
		{"case folding",
			`return [/\p{Lu}/iu, /\p{Lu}/iv, /\P{Lu}/iu, /\P{Lu}/iv].map((r) => r.test("A") + "," + r.test("a"))`,
			`["true,true","true,true","true,true","false,false"]`},
		{"folded non-word class", `return "Task_s 1".replace(/[\W_]+/giu, "-")`, `Task-s-1`},
		{"source", `return /\p{Lu}[\&]/iv.source`, `\p{Lu}[\&]`},
		{"unknown script", `return ["\uE000", "a"].map((text) => /\p{sc=Unknown}/u.test(text))`, `[true,false]`},
	})
}

func TestUnsupportedRegExpIsSyntaxError(t *testing.T) {
	for _, literal := range []string{
		`/(?i:a)b/`, `/(?-i:a)b/i`, `/(?<a>1)|(?<a>2)/`, `/[\w--\d]/v`, `/[\w&&\d]/v`, `/[[a-c][x-z]]/v`,
		`/[\q{ab}]/v`, `/\p{RGI_Emoji}/v`, `/[\P{Lu}]/iv`,
	} {
		if actual := requireFailure(t, "return "+literal); actual.GetKind() != apierror.ScriptSyntax ||
			!strings.Contains(actual.GetMessage(), "not supported") {
			t.Errorf("literal %s: actual %v, expected a syntax error with \"not supported\"", literal, actual)
		}
		job := newJob("const [, pattern, flags] = String.raw`" + literal + "`.split('/');" +
			"try { new RegExp(pattern, flags) } catch (error) { return String(error) }")
		if actual := requireResult(t, job); !strings.HasPrefix(actual, "SyntaxError") ||
			!strings.Contains(actual, "not supported") {
			t.Errorf("new RegExp of %s: actual %q, expected a SyntaxError with \"not supported\"", literal, actual)
		}
	}
}

func TestDateStringsUseHostParser(t *testing.T) {
	runScriptCases(t, []scriptCase{
		{"zero date", `return String(new Date("0000-00-00 00:00:00"))`, `Invalid Date`},
		{"day before month", `return Date.parse("31/12/2024") + ""`, `NaN`},
		{"SQL timestamp", `return new Date("2024-03-05 10:20:30.123456+02").toISOString()`, `2024-03-05T08:20:30.123Z`},
		{"coercion", `return [Date.parse({ toString: () => "1970-01-02" }), getErrorName(() => Date.parse(Symbol()))]`,
			`[86400000,"TypeError"]`},
	})
}
