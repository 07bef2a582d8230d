package openapi

import (
	"net/http"

	"harbor/internal/auth/credential"
	"harbor/internal/config"
	"harbor/internal/redact"
	"harbor/internal/upstream/openapi/spec"
	"harbor/internal/urlutil"
)

// newSpecAuthorizer returns the spec.Authorizer that gives the service's own credential and headers to requests on
// the origin of api.baseUrl.
func newSpecAuthorizer(service *config.Service) spec.Authorizer {
	isServiceOrigin := urlutil.MatchOrigins(service.API.GetURL())
	return func(request *http.Request) (redact.Redactor, bool) {
		if !isServiceOrigin(request.URL) {
			return redact.Redactor{}, false
		}
		// A type that needs a caller fails here. An invalid block is reported when the service is built.
		secret, err := credential.NewCredential(service,
			credential.Options{LookupEnv: service.LookupEnv, Resource: GetOAuthResource(service)})
		if err != nil {
			return redact.Redactor{}, false
		}
		grant, err := secret.GetGrant(request.Context(), nil)
		if err != nil {
			return redact.Redactor{}, false
		}
		for name, value := range service.API.Headers {
			if normalizeHeaderName(name) != "accept" {
				request.Header.Set(name, value)
			}
		}
		request.Host = request.Header.Get("Host")
		grant = credential.FindHeaderSecrets(service.API.Headers).WrapGrant(grant)
		grant = credential.NewAdditionalKeys(service.API.AdditionalKeys).WrapGrant(grant)
		grant.ApplyToRequest(request)
		return grant.GetRedactor(), true
	}
}
