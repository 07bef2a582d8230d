package spec

import (
	"bytes"
	"io"
	"net/http"
	"unicode/utf8"

	"harbor/internal/redact"
)

// Authorizer adds a credential to request, which a server rejected without one, and returns the redactor for the
// response. It returns false if the credential may not go there, or is unavailable.
type Authorizer func(request *http.Request) (redact.Redactor, bool)

// authorizingTransport repeats a rejected request with a credential. The first request has none, so that a public
// spec loads whatever the state of the credential.
type authorizingTransport struct {
	base      http.RoundTripper
	authorize Authorizer
}

func (t authorizingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	// Besides 401 and 403, servers hide a spec behind a 404 or a redirect to a sign-in page.
	if err != nil || response.StatusCode == http.StatusOK || isTransientStatus(response.StatusCode) {
		return response, err
	}
	authorized := request.Clone(request.Context())
	redactor, isAuthorized := t.authorize(authorized)
	if !isAuthorized {
		return response, nil
	}
	_ = response.Body.Close()
	if response, err = t.base.RoundTrip(authorized); err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	// A spec that is generated for its reader may have that reader's key as an example.
	if utf8.Valid(body) {
		body, _ = redactor.Redact(body)
	}
	redacted := *response
	redacted.Request = request
	redacted.Body, redacted.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return &redacted, nil
}

func isTransientStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}
