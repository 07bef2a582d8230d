package scaffold

import (
	"context"
	"fmt"

	"harbor/internal/auth/credential"
	"harbor/internal/config"
	"harbor/internal/upstream/graphql"
)

// GraphQLOptions say which GraphQL service to add.
type GraphQLOptions struct {
	Name, EndpointURL string
	// SchemaPath is empty to fetch the schema by introspection. BearerEnv may be empty.
	SchemaPath, BearerEnv string
	LookupEnv             func(string) (string, bool)
}

// FromGraphQL makes the directory for a GraphQL service, with a copy of its schema.
func FromGraphQL(ctx context.Context, options GraphQLOptions) (*ServiceDirectory, error) {
	directory, err := newServiceDirectory(options.Name, options.BearerEnv)
	if err != nil {
		return nil, err
	}
	if err := config.CheckBaseURL(options.EndpointURL); err != nil {
		return nil, fmt.Errorf("--graphql: %w", err)
	}
	schema, err := loadGraphQLSchema(ctx, options)
	if err != nil {
		return nil, err
	}
	directory.config.GraphQL = &config.GraphQL{EndpointURL: escapeReferences(options.EndpointURL)}
	if options.BearerEnv == "" {
		directory.config.Credentials.Type = "none"
	}
	directory.specName, directory.specText = graphql.SchemaFile, []byte(schema.Text)
	directory.OperationCount = len(schema.Operations)
	directory.addNote("A mutation needs approval if its name has a verb such as delete, remove or cancel. " +
		`To approve every mutation, change the rule's "when" to "write".`)
	return directory, nil
}

func loadGraphQLSchema(ctx context.Context, options GraphQLOptions) (*graphql.Schema, error) {
	if options.SchemaPath != "" {
		return graphql.ReadSchemaFile(options.SchemaPath)
	}
	service := config.NewService(options.Name)
	service.GraphQL, service.API.BaseURL = &config.GraphQL{EndpointURL: options.EndpointURL}, options.EndpointURL
	nextStep := "To send a token, add --bearer-env VAR. "
	if options.BearerEnv != "" {
		nextStep = options.BearerEnv + " is not set, so no token was sent. "
		if token, _ := options.LookupEnv(options.BearerEnv); token != "" {
			service.API.Headers, nextStep = map[string]string{"Authorization": "Bearer " + token}, ""
		}
	}
	noCredential, err := credential.NewCredential(service, credential.Options{})
	if err != nil {
		return nil, err
	}
	schema, err := graphql.FetchSchema(ctx, service, noCredential)
	if err != nil {
		return nil, fmt.Errorf("%w. %sTo use a schema file, run: harbor add %s SCHEMA_FILE --graphql URL",
			err, nextStep, QuoteShellWord(options.Name))
	}
	return schema, nil
}
