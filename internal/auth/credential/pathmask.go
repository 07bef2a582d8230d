package credential

import (
	"net/url"
	"slices"
	"strings"

	"harbor/internal/config"
)

// maskedSegment differs from redact.Marker, because a request that has it is sent.
const maskedSegment = "[redacted]"

// PathMask replaces the secret segments of a service's base path. A request keeps the mask until its Grant is
// applied, so dry runs and approvals show no secret. A script cannot produce the mask, because brackets are
// escaped in a path value.
type PathMask struct {
	// Both are the path's escaped segments, and nil if none is secret.
	actual, masked []string
}

// NewPathMask returns the mask for a service's base URL.
func NewPathMask(api config.API) PathMask {
	base, err := url.Parse(api.GetURL())
	if err != nil {
		return PathMask{}
	}
	actual := strings.Split(new(url.URL).ResolveReference(base).EscapedPath(), "/")
	shown := slices.Clone(actual)
	for i, segment := range actual {
		if unescaped, _ := url.PathUnescape(segment); slices.Contains(api.Secrets.Segments, unescaped) {
			shown[i] = maskedSegment
		}
	}
	if slices.Equal(actual, shown) {
		return PathMask{}
	}
	return PathMask{actual, shown}
}

// MaskPath masks as much of the base path as an escaped path starts with.
func (m PathMask) MaskPath(path string) string { return replacePrefix(path, m.actual, m.masked) }

func replacePrefix(path string, from, to []string) string {
	segments := strings.Split(path, "/")
	for i := 0; i < min(len(segments), len(from)) && segments[i] == from[i]; i++ {
		segments[i] = to[i]
	}
	return strings.Join(segments, "/")
}
