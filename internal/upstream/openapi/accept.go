package openapi

import (
	"cmp"
	"net/url"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/redact"
	"harbor/internal/upstream"
	"harbor/internal/urlutil"
)

// getResultType returns the media type that the spec declares for the response to req, or "".
func getResultType(req *upstream.Request) string {
	if req.Operation == nil {
		return ""
	}
	return req.Operation.ResultType
}

// selectAccept returns the Accept header for a request that has none. It is added only on sending, because
// approvals and idempotency records are bound to req.Header, and must outlast a change to a response's type.
func selectAccept(req *upstream.Request) []string {
	switch resultType := getResultType(req); {
	case resultType == "", resultType == jsonType, strings.Contains(resultType, "*"):
		return defaultAccept
	case schema.GetFormat(resultType) == schema.JSON:
		// A server that selects its version by Accept may compare the whole header.
		return []string{resultType}
	default:
		return []string{resultType + ", */*;q=0.8"} // Its errors are often JSON.
	}
}

// rejectUnexpectedHTML fails a successful read whose response is a web page in place of data, such as a sign-in
// page. redirectURL is nil unless the read was redirected.
func (s *Upstream) rejectUnexpectedHTML(
	req *upstream.Request, result *upstream.Response, redirectURL *url.URL, redactor redact.Redactor,
) {
	if req.Write || result.Failed || !isHTML(result.Header.Get("Content-Type")) {
		return
	}
	resultType := getResultType(req)
	if strings.Contains(cmp.Or(req.Header.Get("Accept"), s.header.Get("Accept"), resultType), "html") ||
		strings.HasPrefix(result.Header.Get("Content-Disposition"), "attachment") {
		return
	}
	// Some servers label their JSON as HTML.
	if text := strings.TrimSpace(result.Data.GetText()); text == "" || isJSONDocument(text) {
		return
	}
	switch {
	case redirectURL != nil:
		// The query is omitted, since it may hold a token.
		location := urlutil.GetOrigin(redirectURL) + s.servers.mask.MaskPath(redirectURL.EscapedPath())
		result.FailureReason = "it was redirected to " + redactor.RedactString(location) +
			", an HTML page that may be for signing in; check the service's credentials"
	case schema.GetFormat(resultType) == schema.JSON && req.Operation.Result.IsPresent() &&
		req.Operation.Result.ResolveRef().GetMember("type").GetText() != "string":
		result.FailureReason = "it is an HTML page where the spec declares JSON; " +
			"check the service's credentials and api.baseUrl"
	}
	result.Failed = result.FailureReason != ""
}
