package scaffold

import (
	"fmt"
	"strings"

	"harbor/internal/config"
)

// FromBaseURL makes the directory for an HTTP API that has no spec. bearerEnv may be empty.
func FromBaseURL(name, baseURL, bearerEnv string) (*ServiceDirectory, error) {
	f, err := newServiceDirectory(name, bearerEnv)
	if err != nil {
		return nil, err
	}
	if err := config.CheckBaseURL(baseURL); err != nil {
		return nil, fmt.Errorf("--base-url: %w", err)
	}
	f.config.API.BaseURL = escapeReferences(strings.TrimRight(baseURL, "/"))
	f.config.Spec = &config.Spec{Source: config.SpecSourceNone}
	f.config.Policy = &config.Policy{Rules: []config.Rule{{
		Name: "confirm-writes", When: "write", Effect: "approve", Reason: "This call may change data",
	}}}
	if bearerEnv == "" {
		f.config.Credentials.Type = "none"
	}
	f.addNote("It has no spec, so scripts call it with api.request. Describe its routes in skills/NAME.md.")
	f.addNote(`Every write requires approval. List a POST that only reads in "api.readOperations", ` +
		`as in "POST /indexes/*/search".`)
	return f, nil
}
