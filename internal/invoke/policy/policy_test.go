package policy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/invoke/policy"
	"harbor/internal/upstream"
)

type object = map[string]any

var (
	refund = &catalog.Operation{Name: "charges.PostRefund", Method: "POST", Write: true}
	remove = &catalog.Operation{Name: "customers.remove", Method: "DELETE", Write: true, Destructive: true}
	list   = &catalog.Operation{Name: "customers.list", Method: "GET"}
	tool   = &catalog.Operation{Name: "files/write-file", Write: true}

	reader = &auth.Principal{ID: "reader", Scopes: []string{"read"}}
	admin  = &auth.Principal{ID: "admin", Scopes: []string{"read", "admin"},
		Claims: object{"team": "ops", "level": 3.0}}
)

func compilePolicy(t testing.TB, defaultEffect string, rules ...config.Rule) *policy.Policy {
	t.Helper()
	p, err := policy.CompilePolicy(config.Policy{Default: defaultEffect, Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func newRule(name, effect, when string, operations ...string) config.Rule {
	return config.Rule{Name: name, Effect: effect, When: when, Operations: operations}
}

func newRequest(op *catalog.Operation, args object) *upstream.Request {
	return &upstream.Request{
		Operation: op, Method: op.Method, Path: "/items/42", Write: op.Write, Destructive: op.Destructive,
		Values: func() (upstream.Values, error) { return upstream.Values{Args: args, Params: args, Body: args}, nil },
	}
}

// formatDecision writes a decision as its effect, then its rules' names.
func formatDecision(v policy.Decision) string {
	words := []string{v.Effect.String()}
	for _, r := range v.Rules {
		words = append(words, r.Rule)
	}
	return strings.Join(words, " ")
}

func TestNothingToEnforce(t *testing.T) {
	p := compilePolicy(t, "")
	if p != nil || p.EvaluateRequest(newRequest(remove, nil), reader).Effect != policy.Allow ||
		p.IsOperationHidden(remove, reader) || p.CanRequireApproval() || p.ListUnmatchedGlobs(nil) != nil {
		t.Error("an empty policy should be nil, and allow everything")
	}
	if (policy.Decision{}).Effect != policy.Block {
		t.Error("the zero decision should block")
	}
}

func TestPrecedence(t *testing.T) {
	allow, ask, block := newRule("a", "allow", ""), newRule("q", "approve", ""), newRule("b", "block", "")
	for _, c := range []struct {
		fallback string
		rules    []config.Rule
		expected string
	}{
		{"block", nil, "block default"},
		{"approve", nil, "approve default"},
		{"block", []config.Rule{allow}, "allow"},
		{"block", []config.Rule{newRule("a", "allow", "!write")}, "block default"},
		{"block", []config.Rule{ask, allow}, "approve q"},
		{"allow", []config.Rule{allow, ask, newRule("r", "approve", "write")}, "approve q r"},
		{"allow", []config.Rule{block, ask, newRule("c", "block", "write"), allow}, "block b c"},
		{"allow", []config.Rule{allow, newRule("broken", "allow", "args.absent > 1"), block}, "block broken b"},
		{"allow", []config.Rule{newRule("number", "allow", "args.amount")}, "block number"},
		{"allow", []config.Rule{newRule("elsewhere", "block", "args.absent > 1", "customers.*")}, "allow"},
	} {
		if actual := formatDecision(compilePolicy(t, c.fallback,
			c.rules...).EvaluateRequest(newRequest(refund, object{"amount": int64(5)}), reader)); actual != c.expected {
			t.Errorf("default %s with %v: actual %q, expected %q", c.fallback, c.rules, actual, c.expected)
		}
	}
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		glob     string
		op       *catalog.Operation
		expected bool
	}{
		{"*", refund, true}, {"ch*Refund", refund, true}, {"*.Post*Refund*", refund, true},
		{"charges.PostRefund", refund, true},
		{"charges", refund, false}, {"PostRefund", refund, false}, {"charges.postrefund", refund, false},
		{"*write*", tool, true}, {"files/*", tool, true},
	} {
		decision := compilePolicy(t, "allow", newRule("r", "block", "", c.glob)).EvaluateRequest(newRequest(c.op, nil),
			reader)
		if actual := decision.Effect == policy.Block; actual != c.expected {
			t.Errorf("%q on %q: matched = %v", c.glob, c.op.Name, actual)
		}
	}
}

func TestConditions(t *testing.T) {
	args := object{"int": int64(42), "uint": uint64(42), "double": 42.0, "huge": int64(1<<53 + 1),
		"tags": []any{"a", "b"}, "env": "Prod", "none": nil}
	conditions := []string{
		`operation == "charges.PostRefund" && method == "POST" && path == "/items/42" && write && !destructive`,
		`params.int == 42 && body.int == 42`,
		`caller.id == "admin" && "admin" in caller.scopes && caller.claims.team == "ops" && caller.claims.level == 3`,
		`args.huge == 9007199254740993 && args.huge != 9007199254740992`,
		`!has(args.absent) && args.?absent.orValue(1) == 1 && args.none == null`,
		`args.tags.exists(tag, tag == "b") && args.env.lowerAscii() == "prod" && path.matches("^/items/[0-9]+$")`,
	}
	for _, name := range []string{"int", "uint", "double"} {
		for _, test := range []string{"== 42", "== 42u", "== 42.0", "> 41.5", "< 43u", ">= 42", "!= 43", "in [1, 42]",
			"in [1.5, 42.0]", `in [42, "x"]`} {
			conditions = append(conditions, "args."+name+" "+test)
		}
	}
	for _, when := range conditions {
		for when, expected := range map[string]policy.Effect{when: policy.Approve, "!(" + when + ")": policy.Allow} {
			if actual := compilePolicy(t, "allow", newRule("r", "approve", when)).EvaluateRequest(
				newRequest(refund, args), admin); actual.Effect != expected {
				t.Errorf("%s: actual %v, expected %v", when, actual, expected)
			}
		}
	}
}

func TestInvalidRulesFailTheLoad(t *testing.T) {
	for expected, r := range map[string]config.Rule{
		"Syntax error":         newRule("mine", "block", "args.x >"),
		"undeclared reference": newRule("mine", "block", "arg.x > 1"),
		"true or false":        newRule("mine", "block", "method"),
		"matches":              newRule("mine", "block", `path.matches("(")`),
		"not an effect":        newRule("mine", "", ""),
		"not a valid glob":     newRule("mine", "block", "", "a["),
		"operations is empty":  {Name: "mine", Effect: "allow", Operations: []string{}},
	} {
		_, err := policy.CompilePolicy(config.Policy{Rules: []config.Rule{r}})
		if err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), `"mine"`) {
			t.Errorf("%+v: actual %v, expected the rule's name and %q", r, err, expected)
		}
	}
}

