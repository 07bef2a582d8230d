package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	urlPrefix  = regexp.MustCompile(`^[A-Za-z][\w+.:-]*://[^/?]*`)
	pathPrefix = regexp.MustCompile(`^(~?/|(\.\.?/)+|[A-Za-z]:\\)`)
	// standardDirectory matches the start of a path below a conventional top-level directory.
	standardDirectory = regexp.MustCompile(`^(/(app|code|config|data|dev|etc|home|media|mnt|nix|opt|private|proc|` +
		`root|run|secrets|srv|tmp|usr|var|workspaces?|Users|Volumes|Library)|[A-Za-z]:\\(Users|Windows))([/\\]|$)`)
	fileExtension = regexp.MustCompile(`\.(json|ya?ml|toml|ini|conf|env|txt|pem|key|crt|pub|p8|p12|pfx|jks|sock)$`)
	directoryName = regexp.MustCompile(`^\.?[A-Za-z][a-z]{2}[a-z\d_. -]*$`)
)

// IsLocation reports whether value is a URL or a file path.
func IsLocation(value string) bool { return urlPrefix.MatchString(value) || isFilePath(value) }

// isFilePath requires more evidence than a leading slash, which one base64 key in 64 has.
func isFilePath(value string) bool {
	prefix := pathPrefix.FindString(value)
	if prefix == "" {
		return false
	}
	if standardDirectory.MatchString(value) || fileExtension.MatchString(value) {
		return true
	}
	segments := slices.Collect(splitAtAny(value[len(prefix):], `/\`))
	if len(segments) == 0 {
		return true
	}
	if prefix == "/" && len(segments) == 1 || !directoryName.MatchString(segments[0]) {
		return false
	}
	readableBytes := 0
	for _, segment := range segments {
		if IsReadable(strings.TrimPrefix(segment, ".")) {
			readableBytes += len(segment) + len("/")
		}
	}
	return 2*readableBytes > len(value)
}
