package config

import (
	"fmt"
	"path/filepath"
	"testing"

	"harbor/internal/testenv"
)

func TestSSOErrorNamesTheKey(t *testing.T) {
	const (
		publicURL = "https://harbor.example"
		format    = `{"sso": {"issuer": %q, "clientId": "harbor", "clientSecret": %q%s}}`
		allowAll  = `, "allowAllUsers": true`
	)
	for _, test := range []struct{ publicURL, issuer, secret, members, expected string }{
		{publicURL, "https://id.example", "${SECRET}", allowAll, "<nil>"},
		{"http://harbor.example", "https://id.example", "${SECRET}", allowAll, "HARBOR_PUBLIC_URL"},
		{"", "https://id.example", "${SECRET}", allowAll, "HARBOR_PUBLIC_URL"},
		{publicURL, "http://id.example", "${SECRET}", allowAll, "sso.issuer"},
		{publicURL, "https://id.example", "literal", allowAll, "sso.clientSecret"},
		{publicURL, "https://id.example", "${UNSET}", allowAll, "UNSET is not set"},
		{publicURL, "https://id.example", "${SECRET}", `, "allowedGroups": []`, "requires one of allowedGroups"},
		{publicURL, "https://id.example", "${SECRET}", allowAll + `, "allowedGroups": ["a"]`, "cannot be combined"},
		{publicURL, "https://id.example", "${SECRET}", `, "allowedEmailDomains": ["@a.example"]`, "domain names"},
	} {
		directory := t.TempDir()
		text := fmt.Sprintf(format, test.issuer, test.secret, test.members)
		testenv.WriteFiles(t, directory, map[string]string{"gateway.json": text})
		flags := Flags{Config: filepath.Join(directory, "gateway.json")}
		settings, err := LoadSettings(flags, func(name string) (string, bool) {
			value, ok := map[string]string{"HARBOR_PUBLIC_URL": test.publicURL, "SECRET": "value"}[name]
			return value, ok
		})
		testenv.RequireNoError(t, err)
		testenv.AssertContains(t, fmt.Sprint(settings.SSOError), test.expected)
	}
}
