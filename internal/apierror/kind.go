package apierror

import "strconv"

// Kind is the cause of an Error. Control flow depends on kinds; package wire maps them to the
// codes that clients see, several kinds to one code.
type Kind uint8

// The kinds. The zero Kind belongs to an error that is not an Error.
const (
	_ Kind = iota

	ScriptSyntax
	ScriptRuntime
	// DeadlineExceeded and Canceled end a run from outside its script.
	DeadlineExceeded
	Canceled

	HeapLimit
	StackLimit
	TimerLimit
	// SizeLimit is for arguments or a result that is too large.
	SizeLimit
	// JournalLimit is for a run that has received too much data to be suspended.
	JournalLimit
	CallLimit
	// OperationCallLimit is the unified toolset's name for CallLimit.
	OperationCallLimit

	UnknownService
	UnknownSkill
	UnknownOperation
	InvalidArguments
	InvalidAPIRequest

	UpstreamFailure
	CircuitOpen
	// OutcomeUnknown means that a write may have been sent, and no response is known.
	OutcomeUnknown
	// IncompleteList means that allPages cannot show that it has read the whole list.
	IncompleteList

	PermissionDenied
	MissingToken
	TokenInvalid
	TokenExpired
	SessionExpired
	IntrospectionFailed

	// UnknownCheckpoint is for an id that does not exist, has expired or belongs to another principal.
	UnknownCheckpoint
	ResumeDiverged
	// CheckpointUnreadable is for a stored run that is corrupt, or has an unknown format or key.
	CheckpointUnreadable

	// UnknownResult is for a stored result that does not exist, has expired or belongs to another principal.
	UnknownResult
	// ResultQuota means that the principal's saved results are at their quota.
	ResultQuota

	CapacityExceeded
	StoreUnavailable
	// LeaseUnavailable means that another request holds the run's lease, or has taken it over.
	LeaseUnavailable
)

// String returns the number of k, for test and debug output.
func (k Kind) String() string { return "kind " + strconv.Itoa(int(k)) }

// IsResourceLimit reports whether k is a limit on one run.
func (k Kind) IsResourceLimit() bool {
	switch k {
	case DeadlineExceeded, HeapLimit, StackLimit, TimerLimit, SizeLimit, JournalLimit, CallLimit:
		return true
	}
	return false
}

// IsGatewayUnavailable reports whether k is a transient state of the gateway, which no script causes.
func (k Kind) IsGatewayUnavailable() bool {
	return k == CapacityExceeded || k == StoreUnavailable || k == LeaseUnavailable
}
