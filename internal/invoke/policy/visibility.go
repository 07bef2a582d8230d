package policy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"harbor/internal/auth"
	"harbor/internal/catalog"
)

// IsOperationHidden reports whether caller is blocked from op whatever the arguments.
func (p *Policy) IsOperationHidden(op *catalog.Operation, caller *auth.Principal) bool {
	return p.CanHideOperations() && p.blocksAllRequests(&variables{
		operation: op.Name, method: cmp.Or(op.Method, catalog.CallMethod),
		write: op.Write, destructive: op.Destructive, caller: caller,
	})
}

// BlocksAllOperations reports whether caller is blocked from every operation that a service could
// have, whatever its name. An empty method stands for any method.
func (p *Policy) BlocksAllOperations(method string, caller *auth.Principal) bool {
	if !p.CanHideOperations() {
		return false
	}
	f := &variables{operationUnknown: true, method: method, caller: caller}
	for _, kind := range [][2]bool{{false, false}, {true, false}, {true, true}} {
		if f.write, f.destructive = kind[0], kind[1]; !p.blocksAllRequests(f) {
			return false
		}
	}
	return true
}

var undocumentedMethods = []string{"GET", "HEAD", "OPTIONS", "QUERY", "POST", "PUT", "PATCH", "DELETE"}

// BlocksUndocumented reports whether caller is blocked from every request that matches no operation.
func (p *Policy) BlocksUndocumented(caller *auth.Principal) bool {
	if p == nil {
		return false
	}
	return p.namesOperations || !slices.ContainsFunc(undocumentedMethods, func(method string) bool {
		return !p.blocksAllRequests(&variables{
			method: method, write: !catalog.IsRead(method), destructive: method == http.MethodDelete, caller: caller,
		})
	})
}

// blocksAllRequests reports whether the decision is Block for any value of the variables that f lacks.
func (p *Policy) blocksAllRequests(f *variables) bool {
	mayPass := p.defaultEffect != Block
	for i := range p.rules {
		r := &p.rules[i]
		f.readUnknownVariable = false
		applies, err := r.appliesTo(f)
		undecided := err != nil && f.readUnknownVariable
		blocks := err != nil && !undecided || applies && r.effect == Block
		if blocks && (!f.operationUnknown || r.matchesAllOperations()) {
			return true
		}
		mayPass = mayPass || (applies || undecided) && r.effect != Block
	}
	return !mayPass
}

func (r *rule) matchesAllOperations() bool {
	return len(r.globs) == 0 || slices.ContainsFunc(r.globs, func(g glob) bool {
		return g.text != "" && strings.Trim(g.text, "*") == ""
	})
}
