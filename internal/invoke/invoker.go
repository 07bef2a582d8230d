// Package invoke is the only path to an upstream. An Invoker takes each call through these stages:
//
//	PrepareCall: resolve → validate → policy → service limits
//	AdmitCall:   approvers' decisions
//	SendCall:    idempotency → breaker → upstream, which adds the credential
//
// Whichever stage ends a call writes its audit record.
package invoke

import (
	"time"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/catalog/signature"
	"harbor/internal/invoke/grant"
	"harbor/internal/invoke/policy"
	"harbor/internal/jsontree"
	"harbor/internal/service"
	"harbor/internal/storage/store"
	"harbor/internal/telemetry"
	"harbor/internal/upstream"
)

// Options are the context that all calls of one run share.
type Options struct {
	// View has the principal, and the services that it may call.
	View   *service.View
	Report *telemetry.Run
	// Grants is nil until the run has been suspended and resumed.
	Grants *grant.Set
	// Records hashes secret URL segments for approvals.
	Records *store.EncryptedStore
	// ScriptFields identify the script and its input, for idempotency.
	ScriptFields []string
	// FailureTimeout is how long a call must have waited for its cancellation to count against the breaker.
	FailureTimeout time.Duration
	// MaxRunsPerService keeps one unresponsive service from taking all of the gateway's runs.
	MaxRunsPerService int
	// WaitsOutRateLimits is set for a job, which has the time to follow an upstream's Retry-After.
	// Such a wait ends when Interrupted is closed, although the context of a write lasts longer.
	Interrupted        <-chan struct{}
	WaitsOutRateLimits bool
	// ResultStyle is the shape in which the script receives responses.
	ResultStyle signature.ResultStyle
}

// Invoker makes the calls of one run. SendCall is safe for concurrent use with every method but
// Close; the others must be called one at a time.
type Invoker struct {
	options Options
	usage   map[string]*serviceUsage
	// occurrences counts the writes so far by their Identity.
	occurrences  map[string]int
	scriptDigest string
}

// NewInvoker returns an Invoker, which must be closed when its calls have ended.
func NewInvoker(options Options) *Invoker { return &Invoker{options: options} }

// Request is a call as a script wrote it.
type Request struct {
	// Index numbers the run's calls from 1.
	Index   int
	Service string
	// Operation is a name within the service. With IsRoute, Args is instead the argument of api.request.
	Operation   string
	IsRoute     bool
	Args        jsontree.Value
	ContentType string
	DryRun      bool
	AllPages    bool
	// Selection is the select option, or "".
	Selection string
	// ParseErr is set if the script's message could not be read. The call is then rejected with it.
	ParseErr error
	// Topic, Name and Body are that message.
	Topic, Name, Body string
}

// Call is a Request on its way through the stages.
type Call struct {
	// Method and Endpoint name the call in progress reports.
	Method, Endpoint string
	IsWrite          bool
	// Service is set once the call counts against that service's limits.
	Service string
	// MaxConcurrentCalls is the service's limit on one run's calls in flight, or zero.
	MaxConcurrentCalls int
	// Identity is set by AdmitCall, and is equal for equal writes to a service with idempotency.
	Identity string
	// Result is nil until a stage ends the call.
	Result *Result

	request Request
	access  service.Access
	// operation is set once it is known, even if the arguments are then rejected.
	operation  *catalog.Operation
	prepared   *upstream.Request
	decision   policy.Decision
	isAdmitted bool
	// occurrence counts the run's earlier writes with the same Identity.
	occurrence int
}

// Result is how a call ended. Err is set beside a Response that reports a failure.
type Result struct {
	Response *upstream.Response
	// Preview is the result of a dry run.
	Preview *Preview
	Err     *apierror.Error
	// Replayed and Unprotected are as in idempotency.Result.
	Replayed, Unprotected bool
}

// GetQualifiedName returns "service.operation", or "" for a call that is undocumented or was not resolved.
func (c *Call) GetQualifiedName() string {
	if c.getOperationName() == "" {
		return ""
	}
	return c.access.Config.Name + "." + c.getOperationName()
}

// getOperationName returns "" for a call that is undocumented or was not resolved.
func (c *Call) getOperationName() string {
	if c.operation == nil {
		return ""
	}
	return c.operation.Name
}
