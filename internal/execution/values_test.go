package execution_test

import (
	"strings"
	"testing"

	"harbor/internal/jsontree"
)

func TestUnencodableArgumentsSendNothing(t *testing.T) {
	g := newGateway(t, map[string]string{"shop": ""})
	for call, expected := range map[string]string{
		`harbor.shop.read({kind: "a", limit: Number("30 days")})`:                    "args.limit (NaN)",
		`harbor.shop.note({items: [{due: new Date("soon")}]})`:                       "items[0].due is an invalid Date",
		`harbor.shop.note({callback: harbor.shop.read})`:                             "args.callback is a function",
		`harbor.shop.note({}, {dryRun: () => true})`:                                 "options.dryRun is a function",
		`harbor.shop.read({kind: "😀".slice(0, 1)})`:                                  "kind has a lone surrogate",
		`api.request({method: "GET", path: "/data/a", params: {limit: NaN}})`:        "args.params.limit (NaN)",
		`api.request({method: "GET", path: "/data/a", params: {limit: "\ud800"}})`:   "params has a lone surrogate",
		`api.request({method: "POST", path: "/notes", body: "\ud800"})`:              "body has a lone surrogate",
		`api.request({method: "POST", path: "/notes", body: {ids: [1, undefined]}})`: "args.body.ids[1] is undefined",
	} {
		actual := g.ExecuteScript("shop", "try { return await "+call+" } catch (error) { return error }").Text
		if !strings.Contains(actual, expected) || !strings.Contains(actual, "INVALID_ARGUMENTS") {
			t.Errorf("%s\nactual   %s\nexpected %s", call, actual, expected)
		}
	}
	if count := g.requests.Load(); count != 0 {
		t.Errorf("%d requests were sent", count)
	}
}

func TestPolicySeesNumberAsItIsSentInPath(t *testing.T) {
	const rule = `{"name":"protected","when":"args.kind == '42'","operations":["read"],"effect":"block"}`
	g := newGateway(t, map[string]string{"shop": rule})
	actual := g.ExecuteScript("shop", `return await harbor.shop.read(JSON.parse('{"kind":42.0}'))`).Text
	if !strings.Contains(actual, "protected") || g.requests.Load() != 0 {
		t.Errorf("actual %s, expected the rule to block /data/42", actual)
	}
}

func TestNumbersReachTheUpstreamExactly(t *testing.T) {
	const rule = `{"name":"large","when":"args.amount > 1e12","operations":["note"],"effect":"block"}`
	g := newGateway(t, map[string]string{"shop": rule})
	const record = `{"amount":1234567890.123456789,"huge":1e400,"limit":5.0,` +
		`"ratio":1.2345678901234567890123e-7,"text":"\ud800"}`
	parse := "const record = JSON.parse(" + jsontree.MustEncode(record) + ");"
	result := g.ExecuteScript("shop", parse+"return await harbor.shop.note({...record})")
	if actual := g.lastBody.Load(); actual == nil || *actual != record {
		t.Errorf("the upstream did not receive the record: %s", result.Text)
	}
	for arguments, expected := range map[string]string{
		"{kind: record.ratio, limit: record.limit}":   "/data/0.00000012345678901234567890123?limit=5\"",
		"{kind: JSON.parse('{\"kind\":42.0}').kind}":  "/data/42\"",
		"JSON.parse('{\"kind\":10.50,\"limit\":-0}')": "/data/10.5?limit=0\"",
		"{kind: JSON.rawJSON('1e400')}":               "/data/1e400\"",
	} {
		actual := g.ExecuteScript("shop", parse+"return await harbor.shop.read("+arguments+", {dryRun: true})").Text
		if !strings.Contains(actual, expected) {
			t.Errorf("actual %s, expected %s", actual, expected)
		}
	}
}
