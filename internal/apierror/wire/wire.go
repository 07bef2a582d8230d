// Package wire converts errors to the codes and JSON that scripts, clients and logs see.
// Only the packages at those boundaries may import it.
package wire

import (
	"slices"

	"harbor/internal/apierror"
)

// Code is part of the public interface; docs/scripts.md says when each one is used.
type Code string

type codeDefinition struct {
	code Code
	// category is what the run-js toolset reports beside the code.
	category string
	// kinds begins with the one that GetKind returns for the code.
	kinds []apierror.Kind
}

func defineCode(code Code, category string, kinds ...apierror.Kind) codeDefinition {
	return codeDefinition{code, category, kinds}
}

var definitions = []codeDefinition{
	defineCode("SANDBOX_SYNTAX", "javascript", apierror.ScriptSyntax),
	defineCode("SANDBOX_RUNTIME", "javascript", apierror.ScriptRuntime),
	defineCode("SANDBOX_TIMEOUT", "budget", apierror.DeadlineExceeded, apierror.Canceled),
	defineCode("SANDBOX_MEMORY", "budget",
		apierror.HeapLimit, apierror.StackLimit, apierror.TimerLimit, apierror.SizeLimit, apierror.JournalLimit),
	defineCode("CALL_LIMIT_EXCEEDED", "budget", apierror.CallLimit),
	defineCode("OP_CALL_LIMIT", "budget", apierror.OperationCallLimit),
	defineCode("OVERLOADED", "budget", apierror.CapacityExceeded, apierror.StoreUnavailable, apierror.LeaseUnavailable),
	defineCode("UNKNOWN_SERVICE", "catalog", apierror.UnknownService),
	defineCode("UNKNOWN_SKILL", "catalog", apierror.UnknownSkill),
	defineCode("UNKNOWN_RESULT", "catalog", apierror.UnknownResult),
	defineCode("QUOTA_EXCEEDED", "budget", apierror.ResultQuota),
	defineCode("UNKNOWN_OPERATION", "catalog", apierror.UnknownOperation),
	defineCode("INVALID_ARGUMENTS", "catalog", apierror.InvalidArguments),
	defineCode("INVALID_API_REQUEST", "catalog", apierror.InvalidAPIRequest),
	defineCode("API_ERROR", "downstream", apierror.UpstreamFailure),
	defineCode("CIRCUIT_OPEN", "downstream", apierror.CircuitOpen),
	defineCode("OUTCOME_UNKNOWN", "downstream", apierror.OutcomeUnknown),
	defineCode("INCOMPLETE_LIST", "downstream", apierror.IncompleteList),
	defineCode("PERMISSION_DENIED", "authorization", apierror.PermissionDenied, apierror.UnknownCheckpoint),
	defineCode("MISSING_TOKEN", "authorization", apierror.MissingToken),
	defineCode("TOKEN_INVALID", "authorization", apierror.TokenInvalid),
	defineCode("TOKEN_EXPIRED", "authorization", apierror.TokenExpired),
	defineCode("SESSION_EXPIRED", "authorization", apierror.SessionExpired),
	defineCode("INTROSPECTION_FAILED", "authorization", apierror.IntrospectionFailed),
	defineCode("RESUME_DIVERGED", "internal", apierror.ResumeDiverged, apierror.CheckpointUnreadable),
}

func findDefinition(kind apierror.Kind) codeDefinition {
	for _, definition := range definitions {
		if slices.Contains(definition.kinds, kind) {
			return definition
		}
	}
	return codeDefinition{}
}

// GetCode returns the code of kind, or "" for the zero Kind.
func GetCode(kind apierror.Kind) Code { return findDefinition(kind).code }

// GetCategory returns the run-js category of kind.
func GetCategory(kind apierror.Kind) string { return findDefinition(kind).category }

// GetKind returns the most general kind that has code, or zero for an unknown code.
func GetKind(code Code) apierror.Kind {
	for _, definition := range definitions {
		if definition.code == code {
			return definition.kinds[0]
		}
	}
	return 0
}

// Failure is an error as a script sees it.
type Failure struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	// Status is the upstream's HTTP status, or "blocked".
	Status any             `json:"status,omitzero"`
	Hint   string          `json:"hint,omitzero"`
	Rules  []apierror.Rule `json:"rules,omitzero"`
	// Headers are those of a failed response that say how to proceed.
	Headers map[string]string `json:"headers,omitempty"`
}

// NewFailure converts err to its wire form.
func NewFailure(err *apierror.Error) Failure {
	failure := Failure{
		Code: GetCode(err.GetKind()), Message: err.GetMessage(), Retryable: err.IsRetryable(),
		Hint: err.GetHint(), Rules: err.GetRules(),
	}
	if len(failure.Rules) > 0 {
		failure.Status = "blocked"
	}
	return failure
}

// ToError converts f back, for a failure that a script has thrown.
func (f Failure) ToError() *apierror.Error {
	return apierror.New(GetKind(f.Code), "%s", f.Message).
		WithHint("%s", f.Hint).WithRetryable(f.Retryable).WithRules(f.Rules)
}
