package inbound

import (
	"context"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"strings"

	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

const formContentType = "application/x-www-form-urlencoded"

// endpointSettings describe the requests and responses of an introspection endpoint. Their JSON encoding is
// part of keys in the shared cache.
type endpointSettings struct {
	Protocol          string `json:"protocol" enum:"http,https"`
	Host              string `json:"host"`
	Port              int    `json:"port" range:"1,65535"`
	IntrospectionPath string `json:"introspectionPath"`
	Method            string `json:"method" enum:"GET,POST"`
	TokenPassMode     string `json:"tokenPassMode" enum:"body,query,header"`
	TokenParamName    string `json:"tokenParamName"`
	ClientID          string `json:"clientId"`
	ClientSecret      string `json:"clientSecret"`
	RefreshPath       string `json:"refreshPath"`
	RefreshBufferSec  int    `json:"tokenRefreshBufferSec" range:"0,31536000"`
	TimeoutMS         int    `json:"authTimeoutMs" range:"1,"`
	ResponseMapping   struct {
		AccessToken  string `json:"access_token"`
		ExpiresIn    string `json:"expires_in"`
		RefreshToken string `json:"refresh_token"`
		Scope        string `json:"scope"`
	} `json:"responseMapping"`
}

// getDefaultProtocol keeps bearers and the client secret off the network in plain text, unless "protocol" says so.
func (e *endpointSettings) getDefaultProtocol() string {
	if urlutil.IsLoopback(net.JoinHostPort(strings.Trim(e.Host, "[]"), "")) {
		return "http"
	}
	return "https"
}

func (e *endpointSettings) buildURL(path string) string {
	origin := config.API{Protocol: e.Protocol, Host: e.Host, Port: e.Port}.GetURL()
	return origin + "/" + strings.TrimLeft(path, "/")
}

// getIntrospectionURL is the introspection URL without a query, which may hold a secret.
func (e *endpointSettings) getIntrospectionURL() string {
	withoutQuery, _, _ := strings.Cut(e.buildURL(e.IntrospectionPath), "?")
	return withoutQuery
}

// sendsTokenInBody is false for GET, which passes in the query what POST would in the body.
func (e *endpointSettings) sendsTokenInBody() bool {
	return e.Method == http.MethodPost && e.TokenPassMode == "body"
}

func (e *endpointSettings) newRequest(method, path string) providerRequest {
	request := providerRequest{
		method:  method,
		url:     e.buildURL(path),
		header:  http.Header{},
		timeout: config.FromMilliseconds(e.TimeoutMS),
	}
	if e.ClientID != "" {
		// RFC 6749, section 2.3.1, has both parts form-encoded first.
		pair := url.QueryEscape(e.ClientID) + ":" + url.QueryEscape(e.ClientSecret)
		request.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	return request
}

func (request *providerRequest) setBody(contentType, body string) {
	request.header.Set("Content-Type", contentType)
	request.body = strings.NewReader(body)
}

func (e *endpointSettings) buildIntrospectionRequest(token string, asJSON bool) providerRequest {
	request := e.newRequest(e.Method, e.IntrospectionPath)
	form := url.Values{e.TokenParamName: {token}}.Encode()
	switch {
	case e.TokenPassMode == "header":
		request.header.Set("Authorization", "Bearer "+token)
	case !e.sendsTokenInBody() && strings.Contains(request.url, "?"):
		request.url += "&" + form
	case !e.sendsTokenInBody():
		request.url += "?" + form
	case asJSON:
		name, value := jsontree.AppendString(nil, e.TokenParamName), jsontree.AppendString(nil, token)
		request.setBody("application/json", "{"+string(name)+":"+string(value)+"}")
	default:
		request.setBody(formContentType, form)
	}
	return request
}

func (e *endpointSettings) buildRefreshRequest(current session) providerRequest {
	request := e.newRequest(http.MethodPost, e.RefreshPath)
	if e.ClientID == "" {
		request.header.Set("Authorization", "Bearer "+current.Access)
	}
	request.setBody(formContentType, oauth.NewRefreshGrant(current.Refresh).Encode())
	return request
}

// sendIntrospection sends a form (RFC 7662). An endpoint without client credentials often accepts only JSON,
// so a 4xx is retried as JSON until one encoding has succeeded.
func (i *introspector) sendIntrospection(ctx context.Context, token string) (int, jsontree.Value, error) {
	known := i.requiresJSON.Load()
	asJSON := known != nil && *known
	status, document, err := i.validators.sendRequest(ctx, i.buildIntrospectionRequest(token, asJSON))
	if known == nil && status/100 == 4 && i.sendsTokenInBody() && i.ClientID == "" {
		jsonStatus, response, _ := i.validators.sendRequest(ctx, i.buildIntrospectionRequest(token, true))
		if jsonStatus == http.StatusOK {
			status, document, asJSON = jsonStatus, response, true
		}
	}
	if status == http.StatusOK && i.checkResponse(document) == nil {
		i.requiresJSON.Store(&asJSON)
	}
	return status, document, err
}
