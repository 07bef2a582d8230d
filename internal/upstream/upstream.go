// Package upstream defines what the loader and the invoker need from an upstream, whatever its protocol.
package upstream

import (
	"context"
	"errors"
	"net/http"
	"time"

	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/jsontree"
)

// ErrTooLarge is in the chain of the error for a response over the size limit.
var ErrTooLarge = errors.New("over the limit")

// ErrSecretInBinary is in the chain of the error for a response that was withheld,
// because removing the secret from its binary data would corrupt that data.
var ErrSecretInBinary = errors.New(
	"the response was withheld, because its binary data contains a secret of the service")

// SecretInBinaryHint is the hint of an error that wraps ErrSecretInBinary.
const SecretInBinaryHint = "Request a text format, from which the secret can be redacted, " +
	"or download the data outside Harbor"

// Upstream is one version of one upstream. It holds its own credential. It is
// safe for concurrent use, and its errors are *apierror.Error.
type Upstream interface {
	// GetCatalog returns what the upstream offers now, and is never nil. An upstream
	// that is still starting waits for its first attempt, or until ctx ends.
	// The error says why the upstream is not usable at present.
	GetCatalog(ctx context.Context) (*catalog.Service, error)
	// PrepareRequest checks args and encodes them, without any I/O. contentType may be empty.
	PrepareRequest(op *catalog.Operation, args jsontree.Value, contentType string) (*Request, error)
	// SendRequest adds the credential and sends req, retrying only what is safe. A 5xx or a
	// tool's own failure is a Response. An error is unsent if nothing was sent, and of kind
	// OutcomeUnknown if a write may have taken effect.
	SendRequest(ctx context.Context, req *Request, metadata RequestMetadata) (*Response, error)
	// Close releases connections and subprocesses.
	Close() error
}

// Router is an Upstream that also takes the argument of api.request:
// {method, path, params?, body?, headers?}.
type Router interface {
	RouteRequest(request jsontree.Value) (*Request, error)
	// FindOperation returns the operation that request matches, even if its values are invalid, or nil.
	FindOperation(request jsontree.Value) *catalog.Operation
	// SuggestRoutes returns the hint for a request that failed with ErrUnknownRoute. It names only candidates.
	SuggestRoutes(request jsontree.Value, candidates []*catalog.Operation) string
}

// Selector is an Upstream whose calls take the select option.
type Selector interface {
	// PrepareSelection is PrepareRequest for a call that selects the fields of its result.
	PrepareSelection(op *catalog.Operation, args jsontree.Value, contentType, selection string) (*Request, error)
}

// ErrUnknownRoute is wrapped by the error of RouteRequest when no operation matches the method and path.
var ErrUnknownRoute = errors.New("the spec has no operation")

// Request is exactly what will be sent, without the credential and the RequestMetadata.
// It does not change once prepared.
type Request struct {
	// Operation is nil for an undocumented call, and has no name for a download.
	Operation *catalog.Operation
	// For a tool, Method is catalog.CallMethod, Path and URL are its name, and Body is its arguments.
	Method string
	// Path is below the base URL, with each value in place and decoded.
	Path string
	// DisplayName replaces Path in progress reports and audit records, if it is set.
	DisplayName string
	// URL has the secret segments of the base path masked; the credential fills them in.
	URL    string
	Header http.Header
	Body   []byte

	Write, Destructive bool

	// Values computes what policy evaluates. Its error lists values that do not
	// convert, and parameters or headers that the spec does not declare.
	Values func() (Values, error)
}

// Values is a request as plain Go data (nil, bool, int64, uint64, float64,
// string, []byte, []any, map[string]any), converted to the declared types and
// with defaults filled.
type Values struct {
	// Args is Params and Body's top-level properties side by side; a parameter wins a clash.
	Args   map[string]any
	Params map[string]any
	Body   any
	// Fields are the fields that a GraphQL call selects, as "Type.field".
	Fields []string
}

// RequestMetadata is what goes with a request but is no part of its meaning.
type RequestMetadata struct {
	Caller *auth.Principal
	// Header holds correlation, trace and idempotency headers; the upstream may retain it.
	Header http.Header
	// WriteStreamTimeout, unless zero, bounds the reading of a write's response stream. A write's context
	// outlasts its run, so its deadline cannot.
	WriteStreamTimeout time.Duration
}

// Response is an upstream's response, with any echo of the credential removed.
type Response struct {
	// Status is 200 for a tool that responded.
	Status int `json:"status"`
	// Failed is set for a status outside 2xx and for a tool's isError.
	Failed bool        `json:"failed,omitzero"`
	Header http.Header `json:"header,omitzero"`
	// Data is parsed JSON, text as a string, or null for an empty body. For a
	// tool it is the structuredContent, else the text. It is Missing when Bytes is set.
	Data jsontree.Value `json:"data,omitzero"`
	// Bytes is a binary body.
	Bytes []byte `json:"bytes,omitzero"`
	// Result is a tool's whole result: {content, structuredContent?, isError}.
	Result jsontree.Value `json:"result,omitzero"`
	// Errors is the non-empty "errors" array of a GraphQL response. Failed is then set, and Data is partial or null.
	Errors jsontree.Value `json:"errors,omitzero"`
	// FailureReason says why a response with a 2xx status has Failed set. It completes "answered 200 OK, but".
	FailureReason string `json:"failureReason,omitzero"`
	// Truncated is set for a stream that had not ended. Data has its complete records.
	Truncated bool `json:"truncated,omitzero"`
	// Redacted is set if redact.Marker replaced a secret anywhere in the response.
	Redacted bool `json:"redacted,omitzero"`
}
