package credential

import (
	"context"
	"net/http"
	"net/url"

	"harbor/internal/auth"
	"harbor/internal/redact"
)

const (
	inHeader = "header"
	inQuery  = "query"
	inCookie = "cookie"
)

// Grant is the secret for one request. It is safe for concurrent use.
type Grant interface {
	// ApplyToRequest adds the secret to a request that is otherwise complete.
	ApplyToRequest(req *http.Request)
	// GetRedactor returns the redactor that removes the secret from responses.
	GetRedactor() redact.Redactor
}

// secretGrant puts one value in a header, query parameter or cookie.
type secretGrant struct {
	in, name, value string
	redactor        redact.Redactor
}

func newSecret(in, name, value string) *secretGrant {
	return &secretGrant{in: in, name: name, value: value, redactor: redact.New(redact.SplitCredential(name, value)...)}
}

const bearerPrefix = "Bearer "

func newBearerGrant(token string) *secretGrant {
	return newSecret(inHeader, "Authorization", bearerPrefix+token)
}

// hasSameValue reports whether grant carries the same value as s.
func (s *secretGrant) hasSameValue(grant Grant) bool {
	other, ok := grant.(*secretGrant)
	return ok && other.value == s.value
}

func (s *secretGrant) ApplyToRequest(req *http.Request) {
	switch s.in {
	case inHeader:
		req.Header.Set(s.name, s.value)
	case inQuery:
		// The URL may be shared, and its query is already encoded as the spec requires.
		target := *req.URL
		if target.RawQuery != "" {
			target.RawQuery += "&"
		}
		target.RawQuery += url.QueryEscape(s.name) + "=" + url.QueryEscape(s.value)
		req.URL = &target
	case inCookie:
		req.AddCookie(&http.Cookie{Name: s.name, Value: s.value})
	}
}

func (s *secretGrant) GetRedactor() redact.Redactor { return s.redactor }

// GetGrant makes a constant secret a Credential.
func (s *secretGrant) GetGrant(context.Context, *auth.Principal) (Grant, error) { return s, nil }

func (s *secretGrant) GetSlot() (in, name string) { return s.in, s.name }