func TestUndeclaredValuesAreBlockedOnlyWithConditions(t *testing.T) {
	req := newRequest(list, nil)
	req.Values = func() (upstream.Values, error) { return upstream.Values{}, errors.New("env must be a string") }
	if actual := compilePolicy(t, "allow", newRule("r", "block", "", "charges.*")).EvaluateRequest(req,
		reader); actual.Effect != policy.Allow {
		t.Errorf("without a condition: %v", actual)
	}
	actual := compilePolicy(t, "allow", newRule("r", "block", "args.env == 'prod'")).EvaluateRequest(req, reader)
	if actual.Effect != policy.Block || !strings.Contains(actual.Rules[0].Reason, "env must be a string") {
		t.Errorf("with a condition: %v", actual)
	}
}

func TestUndocumentedCalls(t *testing.T) {
	req := newRequest(remove, nil)
	req.Operation = nil
	if actual := formatDecision(compilePolicy(t, "allow", newRule("r", "approve", "destructive")).EvaluateRequest(req,
		reader)); actual != "approve r" {
		t.Errorf("with no operation named: %s", actual)
	}
	if actual := formatDecision(compilePolicy(t, "allow", newRule("r", "approve", "", "charges.*")).EvaluateRequest(req,
		reader)); actual != "block undocumented" {
		t.Errorf("with an operation named: %s", actual)
	}
}

func TestCostIsBounded(t *testing.T) {
	items := slices.Repeat([]any{int64(1)}, 20_000)
	req := newRequest(refund, object{"items": items})
	if actual := compilePolicy(t, "block", newRule("r", "allow", "args.items.all(a, a == 1)")).EvaluateRequest(req,
		reader); actual.Effect != policy.Allow {
		t.Errorf("one pass over the list: %v", actual)
	}
	actual := compilePolicy(t, "block",
		newRule("r", "allow", "args.items.all(a, args.items.all(b, a == b))")).EvaluateRequest(req, reader)
	if actual.Effect != policy.Block || !strings.Contains(actual.Rules[0].Reason, "cost limit") {
		t.Errorf("every pair of the list: %v", actual)
	}
}

