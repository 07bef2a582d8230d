package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/auth/credential"
	"harbor/internal/config"
	"harbor/internal/redact"
)

const (
	maxAttempts       = 4
	maxErrorBodyBytes = 64 << 10
	// lingerTimeout bounds work that no caller waits for: the end of a stream or of a session.
	lingerTimeout = time.Second
)

// httpTransport is a server on Streamable HTTP or HTTP+SSE. It is the SDK's http.RoundTripper,
// and sends every request to the configured origin and nowhere else.
type httpTransport struct {
	*Upstream
	session *session
	usesSSE bool
	// conn is nil until Connect has succeeded.
	conn      sdk.Connection
	transport *http.Transport
	// cookies last as long as the session, which a load balancer pins to a node with them.
	cookies *cookiejar.Jar
	// configRedactor removes the secrets in the configured headers and URL.
	configRedactor redact.Redactor
	// currentURL follows redirects within the origin, such as to a trailing slash.
	currentURL atomic.Pointer[url.URL]
	// grants are the last two credentials used, which a response may echo.
	grants atomic.Pointer[[2]credential.Grant]
}

func newHTTPTransport(s *Upstream, current *session, usesSSE bool) (*httpTransport, error) {
	endpointURL, err := url.Parse(s.Config.MCP.EndpointURL)
	if err != nil {
		return nil, errors.New("its endpointUrl is not a URL")
	}
	e := &httpTransport{
		Upstream: s, session: current, usesSSE: usesSSE, transport: http.DefaultTransport.(*http.Transport).Clone(),
		configRedactor: credential.FindHeaderSecrets(s.Config.MCP.Headers).GetRedactor().
			Join(s.Config.API.Secrets.NewRedactor()),
	}
	if s.Config.MCP.TLS != (config.TLS{}) {
		if e.transport.TLSClientConfig, err = s.Config.MCP.TLS.LoadClientConfig("mcp"); err != nil {
			return nil, err
		}
	}
	e.transport.MaxIdleConnsPerHost = e.transport.MaxIdleConns
	e.currentURL.Store(endpointURL)
	e.grants.Store(new([2]credential.Grant))
	e.cookies, err = cookiejar.New(nil)
	return e, err
}

func (e *httpTransport) Connect(ctx context.Context) (conn sdk.Connection, err error) {
	if e.usesSSE {
		conn, err = e.connectSSE(ctx)
	} else {
		transport := &sdk.StreamableClientTransport{
			Endpoint: e.currentURL.Load().String(), HTTPClient: &http.Client{Transport: e},
			MaxEventSize: maxMessageBytes,
		}
		conn, err = transport.Connect(context.Background())
	}
	if err == nil {
		e.conn = conn
	}
	return e.conn, err
}

func (e *httpTransport) Close() error {
	defer e.transport.CloseIdleConnections()
	if e.conn == nil {
		return nil
	}
	return e.conn.Close()
}

func (e *httpTransport) getRedactor() redact.Redactor {
	redactor := e.configRedactor
	for _, grant := range e.grants.Load() {
		if grant != nil {
			redactor = redactor.Join(grant.GetRedactor())
		}
	}
	return redactor
}

func (e *httpTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if exchange := getExchange(req.Context()); exchange != nil {
		return e.sendExchange(req, exchange)
	}
	switch req.Method {
	case http.MethodGet:
		return e.openNotificationStream(req), nil
	case http.MethodDelete:
		ctx, cancel := context.WithTimeout(req.Context(), lingerTimeout)
		defer cancel()
		req = req.WithContext(ctx)
	}
	resp, err := e.sendWithRetries(req, nil)
	if err == nil && !isEventStream(resp) {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessageBytes)
	}
	return resp, err
}

// sendWithRetries sends req, and retries only if the server rejected it without processing it:
// for an expired token, or with a redirect.
func (e *httpTransport) sendWithRetries(req *http.Request, exchange *exchangeState) (*http.Response, error) {
	renewed := false
	for attempts := 1; ; attempts++ {
		resp, grant, err := e.sendOnce(req, exchange)
		if err != nil || resp.StatusCode < 300 {
			return resp, err
		}
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBodyBytes)) // The status alone suffices.
		resp.Body.Close()
		redactedBody, _ := e.getRedactor().Redact(body)
		rejection := e.newStatusError(req, resp, redactedBody)
		if req.Method == http.MethodPost &&
			(rejection.isSessionExpired || rejection.status == http.StatusUnauthorized) {
			exchange.addSentCount(-1)
		}
		if req.Method == http.MethodPost && rejection.isSessionExpired {
			e.session.cancel(rejection)
		}
		if attempts == maxAttempts {
			return nil, rejection
		}
		switch renewer, canRenew := e.Credential.(credential.Renewer); {
		case rejection.status == http.StatusUnauthorized:
			if canRenew && !renewed && renewer.HandleRejection(req.Context(), grant) {
				renewed = true
				continue
			}
		case rejection.status < 400:
			if (exchange == nil || !exchange.isWrite) && e.followRedirect(resp) {
				continue
			}
		case !e.usesSSE && isProtocolError(rejection, body):
			resp.Body = io.NopCloser(bytes.NewReader(body))
			return resp, nil
		}
		return nil, rejection
	}
}

// sendOnce makes one request, with the credential added last.
func (e *httpTransport) sendOnce(
	req *http.Request, exchange *exchangeState,
) (resp *http.Response, grant credential.Grant, err error) {
	var connected atomic.Bool
	out := req.Clone(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	endpointURL := *e.currentURL.Load()
	out.URL = &endpointURL
	if req.GetBody != nil {
		out.Body, _ = req.GetBody() // the SDK's bodies are in memory
	}
	for name, value := range e.Config.MCP.Headers {
		out.Header.Set(name, value)
	}
	out.Host = cmp.Or(out.Header.Get("Host"), out.Host)
	if exchange != nil {
		maps.Copy(out.Header, exchange.header)
	}
	if out.Header.Get("Idempotency-Key") != "" || out.Header.Get("X-Idempotency-Key") != "" {
		out.GetBody = nil // or net/http would resend it when a reused connection drops
	}
	if e.Credential != nil {
		if grant, err = e.Credential.GetGrant(req.Context(), nil); err != nil {
			return nil, nil, err
		}
		grant.ApplyToRequest(out)
		if last := e.grants.Load(); last[0] != grant {
			e.grants.Store(&[2]credential.Grant{grant, last[0]})
		}
	}
	for _, cookie := range e.cookies.Cookies(&endpointURL) {
		if len(out.CookiesNamed(cookie.Name)) == 0 {
			out.AddCookie(cookie)
		}
	}
	if resp, err = e.transport.RoundTrip(out); err == nil {
		e.cookies.SetCookies(&endpointURL, resp.Cookies())
	}
	if (err == nil || connected.Load()) && req.Method == http.MethodPost {
		exchange.addSentCount(1)
	}
	return resp, grant, err
}

// followRedirect sets currentURL to the Location of resp, if that keeps the method and the origin.
func (e *httpTransport) followRedirect(resp *http.Response) bool {
	from := e.currentURL.Load()
	to, err := from.Parse(resp.Header.Get("Location"))
	keepsMethod := resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
	if err != nil || !keepsMethod || to.Scheme != from.Scheme || !strings.EqualFold(to.Host, from.Host) {
		return false
	}
	e.currentURL.Store(to)
	return true
}
