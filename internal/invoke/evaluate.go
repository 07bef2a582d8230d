package invoke

import (
	"context"
	"errors"
	"slices"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/invoke/policy"
	"harbor/internal/service"
	"harbor/internal/upstream"
)

// ambiguousRouter is an upstream in which several operations may share a method and URL.
type ambiguousRouter interface {
	// ListAmbiguousRequests returns request as each other operation that the server may route it to.
	ListAmbiguousRequests(request *upstream.Request) []*upstream.Request
}

// evaluatePolicy returns the strictest decision on any operation that request may reach, so that a rule
// on one operation cannot be bypassed by sending its request as another's.
func evaluatePolicy(access service.Access, request *upstream.Request) policy.Decision {
	decision := access.Policy.EvaluateRequest(request, access.Caller)
	if decision.IsAboutValues() && request.Operation != nil && access.IsOperationHidden(request.Operation) {
		decision.Rules = getRulesThatHide(access, request.Operation) // The reason would name its parameters.
	}
	router, ok := access.Upstream.(ambiguousRouter)
	if !ok || access.Policy == nil {
		return decision
	}
	for _, candidate := range router.ListAmbiguousRequests(request) {
		switch other := access.Policy.EvaluateRequest(candidate, access.Caller); {
		case other.Effect < decision.Effect:
			decision = other
		case other.Effect == decision.Effect:
			for _, rule := range other.Rules {
				if !slices.Contains(decision.Rules, rule) {
					decision.Rules = append(decision.Rules, rule)
				}
			}
		}
	}
	return decision
}

// getRulesThatHide returns the rules that block a hidden operation.
func getRulesThatHide(access service.Access, operation *catalog.Operation) []apierror.Rule {
	withoutArguments := &upstream.Request{
		Operation: operation, Method: operation.Method, Path: operation.Path,
		Write: operation.Write, Destructive: operation.Destructive,
		Values: func() (upstream.Values, error) { return upstream.Values{}, nil },
	}
	return access.Policy.EvaluateRequest(withoutArguments, access.Caller).Rules
}

func newBlockedError(rules []apierror.Rule) *apierror.Error {
	return apierror.New(apierror.PermissionDenied, "blocked by policy (%s)", apierror.FormatRules(rules)).
		WithHint("Nothing was sent. Do not retry or work around it; tell the user why.").
		WithRules(rules)
}

// ErrReplayDenied is the cause when a resumed run's principal may no longer make one of its earlier calls.
var ErrReplayDenied = errors.New("the run cannot continue")

// AuthorizeReplay fails if the principal has lost the right to a request that the run sent before it was
// suspended. It sends and audits nothing.
func (inv *Invoker) AuthorizeReplay(ctx context.Context, request Request) error {
	call := newCall(request)
	err := inv.resolveCall(ctx, call)
	kind := apierror.GetKind(err)
	if call.access.Service == nil && request.ParseErr == nil && kind != apierror.UnknownService {
		return err // the principal could not be checked
	}
	isDenied := kind == apierror.UnknownService || kind == apierror.PermissionDenied ||
		call.prepared != nil && evaluatePolicy(call.access, call.prepared).Effect == policy.Block
	if !isDenied {
		return nil
	}
	return apierror.New(apierror.PermissionDenied, "%w: its call %d, %s %s, is no longer allowed",
		ErrReplayDenied, request.Index, call.Method, call.Endpoint).
		WithHint("See progress for what had been done, and tell the user.")
}
