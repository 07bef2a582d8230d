package config

import (
	"strings"
	"testing"

	"harbor/internal/redact"
)

func TestSecretsOutsideCredentials(t *testing.T) {
	const key = "41:AAfk3x9Qm-7ZtR2vLw"
	g := readTestGateway(t, `{}`, variables{
		"KEY": key, "REGION": "us", "EMPTY": "", "SPACED": "a%20b/c", "BASE64": "k3x9/Qm7Zt/R2vLw==",
		"PLAIN": "https://api.test/api/v2/k8s/v1beta1", "KEYED": "https://api.test/bot" + key + "/v1",
		"HOST": "d3k9x2m7q1z8w4r6t5.test",
	})
	for text, expected := range map[string][2]string{
		`{"api":{"baseUrl":"https://api.test/bot${KEY}/v1"}}`:          {"bot" + key, key},
		`{"api":{"baseUrl":"https://${REGION}.test/users/${REGION}"}}`: {"us", ""},
		`{"api":{"baseUrl":"https://${HOST}/users${EMPTY}"}}`:          {"", ""},
		`{"api":{"baseUrl":"https://api.test/v1/${SPACED}"}}`:          {"a b|c", ""},
		`{"api":{"baseUrl":"${PLAIN}"}}`:                               {"", ""},
		`{"api":{"baseUrl":"${KEYED}"}}`:                               {"bot" + key, "bot" + key},
		`{"api":{"baseUrl":"https://api.test/` + key + `"}}`:           {"", ""},
		`{"api":{"host":"api.test","basePath":"${KEY}/v1"}}`:           {key, key},
		`{"api":{"headers":{"A":"code ${KEY}","B":"${REGION}"}}}`:      {"", key},
		`{"api":{"headers":{"A":"${BASE64}"}}}`:                        {"", "k3x9/Qm7Zt/R2vLw=="},
		`{"mcp":{"endpointUrl":"https://mcp.test/${KEY}/mcp"}}`:        {key, key},
	} {
		found := mustReadServiceConfig(t, g, text).API.Secrets
		if actual := [2]string{strings.Join(found.Segments, "|"), strings.Join(found.Values, "|")}; actual != expected {
			t.Errorf("%s: actual %q, expected %q", text, actual, expected)
		}
	}
}

func TestReferencedSecretsAreRedacted(t *testing.T) {
	g := readTestGateway(t, `{}`, variables{
		"BOT_TOKEN": "hunter2", "CODE": "acme", "OPAQUE": "k3x9Qm7ZtR2vLw41", "TEAM_ID": "k3x9Qm7ZtR2vLw41",
	})
	for _, c := range []struct{ config, input, expected string }{
		{`{"api":{"baseUrl":"https://api.test/bot${BOT_TOKEN}"}}`, "hunter2 test/bothunter2/x", "hunter2 test/bot*/x"},
		{`{"api":{"headers":{"X-Tenant-Code":"${CODE}"}}}`, "acme X-Tenant-Code: acme", "acme X-Tenant-Code: *"},
		{`{"api":{"headers":{"X-Region":"${CODE}"}}}`, "X-Region: acme", "X-Region: acme"},
		{`{"mcp":{"endpointUrl":"https://mcp.test/?apiKey=hunter2"}}`, "hunter2 ?apiKey=hunter2", "hunter2 ?apiKey=*"},
		{`{"mcp":{"command":"x","args":["${OPAQUE}"]}}`, "k3x9Qm7ZtR2vLw41", "*"},
		{`{"mcp":{"command":"x","env":{"TEAM":"${TEAM_ID}"}}}`, "k3x9Qm7ZtR2vLw41", "k3x9Qm7ZtR2vLw41"},
	} {
		actual := mustReadServiceConfig(t, g, c.config).API.Secrets.NewRedactor().RedactString(c.input)
		if expected := strings.ReplaceAll(c.expected, "*", redact.Marker); actual != expected {
			t.Errorf("%s: actual %q, expected %q", c.config, actual, expected)
		}
	}
}
