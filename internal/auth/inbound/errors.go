package inbound

import (
	"slices"

	"harbor/internal/apierror"
)

// newUnavailableError omits the cause, because the caller is not authenticated yet.
func newUnavailableError() *apierror.Error {
	return apierror.New(apierror.IntrospectionFailed, "the identity provider could not check the token").
		WithHint("Try again shortly; the gateway's log has the cause").WithRetryable(true)
}

func newInvalidTokenError(reason string) *apierror.Error {
	return apierror.New(apierror.TokenInvalid, "%s", reason)
}

func newTokenExpiredError() *apierror.Error {
	return apierror.New(apierror.TokenExpired, "the token has expired").WithHint("Get a new one")
}

func newSessionExpiredError() *apierror.Error {
	return apierror.New(apierror.SessionExpired, "the token has expired and could not be renewed").
		WithHint("Sign in again")
}

func newNotAcceptedError() error {
	return apierror.New(apierror.TokenInvalid, "the token is not accepted").
		WithHint("Check it, and for an OAuth token its issuer and audience")
}

// errorPriority is in ascending order. An unavailable provider might have accepted the token, so it ranks highest.
var errorPriority = []apierror.Kind{
	apierror.TokenInvalid, apierror.TokenExpired, apierror.SessionExpired, apierror.IntrospectionFailed,
}

// selectPriorityError returns the error to report, which is first if both have the same priority.
func selectPriorityError(first, second error) error {
	if slices.Index(errorPriority, apierror.GetKind(second)) > slices.Index(errorPriority, apierror.GetKind(first)) {
		return second
	}
	return first
}
