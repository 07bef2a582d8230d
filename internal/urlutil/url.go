// Package urlutil normalizes and classifies URLs and IP addresses.
package urlutil

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// GetOrigin returns u's normalized origin, or "" unless u is an HTTP URL.
func GetOrigin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	if defaultPort == "" || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// MatchOrigins returns a predicate for URLs that share an origin with one of urls. It ignores invalid entries.
func MatchOrigins(urls ...string) func(*url.URL) bool {
	origins := map[string]bool{}
	for _, text := range urls {
		if parsed, err := url.Parse(text); err == nil && GetOrigin(parsed) != "" {
			origins[GetOrigin(parsed)] = true
		}
	}
	return func(target *url.URL) bool { return origins[GetOrigin(target)] }
}

// GetHostname returns the name in a host, in lower case and without a port or a final dot.
func GetHostname(hostport string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostport}).Hostname(), "."))
}

// IsLoopback reports whether a host, with or without a port, names this machine.
func IsLoopback(hostport string) bool {
	name := GetHostname(hostport)
	if name == "localhost" {
		return true
	}
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.IsLoopback()
}

// GetErrorCause drops the URL that net/http puts in an error, since it may hold a secret.
func GetErrorCause(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
