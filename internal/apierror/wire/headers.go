package wire

import (
	"net/http"
	"slices"
	"strings"
)

var failureHeaderNames = []string{"location", "retry-after", "retry-after-ms", "www-authenticate", "allow"}

// SelectFailureHeaders returns the value of Failure.Headers for a response's header.
func SelectFailureHeaders(header http.Header) map[string]string {
	selected := map[string]string{}
	for name, values := range header {
		name = strings.ToLower(name)
		if slices.Contains(failureHeaderNames, name) ||
			strings.Contains(strings.ReplaceAll(name, "-", ""), "ratelimit") {
			selected[name] = strings.Join(values, ", ")
		}
	}
	return selected
}
