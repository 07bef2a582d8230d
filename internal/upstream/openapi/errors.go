package openapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/upstream"
)

var errTimeout = errors.New("request timeout")

// newAttemptError describes an attempt without a complete response; status is 0 if no header arrived. It names only
// the host, since a URL may contain a credential.
func (s *Upstream) newAttemptError(
	ctx context.Context, req *upstream.Request, target *url.URL,
	status int, wasSent bool, err error, grant credential.Grant,
) *apierror.Error {
	cause, hint, isPermanent := grant.GetRedactor().RedactString(err.Error()), "", false
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure := apierror.New(apierror.UpstreamFailure, "")
	switch {
	case errors.Is(err, upstream.ErrTooLarge):
		failure = apierror.FromError(err, apierror.UpstreamFailure)
		cause, isPermanent = fmt.Sprintf("the response is larger than %d bytes", s.api.MaxResponseBytes), true
		hint = "Request less data per call, or raise api.maxResponseBytes"
	case errors.Is(err, upstream.ErrSecretInBinary):
		failure = apierror.FromError(err, apierror.UpstreamFailure)
		hint, isPermanent = upstream.SecretInBinaryHint, true
	case errors.Is(context.Cause(ctx), errTimeout):
		cause = fmt.Sprintf("timed out after %d ms (api.requestTimeoutMs)", s.api.RequestTimeoutMS)
	case untrusted:
		hint, isPermanent = "If a private CA signed its certificate, set api.tls.caPath", true
	case status == 0 && rejectsCertificate(err):
		// Under TLS 1.3 the alert arrives after the request is written, but the server never reads the request.
		hint, isPermanent, wasSent = "Check api.tls.certPath and keyPath", true, false
	}
	failure = failure.WithMessage("%s did not respond: %s", target.Host, cause)
	if status != 0 {
		failure = failure.WithMessage("%s responded with %d, but %s", target.Host, status, cause)
	} else if !wasSent {
		failure = failure.WithMessage("nothing was sent to %s: %s", target.Host, cause)
	}
	if req.Write && wasSent {
		return failure.WithKind(apierror.OutcomeUnknown).
			WithHint("The write may have been carried out: read the current state before you repeat it")
	}
	return failure.WithHint("%s", hint).WithRetryable(!isPermanent).WithUnsent(!wasSent)
}

// rejectsCertificate recognises a TLS alert about the client's certificate, whose type is not exported.
func rejectsCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "remote error" && strings.Contains(op.Err.Error(), "certificate")
}
