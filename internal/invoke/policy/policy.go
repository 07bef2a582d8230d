// Package policy decides whether a request is sent, needs approval, or is blocked.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/textutil"
	"harbor/internal/upstream"
)

// maxErrorBytes bounds an evaluation error, which may quote a whole argument.
const maxErrorBytes = 300

// Effect is what happens to a request. Of two effects, the lesser wins.
type Effect uint8

// The effects.
const (
	Block Effect = iota
	Approve
	Allow
)

var effectNames = []string{"block", "approve", "allow"}

func (e Effect) String() string { return effectNames[e] }

func parseEffect(name string) (Effect, error) {
	i := slices.Index(effectNames, name)
	if i < 0 {
		return Block, fmt.Errorf("%q is not an effect; use allow, approve or block", name)
	}
	return Effect(i), nil
}

// Decision is the outcome of evaluating one request. The zero value blocks.
type Decision struct {
	Effect Effect
	// Rules are all that blocked the request, or all that ask for approval.
	Rules []apierror.Rule
}

const declaredValuesRule = "declared-values"

// IsAboutValues reports whether the request was blocked because its values do not match the spec.
func (d *Decision) IsAboutValues() bool {
	return d.Effect == Block && len(d.Rules) == 1 && d.Rules[0].Rule == declaredValuesRule
}

// Policy is one service's rules. It never changes, and a nil *Policy allows everything.
type Policy struct {
	defaultEffect Effect
	rules         []rule

	hasConditions, namesOperations, canHideOperations, canRequireApproval bool
}

// CompilePolicy compiles c. It returns nil if c has nothing to enforce.
func CompilePolicy(c config.Policy) (*Policy, error) {
	defaultEffect, err := parseEffect(cmp.Or(c.Default, "allow"))
	if err != nil {
		return nil, fmt.Errorf("policy.default: %w", err)
	}
	if defaultEffect == Allow && len(c.Rules) == 0 {
		return nil, nil
	}
	p := &Policy{
		defaultEffect:      defaultEffect,
		canHideOperations:  defaultEffect == Block,
		canRequireApproval: defaultEffect == Approve,
	}
	for i, declared := range c.Rules {
		declared.Name = cmp.Or(declared.Name, fmt.Sprintf("rules[%d]", i))
		r, err := newRule(declared)
		if err != nil {
			return nil, fmt.Errorf("policy rule %q: %w", declared.Name, err)
		}
		p.rules = append(p.rules, r)
		p.hasConditions = p.hasConditions || r.when != nil
		p.namesOperations = p.namesOperations || len(r.globs) > 0
		p.canRequireApproval = p.canRequireApproval || r.effect == Approve
		// A rule that reads a claim blocks the callers who lack it, whatever its effect.
		p.canHideOperations = p.canHideOperations || r.effect == Block || strings.Contains(declared.When, "caller")
	}
	return p, nil
}

// EvaluateRequest evaluates every rule that matches req.
func (p *Policy) EvaluateRequest(req *upstream.Request, caller *auth.Principal) Decision {
	if p == nil {
		return Decision{Effect: Allow}
	}
	if req.Operation == nil && p.namesOperations {
		return newBlockDecision("undocumented",
			"The policy's rules name operations, and this request matches none in the spec")
	}
	f := &variables{method: req.Method, write: req.Write, destructive: req.Destructive, caller: caller, request: req}
	if req.Operation != nil {
		f.operation = req.Operation.Name
		if !req.Operation.HasRoute() {
			f.method = catalog.CallMethod // as in IsOperationHidden, although GraphQL is sent by POST
		}
	}
	if p.hasConditions {
		var err error
		if f.values, err = req.Values(); err != nil {
			return newBlockDecision(declaredValuesRule,
				"The policy evaluates only what the spec declares, in its declared types: "+err.Error())
		}
	}

	decision, matched := Decision{Effect: Allow}, false
	for i := range p.rules {
		r := &p.rules[i]
		applies, err := r.appliesTo(f)
		if err != nil {
			reason := "The rule could not be evaluated: " + textutil.TruncateText(err.Error(), maxErrorBytes)
			decision.addRule(Block, apierror.Rule{Rule: r.citation.Rule, Reason: reason})
		} else if applies {
			decision.addRule(r.effect, r.citation)
		}
		matched = matched || applies || err != nil
	}
	if !matched {
		decision.addRule(p.defaultEffect, apierror.Rule{Rule: "default", Reason: "No rule allows this call"})
	}
	return decision
}

func (d *Decision) addRule(effect Effect, citation apierror.Rule) {
	if effect < d.Effect {
		*d = Decision{Effect: effect}
	}
	if effect == d.Effect && effect != Allow {
		d.Rules = append(d.Rules, citation)
	}
}

func newBlockDecision(rule, reason string) Decision {
	return Decision{Effect: Block, Rules: []apierror.Rule{{Rule: rule, Reason: reason}}}
}

// CanHideOperations reports whether IsOperationHidden can ever be true.
func (p *Policy) CanHideOperations() bool { return p != nil && p.canHideOperations }

// CanRequireApproval reports whether EvaluateRequest can ever return Approve.
func (p *Policy) CanRequireApproval() bool { return p != nil && p.canRequireApproval }

// ListUnmatchedGlobs returns a message for each glob that matches none of ops. It
// skips rules from "defaults", which need not fit every service.
func (p *Policy) ListUnmatchedGlobs(ops []*catalog.Operation) []string {
	if p == nil {
		return nil
	}
	names := func(yield func(string) bool) {
		for _, op := range ops {
			if !yield(op.Name) {
				return
			}
		}
	}
	var messages []string
	for _, r := range p.rules {
		for _, g := range r.globs {
			isMatch := func(op *catalog.Operation) bool { return g.matchesName(op.Name) }
			if !r.shared && !slices.ContainsFunc(ops, isMatch) {
				hint := apierror.FormatSuggestion(strings.ReplaceAll(g.text, "*", ""), names)
				messages = append(messages, strings.TrimSpace(
					fmt.Sprintf("policy rule %q: %q matches no operation. %s", r.citation.Rule, g.text, hint)))
			}
		}
	}
	return messages
}
