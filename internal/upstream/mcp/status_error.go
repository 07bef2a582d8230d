package mcp

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"harbor/internal/auth/oauthclient"
	"harbor/internal/jsontree"
	"harbor/internal/upstream"
)

// statusError is an HTTP response that is not an MCP message. As an error of the
// transport it fails one call, where the SDK would fail the whole session.
type statusError struct {
	status int
	// isSessionExpired is set if the server no longer knows the session.
	isSessionExpired bool
	// mentionsSession is set if the body has that word, and there is no authentication challenge.
	mentionsSession bool
	retryAfter      time.Duration
	detail          string
	// rpcError is the JSON-RPC error in the body, or Missing.
	rpcError jsontree.Value
}

func (e *statusError) Error() string {
	return fmt.Sprintf("it responded with HTTP %d %s%s", e.status, http.StatusText(e.status), e.detail)
}

func (e *httpTransport) newStatusError(req *http.Request, resp *http.Response, body []byte) *statusError {
	r := &statusError{
		status: resp.StatusCode, retryAfter: upstream.ParseRetryAfter(&upstream.Response{Header: resp.Header}),
		mentionsSession: bytes.Contains(bytes.ToLower(body), []byte("session")) &&
			resp.Header.Get("WWW-Authenticate") == "",
	}
	login := oauthclient.FormatLoginCommand(e.Config.Name)
	usesOAuth := e.Config.Credentials.Type == "oauth"
	challenge := oauthclient.ParseBearerChallenge(resp.Header)
	// The protocol says 404, but servers made from the TypeScript SDK's example say 400.
	unknown := r.status == http.StatusNotFound ||
		r.status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("no valid session"))
	switch {
	case unknown && (req.Header.Get("Mcp-Session-Id") != "" || e.usesSSE && req.Method == http.MethodPost):
		r.isSessionExpired, r.detail = true, ": the session has expired"
	case r.status < 400:
		r.detail = ", which Harbor does not follow. Set endpointUrl to the server's final URL"
	case r.status == http.StatusUnauthorized && usesOAuth:
		r.detail = ". Run `" + login + "`"
	case r.status == http.StatusUnauthorized:
		r.detail = ". Check the credential in " + e.Config.File
	case usesOAuth && challenge["error"] == "insufficient_scope" && shellSafeScopes.MatchString(challenge["scope"]):
		r.detail = ". Run `" + login + " --scope " + strings.Join(strings.Fields(challenge["scope"]), ",") + "`"
	case len(body) > 0:
		r.detail = fmt.Sprintf(": %.300q", bytes.TrimSpace(body))
	}
	if r.retryAfter > 0 {
		r.detail += fmt.Sprintf(". Retry after %s", r.retryAfter.Round(time.Second))
	}
	r.rpcError = parseRPCError(body)
	return r
}

func parseRPCError(body []byte) jsontree.Value {
	message, _ := jsontree.ParseJSON(body) // Invalid JSON has no "error".
	return rpcOutcome{response: message}.getRPCError()
}

// shellSafeScopes matches scopes that are safe in a command for the user to paste.
var shellSafeScopes = regexp.MustCompile(`^[\w:./@+= -]{1,300}$`)

// isProtocolError reports whether the SDK should see an error response, from which it
// may recover by changing revision or headers.
func isProtocolError(r *statusError, body []byte) bool {
	message, _ := jsontree.ParseJSON(body) // Invalid JSON has no "error"
	return !r.isSessionExpired && (r.status == http.StatusBadRequest || r.status == http.StatusNotFound) &&
		message.GetMember("error", "code").IsPresent() && message.GetMember("id").GetKind() > jsontree.Null
}
