package openapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/upstream"
	"harbor/internal/urlutil"
)

const downloadHint = "To GET a file on the service's origin that the spec lacks, " +
	"the operator lists its path in api.downloadPaths"

// resolveEndpoint returns the endpoint for raw, which is an operation, a download or an undocumented route, and the
// values of its path variables.
func (s *Upstream) resolveEndpoint(raw *rawRequest) (*endpoint, []string, error) {
	pathFromOrigin, isBelowBase := raw.segments, true
	if raw.origin != "" {
		if raw.origin != s.servers.base.origin {
			return nil, nil, newRequestError(`the path must begin with "/", or be a URL on the service's origin, `+
				"which %s is not", schema.TruncateQuote(raw.origin)).
				WithHint("api.downloadPaths applies only to the service's own origin")
		}
		raw.segments, isBelowBase = s.cutBasePath(raw.segments, func(a, b string) bool { return a == b })
	}
	if isBelowBase {
		if e, values := s.getRoutes().findEndpoint(raw); e != nil {
			return e, values, nil
		}
	}
	// Where any route may be called, a path without an origin is always below the base URL.
	if (raw.origin != "" || !s.api.AllowUndocumented) && s.isDownload(raw.method, pathFromOrigin) {
		return s.buildDownloadEndpoint(pathFromOrigin), nil, nil
	}
	hasTrailingSlash := len(raw.segments) > 1 && raw.segments[len(raw.segments)-1] == ""
	if !isBelowBase || !s.api.AllowUndocumented || hasTrailingSlash && !s.hasNoSpec {
		return nil, nil, newRequestError("%w %s %s", upstream.ErrUnknownRoute, schema.TruncateQuote(raw.method),
			schema.TruncateQuote(raw.path))
	}
	e := newLiteralEndpoint(classifyRoute(s.api, raw.method, raw.segments), raw.segments)
	e.acceptsAnyValues = s.hasNoSpec
	return e, nil, nil
}

func newLiteralEndpoint(op *catalog.Operation, segments []string) *endpoint {
	e := &endpoint{op: op}
	for _, text := range segments {
		e.segments = append(e.segments, segment{literals: []string{text}})
	}
	return e
}

// cutBasePath returns segments without the base URL's path, and whether they begin with it and go on below it.
func (s *Upstream) cutBasePath(segments []string, isEqual func(a, b string) bool) ([]string, bool) {
	base := strings.Split(s.servers.base.path, "/")[1:]
	if len(segments) <= len(base) || !slices.EqualFunc(base, segments[:len(base)], func(escaped, text string) bool {
		return isEqual(unescapeLeniently(escaped), text)
	}) {
		return segments, false
	}
	return segments[len(base):], true
}

// isDownload reports whether api.downloadPaths allows a request for segments, which start at the origin's root.
// A path that a server could route to an operation is no download, because that operation's policy would not apply.
func (s *Upstream) isDownload(method string, segments []string) bool {
	path := "/" + strings.Join(segments, "/")
	if method != http.MethodGet || s.servers.base.origin == "" || !slices.ContainsFunc(s.api.DownloadPaths,
		func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }) {
		return false
	}
	for _, variant := range [][]string{segments, normalizeSegments(segments)} {
		below, isBelowBase := s.cutBasePath(variant, strings.EqualFold)
		if isBelowBase && s.getRoutes().findShadowingEndpoint(&endpoint{op: downloadOperation}, below) != nil {
			return false
		}
	}
	return true
}

// downloadOperation has no name, so a policy rule applies to it only if it applies to every operation.
var downloadOperation = &catalog.Operation{Method: http.MethodGet, ResultType: "*/*"}

func (s *Upstream) buildDownloadEndpoint(segments []string) *endpoint {
	below, isBelowBase := s.cutBasePath(segments, func(a, b string) bool { return a == b })
	e := newLiteralEndpoint(downloadOperation, below)
	e.acceptsAnyValues = true
	if !isBelowBase {
		e.once.Do(func() {
			e.plan = &operationPlan{args: schema.BuildArguments(e.op), baseURL: s.servers.base.origin}
		})
	}
	return e
}

// cutOrigin splits an absolute http or https URL after its origin. Any other text is returned as the path.
func cutOrigin(text string) (origin, path string) {
	if strings.HasPrefix(text, "/") {
		return "", text
	}
	scheme, rest, _ := strings.Cut(text, "://")
	host, path, _ := strings.Cut(rest, "/")
	parsed, err := url.Parse(scheme + "://" + host)
	if err != nil || parsed.User != nil || urlutil.GetOrigin(parsed) == "" {
		return "", text
	}
	return urlutil.GetOrigin(parsed), "/" + path
}
