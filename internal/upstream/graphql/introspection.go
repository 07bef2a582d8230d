package graphql

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
	"harbor/internal/upstream"
)

const schemaFileHint = "save the schema as " + SchemaFile + " in the service's directory"

// introspectionQueries are tried in order, since a server rejects the fields of a later edition of the specification.
var introspectionQueries = []string{
	formatIntrospectionQuery("isOneOf", "(includeDeprecated: true)", "isDeprecated"),
	formatIntrospectionQuery("", "(includeDeprecated: true)", "isDeprecated"),
	formatIntrospectionQuery("", "", ""),
}

func formatIntrospectionQuery(typeFields, inputArguments, inputFields string) string {
	const wrapperDepth = 7 // enough for [[[T!]!]!]!
	return fmt.Sprintf(`query IntrospectionQuery { __schema {
  queryType { name } mutationType { name }
  directives { name locations args { ...Input } }
  types {
    kind name description %[1]s
    fields(includeDeprecated: true) { name description isDeprecated args%[2]s { ...Input } type { ...Reference } }
    inputFields%[2]s { ...Input }
    enumValues(includeDeprecated: true) { name description isDeprecated }
    interfaces { name } possibleTypes { name }
  }
} }
fragment Input on __InputValue { name description defaultValue %[3]s type { ...Reference } }
fragment Reference on __Type { kind name%[4]s%[5]s }`, typeFields, inputArguments, inputFields,
		strings.Repeat(" ofType { kind name", wrapperDepth), strings.Repeat(" }", wrapperDepth))
}

// FetchSchema returns the schema of service's endpoint, by introspection.
func FetchSchema(ctx context.Context, service *config.Service, secret credential.Credential) (*Schema, error) {
	client, err := newClient(service, secret)
	if err != nil {
		return nil, err
	}
	defer client.sender.Close()
	return client.fetchSchema(ctx, nil)
}

// fetchSchema returns current, which may be nil, if the schema is unchanged.
func (c *client) fetchSchema(ctx context.Context, current *Schema) (*Schema, error) {
	result, err := c.runIntrospection(ctx)
	if err != nil {
		failure := apierror.FromError(err, apierror.UpstreamFailure)
		return nil, failure.WithMessage("GraphQL introspection failed: %s", failure.GetMessage()).WithUnsent(true)
	}
	text := formatSchema(result)
	if current != nil && current.Text == text {
		return current, nil
	}
	schema, err := parseSchema("the introspection result", text)
	if err != nil {
		return nil, apierror.FromError(err, apierror.UpstreamFailure).
			WithHint("Correct the server, or %s", schemaFileHint).WithUnsent(true)
	}
	return schema, nil
}

// runIntrospection returns the value of __schema.
func (c *client) runIntrospection(ctx context.Context) (result jsontree.Value, err error) {
	var response *upstream.Response
	for _, query := range introspectionQueries {
		response, err = c.sendRequest(ctx, c.newRequest(query, "{}"), upstream.RequestMetadata{}, "__schema")
		switch {
		case errors.Is(err, upstream.ErrTooLarge):
			return result, apierror.FromError(err, apierror.UpstreamFailure).
				WithHint("Raise api.maxResponseBytes, or %s", schemaFileHint)
		case apierror.GetKind(err) == apierror.PermissionDenied, apierror.GetKind(err) == apierror.MissingToken:
			return result, apierror.New(apierror.UpstreamFailure, "the service's credential needs a caller's token").
				WithHint("Introspection has no caller, so %s", schemaFileHint)
		case err != nil:
			return result, err
		case !response.Failed && response.Data.GetMember("types").CountElements() > 0:
			return response.Data, nil
		case !response.Errors.IsPresent():
			return result, c.newIntrospectionError(response)
		}
	}
	return result, c.newIntrospectionError(response)
}

func (c *client) newIntrospectionError(response *upstream.Response) error {
	message := fmt.Sprintf("%s responded with %d", c.endpointURL, response.Status)
	if detail := response.Errors.GetByPointer("/0/message").GetText(); detail != "" {
		message += fmt.Sprintf(": %q", textutil.TruncateLine(detail, maxMessageBytes))
	}
	err := apierror.New(apierror.UpstreamFailure, "%s", message)
	switch status := response.Status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return err.WithHint("Check the service's credentials, or %s", schemaFileHint)
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return err.WithRetryable(true).WithHint("Try again later, or %s", schemaFileHint)
	case response.Errors.IsPresent() || !response.Failed:
		return err.WithHint("If the server has introspection disabled, %s", schemaFileHint)
	}
	return err.WithHint(endpointHint)
}
