package scaffold

import (
	"slices"
	"testing"

	"harbor/internal/config"
)

func TestLaunchIncludesVariablesThatTheGatewayReads(t *testing.T) {
	t.Setenv("OTEL_SERVICE_NAME", "edge")
	env := map[string]string{
		"HTTPS_PROXY": "http://proxy.test", "no_proxy": "intranet", "SSL_CERT_FILE": "/ca.pem",
		"IDEMPOTENCY_TYPE": "redis", "REDIS_URL": "redis://cache.test", "SANDBOX_ISOLATION": "process",
		"OTEL_SERVICE_NAME": "edge", "LOG_LEVEL": "", "HOME": "/home/me", "MCP_PORT": "1", "HARBOR_TOKEN": "secret",
	}
	launch, err := NewLaunch(LaunchOptions{
		LookupEnv: func(name string) (string, bool) { return env[name], env[name] != "" },
	})
	expected := []string{
		"HTTPS_PROXY", "IDEMPOTENCY_TYPE", "OTEL_SERVICE_NAME", "REDIS_URL", "SANDBOX_ISOLATION", "SSL_CERT_FILE",
		"no_proxy",
	}
	if err != nil || !slices.Equal(launch.Variables, expected) {
		t.Errorf("actual %q, %v; expected %q", launch.Variables, err, expected)
	}
}

func TestLaunchOnlyLowersTheOutputLimit(t *testing.T) {
	for _, c := range []struct {
		client, tools   string
		configuredBytes int
		expected        string
	}{
		{"codex", config.Scoped, 0, "40960"},
		{"codex", config.RunJS, 0, "40960"},
		{"codex", config.Unified, 0, ""},
		{"codex", config.Unified, 100_000, "40960"},
		{"codex", config.Scoped, 10_000, ""},
		{"cursor", config.Scoped, 0, ""},
	} {
		launch, err := NewLaunch(LaunchOptions{
			Tools: c.tools, LookupEnv: lookupEmptyEnv,
			ConfiguredOutputBytes: c.configuredBytes, ClientOutputBytes: Clients[c.client].MaxOutputBytes,
		})
		if actual := launch.Fixed[outputLimitVariable]; err != nil || actual != c.expected {
			t.Errorf("%+v gave %q, %v", c, actual, err)
		}
	}
}
