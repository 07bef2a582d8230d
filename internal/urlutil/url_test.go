package urlutil

import (
	"net/url"
	"testing"
)

func TestIsLoopback(t *testing.T) {
	for host, expected := range map[string]bool{
		"localhost": true, "LocalHost:80": true, "localhost.": true, "127.8.0.1:1": true, "[::1]": true,
		"[::ffff:127.0.0.1]:80": true,
		"":                      false, "localhost.example": false, "127.0.0.1.example": false, "0.0.0.0": false,
		"[::]:80": false,
	} {
		if IsLoopback(host) != expected {
			t.Errorf("IsLoopback(%q) = %t", host, !expected)
		}
	}
}

func TestGetOrigin(t *testing.T) {
	for address, expected := range map[string]string{
		"HTTPS://Example.test:443/a?b": "https://example.test", "http://example.test:443": "http://example.test:443",
		"http://[::1]:80": "http://[::1]", "ftp://example.test": "", "/a": "",
	} {
		if u, _ := url.Parse(address); GetOrigin(u) != expected {
			t.Errorf("Origin(%s) = %q, expected %q", address, GetOrigin(u), expected)
		}
	}
}
