package config

// GraphQL says how to reach a GraphQL server.
type GraphQL struct {
	EndpointURL string `json:"endpointUrl"`
}

// validateGraphQL checks the "graphql" block, and makes its endpoint the base URL, to which credentials are bound.
func (s *Service) validateGraphQL(shared, own layer) error {
	for _, conflicting := range []node{own.mcp, own.spec, own.api.getChild("baseUrl"), own.api.getChild("host")} {
		if conflicting.IsPresent() {
			return conflicting.newError(`does not go with "graphql", whose endpointUrl is the service's URL`)
		}
	}
	if err := CheckBaseURL(s.GraphQL.EndpointURL); err != nil {
		return newLocator(shared.graphql, own.graphql)("endpointUrl").wrapError(err)
	}
	s.API.BaseURL, s.API.Host = s.GraphQL.EndpointURL, ""
	return nil
}
