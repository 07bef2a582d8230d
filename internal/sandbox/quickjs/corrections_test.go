package quickjs_test

import "testing"

// The expected values are those of Node.js 26 in UTC.
func TestCorrectedBuiltInsMatchNode(t *testing.T) {
	checkResults(t, [][2]string{
		{"[-(2n ** 63n) < -5.4e13, -(2n ** 40n) < -1e30, 2n ** 63n < 5.4e13]", "[true,false,false]"},
		{"const d = new Date(0); d.setDate(NaN); String(d)", "Invalid Date"},
		{"const d = new Date(0); d.setUTCHours(Infinity, 1); String(d)", "Invalid Date"},
		{"const d = new Date(0); d.setUTCHours(1, 2); d.getTime()", "3720000"},
		{"String(new Date(0))", "Thu Jan 01 1970 00:00:00 GMT+0000 (Coordinated Universal Time)"},
		{`JSON.parse('{"a":1,"a":2.0}', (key, value, context) => context.source ?? value)`, `{"a":"2.0"}`},
		{"const a = [1]; for (let i = 100; i < 400; i++) a[i] = i; a.length = 9e3; a.length = 101; Object.keys(a)",
			`["0","100"]`},
		{`RegExp.escape("é😀\\xe9\u00a0\ud83d")`, `é😀\\xe9\xa0\ud83d`},
	})
}
