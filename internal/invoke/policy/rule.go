package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/config"
)

type rule struct {
	citation apierror.Rule
	effect   Effect
	// globs is empty, and when is nil, for a rule that does not narrow itself that way.
	globs []glob
	when  *condition
	// shared marks a rule from "defaults".
	shared bool
}

func newRule(declared config.Rule) (rule, error) {
	effect, err := parseEffect(declared.Effect)
	if err != nil {
		return rule{}, err
	}
	reason := "The policy blocks this call"
	if effect == Approve {
		reason = "The policy requires approval for this call"
	}
	r := rule{effect: effect, shared: declared.Shared,
		citation: apierror.Rule{Rule: declared.Name, Reason: cmp.Or(declared.Reason, reason)}}
	if declared.Operations != nil && len(declared.Operations) == 0 {
		return rule{}, fmt.Errorf("operations is empty; name some, or leave it out to mean all")
	}
	for _, text := range declared.Operations {
		g, err := newGlob(text)
		if err != nil {
			return rule{}, err
		}
		r.globs = append(r.globs, g)
	}
	if declared.When != "" {
		if r.when, err = compileCondition(declared.When); err != nil {
			return rule{}, fmt.Errorf("when: %w", err)
		}
	}
	return r, nil
}

func (r *rule) appliesTo(f *variables) (bool, error) {
	matchesOperation := func(g glob) bool { return f.operationUnknown || g.matchesName(f.operation) }
	if len(r.globs) > 0 && !slices.ContainsFunc(r.globs, matchesOperation) {
		return false, nil
	}
	if r.when == nil {
		return true, nil
	}
	return r.when.evaluateCondition(f)
}

// glob is a path.Match pattern in which no character is a separator.
type glob struct{ text, pattern string }

func newGlob(text string) (glob, error) {
	g := glob{text, replaceSlashes(text)}
	if _, err := path.Match(g.pattern, ""); err != nil {
		return glob{}, fmt.Errorf("operations: %q is not a valid glob; use * for any run of characters", text)
	}
	return g, nil
}

func (g glob) matchesName(name string) bool {
	matched, _ := path.Match(g.pattern, replaceSlashes(name)) // newGlob checked the pattern
	return matched
}

// replaceSlashes lets * cross the slashes that an MCP tool's name may hold.
func replaceSlashes(name string) string { return strings.ReplaceAll(name, "/", "\x00") }
