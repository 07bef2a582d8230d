package urlutil

import "net/url"

// IsSecureURL reports whether u is an https URL, or an http URL on loopback.
func IsSecureURL(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Host))
}
