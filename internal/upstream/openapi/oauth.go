package openapi

import (
	"harbor/internal/auth/oauthclient"
	"harbor/internal/config"
)

// GetOAuthResource describes the API of service to the "oauth" credential. The spec's servers are
// not used, because a changed spec could then redirect the tokens.
func GetOAuthResource(service *config.Service) oauthclient.Resource {
	return oauthclient.Resource{
		URL:            service.API.GetURL(),
		URLKey:         "api.baseUrl",
		MissingURLHint: `copy the URL from the spec's "servers" to api.baseUrl`,
	}
}