func TestHidden(t *testing.T) {
	for _, c := range []struct {
		fallback string
		rule     config.Rule
		caller   *auth.Principal
		expected []*catalog.Operation
	}{
		{"allow", newRule("r", "block", "", "customers.*"), reader, []*catalog.Operation{remove, list}},
		{"allow", newRule("r", "block", "destructive"), reader, []*catalog.Operation{remove}},
		{"allow", newRule("r", "block", "write && !('admin' in caller.scopes)"), reader,
			[]*catalog.Operation{refund, remove}},
		{"allow", newRule("r", "block", "write && !('admin' in caller.scopes)"), admin, nil},
		{"allow", newRule("r", "block", "args.amount > 5 || destructive"), reader, []*catalog.Operation{remove}},
		{"allow", newRule("r", "block", "!has(args.amount) || path == '/x'"), reader, nil},
		{"allow", newRule("r", "approve", "write && caller.claims.team != 'ops'"), reader,
			[]*catalog.Operation{refund, remove}},
		{"block", newRule("r", "approve", "", "charges.*"), reader, []*catalog.Operation{remove, list}},
		{"block", newRule("r", "allow", "args.amount < 5 && !destructive"), reader, []*catalog.Operation{remove}},
	} {
		p := compilePolicy(t, c.fallback, c.rule)
		for _, op := range []*catalog.Operation{refund, remove, list} {
			if actual := p.IsOperationHidden(op, c.caller); actual != slices.Contains(c.expected, op) {
				t.Errorf("default %s, %+v, caller %s: %s hidden = %v", c.fallback, c.rule, c.caller.ID, op.Name, actual)
			}
		}
	}
	if p := compilePolicy(t, "allow", newRule("r", "approve", "destructive")); p.CanHideOperations() ||
		!p.CanRequireApproval() {
		t.Error("a policy that only asks should pause, and hide nothing")
	}
}

func TestHiddenOperationsAreAlwaysBlocked(t *testing.T) {
	effect := rapid.SampledFrom([]string{"allow", "approve", "block"})
	term := rapid.SampledFrom([]string{
		"write", "!destructive", "'admin' in caller.scopes", "caller.claims.team == 'ops'", "args.n > 1",
		"!has(args.n)",
		"args.?n.orValue(0) == 0", "!body.?n.hasValue()", "params.all(k, k != 'n')", "path == '/items/42'",
	})
	rapid.Check(t, func(rt *rapid.T) {
		var rules []config.Rule
		for range rapid.IntRange(1, 3).Draw(rt, "rules") {
			when := term.Draw(rt, "left") + rapid.SampledFrom([]string{" && ", " || "}).Draw(rt, "join") +
				term.Draw(rt, "right")
			rules = append(rules, newRule("r", effect.Draw(rt, "effect"), when))
		}
		p := compilePolicy(t, effect.Draw(rt, "default"), rules...)
		for _, op := range []*catalog.Operation{refund, remove, list} {
			for _, caller := range []*auth.Principal{reader, admin} {
				for _, args := range []object{{}, {"n": int64(0)}, {"n": int64(2)}} {
					if v := p.EvaluateRequest(newRequest(op, args), caller); p.IsOperationHidden(op, caller) &&
						v.Effect != policy.Block {
						rt.Fatalf("%s is hidden from %s, yet with %v gets %v", op.Name, caller.ID, args, v)
					}
				}
			}
		}
	})
}

func TestUnmatched(t *testing.T) {
	shared := newRule("shared", "block", "", "absent*")
	shared.Shared = true
	actual := compilePolicy(t, "allow", newRule("r", "block", "", "customers.*", "customer.remove"),
		shared).ListUnmatchedGlobs([]*catalog.Operation{refund, remove})
	if len(actual) != 1 || !strings.Contains(actual[0], `"customer.remove"`) ||
		!strings.Contains(actual[0], "Did you mean customers.remove?") {
		t.Errorf("actual %q", actual)
	}
}

// BenchmarkTwentyRules is the worst case: every glob matches, so every condition is evaluated.
func BenchmarkTwentyRules(b *testing.B) {
	conditions := []string{
		"!has(args.amount) || args.amount >= %d000",
		"write && args.currency == 'c%d'",
		"'scope%d' in caller.scopes",
		"path.startsWith('/admin/%d') || destructive",
		"args.tags.exists(tag, tag == 't%d')",
	}
	var rules []config.Rule
	for i := range 20 {
		rules = append(rules, newRule("r", "approve", fmt.Sprintf(conditions[i%len(conditions)], i+1), "*Post*Refund*"))
	}
	p := compilePolicy(b, "allow", rules...)
	req := newRequest(refund, object{"amount": int64(500), "currency": "usd", "tags": []any{"a", "b"}})
	b.ReportAllocs()
	for b.Loop() {
		if v := p.EvaluateRequest(req, admin); v.Effect != policy.Allow {
			b.Fatal(v)
		}
	}
}
