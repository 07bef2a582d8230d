package service

import (
	"context"
	"testing"

	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/invoke/policy"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

// catalogUpstream implements only GetCatalog.
type catalogUpstream struct {
	upstream.Upstream
	operations []*catalog.Operation
}

func (u catalogUpstream) GetCatalog(context.Context) (*catalog.Service, error) {
	return &catalog.Service{Operations: u.operations}, nil
}

// anyMethodKind implements only GetFixedMethod.
type anyMethodKind struct{ upstream.Kind }

func (anyMethodKind) GetFixedMethod() string { return "" }

func TestVisibilityIsNotSharedBetweenCallers(t *testing.T) {
	rule := config.Rule{Effect: "allow", When: "!write && caller.id == 'staff'"}
	shared := &Service{
		Config: config.NewService("shop"),
		Kind:   anyMethodKind{},
		Policy: testenv.MustValue(policy.CompilePolicy(config.Policy{Default: "block", Rules: []config.Rule{rule}})),
		Upstream: catalogUpstream{operations: []*catalog.Operation{
			{Name: "create", Method: "POST", Write: true}, {Name: "list", Method: "GET"},
		}},
	}
	// The first call sets lastVisibleIndex, which the others read.
	for _, callerID := range []string{"staff", "guest", "staff"} {
		access := Access{Service: shared, Caller: &auth.Principal{ID: callerID}}
		if expected, actual := callerID == "guest", access.IsServiceHidden(t.Context()); actual != expected {
			t.Errorf("IsServiceHidden for %s: expected %t, actual %t", callerID, expected, actual)
		}
	}
}
