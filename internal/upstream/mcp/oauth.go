package mcp

import (
	"harbor/internal/auth/oauthclient"
	"harbor/internal/config"
)

// challengeProbes include tools/list, because some servers allow initialize without a token.
var challengeProbes = []string{
	`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},` +
		`"clientInfo":{"name":"harbor","version":"1"}}}`,
	`{"jsonrpc":"2.0","id":2,"method":"tools/list","params":{}}`,
}

// GetOAuthResource describes the MCP server of service to the "oauth" credential.
func GetOAuthResource(service *config.Service) oauthclient.Resource {
	return oauthclient.Resource{
		URL:               service.MCP.EndpointURL,
		URLKey:            "endpointUrl",
		MissingURLHint:    `give a server on stdio its secrets in "env"`,
		RequiresTLS:       true,
		RequiresIndicator: true,
		// MCP 2025-03-26 specifies these endpoints.
		HasDefaultEndpoints: true,
		ProbeBodies:         challengeProbes,
	}
}
