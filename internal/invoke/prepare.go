package invoke

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/invoke/policy"
	"harbor/internal/redact"
	"harbor/internal/service"
	"harbor/internal/textutil"
	"harbor/internal/upstream"
)

// maxEndpointBytes bounds the text that a script can put in a progress report.
const maxEndpointBytes = 300

// PrepareCall resolves and validates request, and evaluates policy. It sends nothing. A call that is
// rejected, or is a dry run, returns with its Result. An error is a limit that ends the whole run.
func (inv *Invoker) PrepareCall(ctx context.Context, request Request) (*Call, error) {
	call := newCall(request)
	if err := inv.resolveCall(ctx, call); err != nil {
		inv.RejectCall(call, err)
		return call, nil
	}
	call.decision = evaluatePolicy(call.access, call.prepared)
	switch {
	case request.DryRun:
		call.Result = &Result{Preview: call.buildPreview()}
	case call.decision.Effect == policy.Block:
		inv.RejectCall(call, newBlockedError(call.decision.Rules))
	default:
		return call, inv.enforceServiceLimits(call)
	}
	return call, nil
}

// newCall names the call by what the script wrote, in case it cannot be resolved.
func newCall(request Request) *Call {
	method, endpoint := "CALL", request.Name
	if request.IsRoute {
		method = strings.ToUpper(request.Args.GetMember("method").GetText())
		endpoint, _, _ = strings.Cut(request.Args.GetMember("path").GetText(), "?")
	}
	return &Call{
		request:  request,
		Method:   textutil.TruncateLine(method, maxEndpointBytes),
		Endpoint: textutil.TruncateLine(endpoint, maxEndpointBytes),
	}
}

// resolveCall sets the service and the upstream request of call.
func (inv *Invoker) resolveCall(ctx context.Context, call *Call) (err error) {
	if call.request.ParseErr != nil {
		return call.request.ParseErr
	}
	if call.request.IsRoute && call.request.Service == "" && !inv.options.View.IsRestricted() {
		return apierror.New(apierror.InvalidAPIRequest, "the request needs a service").
			WithHint("Call api.request({service, method, path, params?, body?, headers?})")
	}
	if call.access, err = inv.options.View.GetCallableService(ctx, call.request.Service); err != nil {
		return err
	}
	prepared, err := inv.buildRequest(ctx, call)
	if err != nil {
		if apierror.GetKind(err) != apierror.PermissionDenied && call.access.IsServiceHidden(ctx) {
			// err may describe the service's routes, arguments or state.
			return service.NewUnknownServiceError(call.access.Config.Name)
		}
		return err
	}
	call.operation = prepared.Operation
	if containsRedactionMarker(prepared) {
		return apierror.New(apierror.InvalidArguments,
			"the request contains %s, which replaced a secret in an earlier response", redact.Marker).
			WithHint("Nothing was sent. Omit that field, and send only the fields that you change.")
	}
	call.prepared, call.Method, call.IsWrite = prepared, prepared.Method, prepared.Write
	call.Endpoint = textutil.TruncateLine(cmp.Or(prepared.DisplayName, prepared.Path), maxEndpointBytes)
	return call.checkPagedWrite()
}

// buildRequest encodes the request of call. If its values are invalid, it still sets call.operation.
func (inv *Invoker) buildRequest(ctx context.Context, call *Call) (*upstream.Request, error) {
	access, request := call.access, call.request
	if _, isSelector := access.Upstream.(upstream.Selector); request.Selection != "" && !isSelector {
		return nil, apierror.New(apierror.InvalidArguments, "%s is not a GraphQL service", access.Config.Name).
			WithHint("Omit select from the second argument, and pick the fields from the result.")
	}
	if request.IsRoute {
		router, ok := access.Upstream.(upstream.Router)
		if !ok {
			return nil, apierror.New(apierror.InvalidAPIRequest, "%s has tools and no routes", access.Config.Name).
				WithHint("Call harbor.<service>.<tool>(args).")
		}
		prepared, err := router.RouteRequest(request.Args)
		if errors.Is(err, upstream.ErrUnknownRoute) {
			visible := slices.Collect(access.ListVisibleOperations(access.GetCurrentCatalog()))
			hint := router.SuggestRoutes(request.Args, visible)
			return nil, apierror.FromError(err, apierror.InvalidAPIRequest).WithHint("%s", hint)
		}
		if err != nil {
			if call.operation = router.FindOperation(request.Args); call.operation != nil &&
				access.IsOperationHidden(call.operation) {
				return nil, newBlockedError(getRulesThatHide(access, call.operation))
			}
		}
		return prepared, err
	}
	operation, err := access.ResolveOperation(ctx, request.Operation)
	if err != nil {
		return nil, err
	}
	call.operation = operation
	prepared, err := prepareOperation(access.Upstream, operation, request)
	if err != nil && access.IsOperationHidden(operation) {
		// The operation is blocked whatever the arguments, and an error about them would describe it.
		return nil, newBlockedError(getRulesThatHide(access, operation))
	}
	if apierror.GetKind(err) == apierror.InvalidArguments {
		invalid := apierror.FromError(err, apierror.InvalidArguments)
		hint := invalid.GetHint() + " Signature: " + inv.options.ResultStyle.FormatSignature(operation)
		return nil, invalid.WithHint("%s", strings.TrimSpace(hint))
	}
	return prepared, err
}

func prepareOperation(
	target upstream.Upstream, operation *catalog.Operation, request Request,
) (*upstream.Request, error) {
	if selector, ok := target.(upstream.Selector); ok {
		return selector.PrepareSelection(operation, request.Args, request.ContentType, addPageInfo(operation, request))
	}
	return target.PrepareRequest(operation, request.Args, request.ContentType)
}

// containsRedactionMarker reports whether request would store the marker upstream, over the original value.
func containsRedactionMarker(request *upstream.Request) bool {
	for _, values := range request.Header {
		for _, value := range values {
			if redact.ContainsMarker([]byte(value)) {
				return true
			}
		}
	}
	return redact.ContainsMarker(request.Body) || redact.ContainsMarker([]byte(request.URL))
}
