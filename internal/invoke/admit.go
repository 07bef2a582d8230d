package invoke

import (
	"fmt"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/digest"
	"harbor/internal/invoke/grant"
	"harbor/internal/invoke/policy"
)

// Admission says what becomes of a prepared call.
type Admission int

// The admissions.
const (
	// Rejected means that the call has its Result.
	Rejected Admission = iota
	// NeedsApproval is a reason to suspend the run.
	NeedsApproval
	// Admitted means that SendCall may send the call.
	Admitted
)

// AdmitCall applies the approvers' decisions to a prepared call that is next to be sent.
func (inv *Invoker) AdmitCall(call *Call) Admission {
	decision := grant.Undecided
	if grants := inv.options.Grants; grants != nil {
		// Whatever the policy has become, a denial holds and an approval is consumed.
		described := inv.describeForApproval(call)
		if decision = grants.ConsumeDecision(described); decision == grant.Denied {
			rules := grants.GetDeniedRules(described)
			inv.RejectCall(call, newBlockedError(rules).
				WithMessage("denied by the approver (%s)", apierror.FormatRules(rules)))
			return Rejected
		}
	}
	if call.decision.Effect != policy.Allow && decision != grant.Approved {
		return NeedsApproval
	}
	if call.IsWrite && call.access.Idempotency != nil {
		inv.identifyWrite(call)
	}
	call.isAdmitted = true
	return Admitted
}

// GetApprovalRequest returns what an approver must decide for a prepared call. It returns false if
// policy allows the call or it has been decided already.
func (inv *Invoker) GetApprovalRequest(call *Call) (grant.Call, bool) {
	if call.decision.Effect != policy.Approve {
		return grant.Call{}, false
	}
	described, grants := inv.describeForApproval(call), inv.options.Grants
	return described, grants == nil || grants.GetDecision(described) == grant.Undecided
}

func (inv *Invoker) describeForApproval(call *Call) grant.Call {
	prepared, request := call.prepared, call.request
	described := grant.Call{
		Service: call.Service, Operation: call.getOperationName(), Rules: call.decision.Rules,
		Method: prepared.Method, URL: prepared.URL, Header: prepared.Header, Body: prepared.Body,
		MessageDigest: digest.HashFieldsShort(request.Topic, request.Name, request.Body),
	}
	if segments := call.access.Config.API.Secrets.Segments; len(segments) > 0 {
		// It fails only without the secret key, and then no run is stored or resumed either.
		described.MaskedDigest, _ = inv.options.Records.HashName([]byte("/" + strings.Join(segments, "/")))
	}
	return described
}

// identifyWrite tells a write from the run's equal writes. Identity is stored in journals.
func (inv *Invoker) identifyWrite(call *Call) {
	if inv.scriptDigest == "" {
		inv.scriptDigest = digest.HashFieldsShort(inv.options.ScriptFields...)
	}
	prepared := call.prepared
	call.Identity = digest.HashFieldsShort(
		call.Service, prepared.Method, prepared.URL, fmt.Sprint(prepared.Header), string(prepared.Body))
	call.occurrence = inv.countOccurrence(call.Identity)
}

func (inv *Invoker) countOccurrence(identity string) (earlierCount int) {
	if inv.occurrences == nil {
		inv.occurrences = map[string]int{}
	}
	inv.occurrences[identity]++
	return inv.occurrences[identity] - 1
}
