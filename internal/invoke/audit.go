package invoke

import (
	"cmp"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/signature"
	"harbor/internal/telemetry"
)

// RejectCall ends a call that has not been sent with err, and audits it.
func (inv *Invoker) RejectCall(call *Call, err error) {
	if call.Identity != "" {
		// An admitted write that is not sent is no occurrence.
		inv.occurrences[call.Identity]--
		call.Identity = ""
	}
	call.Result = &Result{Err: apierror.FromError(err, apierror.InvalidAPIRequest).WithUnsent(true)}
	inv.endAudit(inv.startAudit(call), call.Result)
}

func (inv *Invoker) startAudit(call *Call) *telemetry.Call {
	info := telemetry.CallInfo{
		Index: call.request.Index, Operation: call.getOperationName(), Method: call.Method, Path: call.Endpoint,
		Write: call.IsWrite, Args: call.request.Body,
	}
	if operation := call.operation; call.prepared == nil && operation != nil {
		info.Write = operation.Write
		if operation.HasRoute() && !call.request.IsRoute {
			info.Method, info.Path = operation.Method, operation.Path
		}
	}
	if call.access.Service != nil {
		info.Service, info.Caller = call.access.Config.Name, call.access.Caller.ID
	}
	if call.prepared != nil && call.Method == catalog.CallMethod {
		info.Tool = telemetry.ToolInfo{Name: call.prepared.Path, EndpointURL: call.access.Config.MCP.EndpointURL}
	}
	return inv.options.Report.StartCall(info)
}

func (inv *Invoker) endAudit(report *telemetry.Call, result *Result) {
	outcome := telemetry.CallOutcome{Err: result.Err, Replayed: result.Replayed}
	if response := result.Response; response != nil {
		outcome.Status = response.Status
		outcome.Raw, outcome.Visible = cmp.Or(response.Result, response.Data).GetRaw(), response.Data.GetRaw()
		if inv.options.ResultStyle == signature.ToolResult {
			outcome.Visible = outcome.Raw
		}
	}
	report.EndCall(outcome)
}
