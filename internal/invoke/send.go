package invoke

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/invoke/breaker"
	"harbor/internal/invoke/idempotency"
	"harbor/internal/upstream"
	"harbor/internal/urlutil"
)

// SendCall passes an admitted call through idempotency and the breaker to its upstream, and sets its Result.
func (inv *Invoker) SendCall(ctx context.Context, call *Call) {
	if !call.isAdmitted {
		inv.RejectCall(call, newBlockedError(call.decision.Rules))
		return
	}
	report := inv.startAudit(call)
	header := make(http.Header, 8)
	report.InjectHeaders(header)
	sent, err := inv.sendUntilAccepted(ctx, call, header)
	call.Result = &Result{Response: sent.Response, Replayed: sent.Replayed, Unprotected: sent.Unprotected}
	if err != nil {
		call.Result.Response, call.Result.Err = nil, apierror.FromError(err, apierror.UpstreamFailure)
	} else if sent.Response.Failed {
		call.Result.Err = newResponseError(call, sent.Response)
	}
	inv.endAudit(report, call.Result)
}

// sendOnce applies idempotency. It recovers from a panic, which on a call's goroutine would end the gateway.
func (inv *Invoker) sendOnce(ctx context.Context, call *Call, header http.Header) (sent idempotency.Result, err error) {
	defer func() {
		if recover() != nil { // the panic's text could contain a secret
			err = apierror.New(apierror.OutcomeUnknown, "the gateway failed while making this call")
		}
	}()
	if call.Identity == "" {
		sent.Response, err = inv.sendThroughBreaker(ctx, call, header)
		return sent, err
	}
	write := idempotency.Write{
		Caller: call.access.Caller.ID, Service: call.Service, Script: inv.scriptDigest, Occurrence: call.occurrence,
		Request: call.prepared, Masked: call.access.Config.API.Secrets.Segments,
	}
	return call.access.Idempotency.SendOnce(ctx, write, func(key string) (*upstream.Response, error) {
		header.Set("Idempotency-Key", key)
		header.Set("X-Idempotency-Key", key)
		return inv.sendThroughBreaker(ctx, call, header)
	})
}

func (inv *Invoker) sendThroughBreaker(ctx context.Context, call *Call, header http.Header) (*upstream.Response,
	error) {
	recordOutcome, err := call.access.Breaker.AllowCall(call.getOperationName())
	if err != nil {
		return nil, err
	}
	start := time.Now()
	envelope := upstream.RequestMetadata{
		Caller: call.access.Caller, Header: header, WriteStreamTimeout: inv.options.FailureTimeout,
	}
	response, err := call.access.Upstream.SendRequest(ctx, call.prepared, envelope)
	canceledEarly := ctx.Err() != nil && time.Since(start) < inv.options.FailureTimeout
	recordOutcome(classifyOutcome(response, err, canceledEarly))
	return response, err
}

// classifyOutcome says what a call shows of its upstream's health. One that was canceled early, or whose
// response was too large, shows nothing; otherwise one script could open the circuit for every caller.
func classifyOutcome(response *upstream.Response, err error, canceledEarly bool) breaker.Outcome {
	switch kind := apierror.GetKind(err); {
	case err == nil && response.Status < http.StatusInternalServerError:
		return breaker.Success
	case err == nil:
		return breaker.Failure
	case canceledEarly, errors.Is(err, upstream.ErrTooLarge), errors.Is(err, upstream.ErrSecretInBinary),
		errors.Is(err, urlutil.ErrNotPublic):
		return breaker.Neutral
	case kind == apierror.UpstreamFailure, kind == apierror.OutcomeUnknown:
		return breaker.Failure
	}
	return breaker.Neutral
}

// newResponseError describes a failed response without its body, since the error is logged.
func newResponseError(call *Call, response *upstream.Response) *apierror.Error {
	if response.Result.IsPresent() && response.Status == http.StatusOK {
		return apierror.New(apierror.UpstreamFailure, "%s failed", call.Endpoint)
	}
	status := response.Status
	err := apierror.New(apierror.UpstreamFailure, "%s %s answered %s", call.Method, call.Endpoint, FormatStatus(status))
	if response.Errors.IsPresent() {
		err = err.WithMessage("%s returned errors", call.Endpoint)
	}
	switch {
	case response.Errors.IsPresent() && status < http.StatusMultipleChoices && call.IsWrite:
		return err.WithHint("The mutation may have been applied; check before sending it again.")
	case response.FailureReason != "":
		return err.WithMessage("%s, but %s", err.GetMessage(), response.FailureReason)
	case status == http.StatusTooManyRequests:
		return err.WithRetryable(true)
	case status >= http.StatusInternalServerError && call.IsWrite:
		return err.WithHint("The write may have been applied; check before sending it again.")
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return err.WithRetryable(!call.IsWrite)
	}
	return err
}

// FormatStatus returns an HTTP status with its name, such as "404 Not Found".
func FormatStatus(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}
