package graphql

import (
	"context"
	"net/http"
	"net/url"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
	"harbor/internal/upstream/openapi"
	"harbor/internal/urlutil"
)

const jsonMediaType = "application/json"

// requestHeader is shared by all requests, and is never modified.
var requestHeader = http.Header{
	"Content-Type": {jsonMediaType},
	"Accept":       {"application/graphql-response+json, application/json;q=0.9"},
}

var jsonNull = jsontree.MustParse("null")

// client speaks GraphQL over HTTP to one endpoint.
type client struct {
	// sender has no operations. It supplies credentials, retries, redirects, TLS, size limits and redaction.
	sender upstream.Upstream
	// endpointURL has its secret path segments masked.
	endpointURL string
}

func newClient(service *config.Service, secret credential.Credential) (*client, error) {
	endpoint, err := url.Parse(service.GraphQL.EndpointURL)
	if err != nil {
		return nil, urlutil.GetErrorCause(err)
	}
	sender, err := openapi.NewUpstream(openapi.Options{
		Config: service, Catalog: &catalog.Service{}, Credential: secret,
	})
	if err != nil {
		return nil, err
	}
	path := credential.NewPathMask(service.API).MaskPath(endpoint.ResolveReference(endpoint).EscapedPath())
	return &client{sender: sender, endpointURL: urlutil.GetOrigin(endpoint) + path}, nil
}

// newRequest returns a read. variables is a JSON object.
func (c *client) newRequest(query, variables string) *upstream.Request {
	body := append(make([]byte, 0, len(query)+len(variables)+32), `{"query":`...)
	body = append(jsontree.AppendString(body, query), `,"variables":`...)
	body = append(append(body, variables...), '}')
	return &upstream.Request{Method: http.MethodPost, URL: c.endpointURL, Header: requestHeader, Body: body}
}

// sendRequest returns a response whose Data is the value of the root field fieldName. A failure that is not a
// GraphQL response, such as a proxy's, keeps its body as Data.
func (c *client) sendRequest(
	ctx context.Context, request *upstream.Request, metadata upstream.RequestMetadata, fieldName string,
) (*upstream.Response, error) {
	response, err := c.sender.SendRequest(ctx, request, metadata)
	if err != nil {
		return nil, err
	}
	value := response.Data.GetMember("data", fieldName)
	switch errorList := readErrors(response.Data); {
	case errorList.IsPresent():
		response.Failed, response.Errors, response.Data = true, errorList, value
		if !value.IsPresent() {
			response.Data = jsonNull
		}
	case response.Failed:
		return response, nil
	case value.IsPresent():
		response.Data = value
	default:
		return nil, c.newProtocolError(request, response, fieldName)
	}
	return response, nil
}

// readErrors returns the errors of body as a non-empty array, or Missing. Some servers send a string or one object.
func readErrors(body jsontree.Value) (errorList jsontree.Value) {
	switch value := body.GetMember("errors"); {
	case value.GetKind() == jsontree.String && value.GetText() != "":
		return jsontree.MustParse(`[{"message":` + value.GetRaw() + `}]`)
	case value.GetKind() == jsontree.Object && value.CountElements() > 0:
		return jsontree.MustParse("[" + value.GetRaw() + "]")
	case value.GetKind() == jsontree.Array && value.CountElements() > 0:
		return value
	}
	return errorList
}

func (c *client) newProtocolError(request *upstream.Request, response *upstream.Response, fieldName string) error {
	err := apierror.New(apierror.UpstreamFailure,
		"%s responded with %d and Content-Type %.100q, but not with a GraphQL response: it has no data.%s or errors",
		c.endpointURL, response.Status, response.Header.Get("Content-Type"), fieldName)
	if request.Write {
		return err.WithKind(apierror.OutcomeUnknown).
			WithHint("The write may have been carried out: read the current state before you repeat it")
	}
	return err.WithHint(endpointHint)
}

const endpointHint = "Check that the URL is the GraphQL endpoint, whose path usually ends in /graphql"
