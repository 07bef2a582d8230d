package credential

import (
	"context"
	"net/http"
	"net/url"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/config"
	"harbor/internal/redact"
)

// redactingCredential is a Credential that also redacts a service's config.Secrets.
type redactingCredential struct {
	Credential
	mask     PathMask
	redactor redact.Redactor
}

func addConfigRedaction(c Credential, api config.API) Credential {
	mask := NewPathMask(api)
	if mask.actual == nil && len(api.Secrets.Values) == 0 && len(api.Secrets.Declared) == 0 {
		return c
	}
	return &redactingCredential{c, mask, api.Secrets.NewRedactor()}
}

func (e *redactingCredential) GetGrant(ctx context.Context, caller *auth.Principal) (Grant, error) {
	grant, err := e.Credential.GetGrant(ctx, caller)
	if err != nil {
		// A discovery error contains the service's URL.
		failure := apierror.FromError(err, apierror.UpstreamFailure)
		return nil, failure.WithMessage("%s", e.redactor.RedactString(failure.GetMessage()))
	}
	return redactingGrant{grant, e}, nil
}

func (e *redactingCredential) HandleRejection(ctx context.Context, grant Grant) bool {
	renewer, renews := e.Credential.(Renewer)
	wrapped, ok := grant.(redactingGrant)
	return renews && ok && renewer.HandleRejection(ctx, wrapped.Grant)
}

type redactingGrant struct {
	Grant
	owner *redactingCredential
}

func (g redactingGrant) ApplyToRequest(req *http.Request) {
	if mask := g.owner.mask; mask.actual != nil {
		target := *req.URL // it may be shared
		target.RawPath = replacePrefix(target.EscapedPath(), mask.masked, mask.actual)
		target.Path, _ = url.PathUnescape(target.RawPath) // both halves were escaped by net/url
		req.URL = &target
	}
	g.Grant.ApplyToRequest(req)
}

func (g redactingGrant) GetRedactor() redact.Redactor {
	return g.Grant.GetRedactor().Join(g.owner.redactor)
}
