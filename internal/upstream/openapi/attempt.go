package openapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/auth/credential"
	"harbor/internal/catalog"
	"harbor/internal/upstream"
	"harbor/internal/urlutil"
)

const maxRedirects = 10

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
	http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// Every request shares these slices. They have no spare capacity, so append copies them.
var (
	defaultAccept         = []string{"application/json, */*;q=0.8"}
	defaultAcceptEncoding = []string{"gzip"}
	defaultUserAgent      = []string{"harbor"}
)

// requestTarget is one request within an attempt: the first, or where a redirect leads.
type requestTarget struct {
	method string
	url    *url.URL
	body   []byte
	// isCrossOrigin is set once a redirect has left the first origin.
	isCrossOrigin bool
}

// sendAttempt sends req once, following a read's redirects, within the request timeout.
func (s *Upstream) sendAttempt(
	ctx context.Context, req *upstream.Request, metadata upstream.RequestMetadata, grant credential.Grant,
) (*upstream.Response, *apierror.Error) {
	requestURL, err := url.Parse(req.URL)
	if err != nil {
		return nil, newRequestError("the spec gives this operation no valid URL")
	}
	runContext := ctx
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	attemptDeadline := time.Now().Add(s.api.GetRequestTimeout())
	timer := time.AfterFunc(s.api.GetRequestTimeout(), func() { cancel(errTimeout) })
	defer timer.Stop()

	target := requestTarget{method: req.Method, url: requestURL, body: req.Body}
	for redirects := 0; ; redirects++ {
		var transport http.RoundTripper = s.transport
		if target.isCrossOrigin {
			transport = s.redirectTransport
		}
		var tracker writeTracker
		request := s.buildHTTPRequest(target, req, metadata.Header, grant).WithContext(withWriteTracker(ctx, &tracker))
		response, err := transport.RoundTrip(request)
		if errors.Is(err, urlutil.ErrNotPublic) {
			return nil, newRedirectError(target.url, err)
		}
		if errors.Is(err, errConnectionLost) {
			s.closeIdleConnections() // The other pooled connections may be stale too, and would use up the retries.
		}
		if err != nil {
			return nil, s.newAttemptError(ctx, req, target.url, 0, redirects > 0 || tracker.hasWritten(), err, grant)
		}
		if !req.Write && redirects < maxRedirects && s.applyRedirect(&target, response) {
			drainBody(response)
			continue
		}
		if isStream(response.Header.Get("Content-Type")) {
			timer.Reset(min(time.Until(attemptDeadline), getStreamTimeout(runContext, req, metadata)))
		}
		redactor := grant.GetRedactor()
		result, err := s.readResponse(ctx, req, response, redactor)
		if err != nil {
			return nil, s.newAttemptError(ctx, req, target.url, response.StatusCode, true, err, grant)
		}
		var redirectURL *url.URL
		if redirects > 0 {
			redirectURL = target.url
		}
		s.rejectUnexpectedHTML(req, result, redirectURL, redactor)
		return result, nil
	}
}

// newRedirectError reports a redirect to an address that is not public. It omits the resolved address.
func newRedirectError(target *url.URL, cause error) *apierror.Error {
	if dialErr, ok := errors.AsType[*net.OpError](cause); ok {
		cause = dialErr.Err
	}
	return apierror.New(apierror.UpstreamFailure, "the redirect to %s was not followed: outside api.allowedOrigins, %w",
		urlutil.GetOrigin(target), cause).
		WithHint("If that origin is trusted, add it to api.allowedOrigins in the service's config.json")
}

// buildHTTPRequest builds a new request for each target, and adds the credential last.
func (s *Upstream) buildHTTPRequest(
	target requestTarget, req *upstream.Request, metadataHeader http.Header, grant credential.Grant,
) *http.Request {
	header := make(http.Header, 4+len(s.header)+len(req.Header)+len(metadataHeader))
	header["Accept"], header["User-Agent"] = selectAccept(req), defaultUserAgent
	// Setting this keeps net/http from decompressing, so that a body that does not decompress is still readable.
	if target.method != http.MethodHead && req.Header["Range"] == nil {
		header["Accept-Encoding"] = defaultAcceptEncoding
	}
	out := &http.Request{Method: target.method, URL: target.url, Header: header}
	if len(target.body) > 0 {
		// There is no GetBody, so net/http cannot send it again by itself.
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(target.body)), int64(len(target.body))
	}
	if target.isCrossOrigin {
		for _, name := range []string{"Accept", "Accept-Language", "Content-Type", "Range"} {
			if values := req.Header[name]; values != nil {
				header[name] = values
			}
		}
		return out
	}
	maps.Copy(header, s.header)
	maps.Copy(header, req.Header)
	maps.Copy(header, metadataHeader)
	out.Host = s.header.Get("Host")
	grant.ApplyToRequest(out)
	if req.Write && out.Body == nil {
		// net/http resends a bodiless request that has one of these keys when a
		// reused connection drops. It looks for them by their canonical spelling only.
		for _, name := range idempotencyHeaders {
			if values := header[name]; values != nil {
				delete(header, name)
				header[strings.ToLower(name)] = values
			}
		}
	}
	return out
}

// applyRedirect updates target from response, and reports whether response is a redirect that can be followed.
func (s *Upstream) applyRedirect(target *requestTarget, response *http.Response) bool {
	if !slices.Contains(redirectStatuses, response.StatusCode) {
		return false
	}
	location := response.Header.Get("Location")
	next, err := target.url.Parse(location)
	if err != nil || location == "" || urlutil.GetOrigin(next) == "" {
		return false
	}
	if response.StatusCode == http.StatusSeeOther && target.method != http.MethodHead {
		target.method, target.body = http.MethodGet, nil
	}
	// A redirect that preserves the query string also echoes the API key in it.
	if s.reserved.in == catalog.InQuery || len(s.additionalKeys) > 0 {
		next.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(next.RawQuery, "&"), func(text string) bool {
			name, _, _ := strings.Cut(text, "=")
			return s.reserved.containsName(catalog.InQuery, unescapeLeniently(name))
		}), "&")
	}
	target.isCrossOrigin = target.isCrossOrigin || urlutil.GetOrigin(next) != urlutil.GetOrigin(target.url)
	target.url = next
	return true
}

// drainBody reads a short body to its end, so that the connection is kept.
func drainBody(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	_ = response.Body.Close()
}
