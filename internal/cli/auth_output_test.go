package cli

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/config"
)

func TestAuthOutputOmitsKeyInServiceURL(t *testing.T) {
	const key = "k3x9Qm7ZtR2vLw41"
	const endpoint = "https://mcp.test/s/" + key + "/mcp"
	redactor := newURLRedactor(&config.Service{MCP: &config.MCP{EndpointURL: endpoint}})
	loginURL := "https://id.test/authorize?resource=" + url.QueryEscape(endpoint)
	urlFile := filepath.Join(t.TempDir(), "tokens", "token.json.login-url")

	var stdout strings.Builder
	printLoginURL(&stdout, loginURL, redactor, urlFile)
	if actual := stdout.String(); strings.Contains(actual, key) || !strings.Contains(actual, urlFile) {
		t.Errorf("stdout = %s", actual)
	}
	if actual, err := os.ReadFile(urlFile); string(actual) != loginURL+"\n" {
		t.Errorf("%s has %q, error = %v", urlFile, actual, err)
	}
	const expected = "https://mcp.test/s/[redacted-by-harbor]/mcp answered HTTP 503"
	if actual := redactError(errors.New(endpoint+" answered HTTP 503"), redactor); actual.Error() != expected {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}
