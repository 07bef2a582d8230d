package scaffold

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/config"
)

// libraryVariables are read by Go's runtime and standard library.
var libraryVariables = []string{
	"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG",
}

// excludedVariables are read by config.LoadSettings, but a flag or a fixed value replaces them, or only an HTTP
// gateway needs them.
var excludedVariables = []string{
	"HOME", "XDG_STATE_HOME", "LOCALAPPDATA", "HARBOR_STATE_DIR", "SERVICES_DIR", "HARBOR_MCP_EXECUTION_ENABLED",
	"MCP_HOST", "MCP_PORT", "MCP_TRANSPORT", "HARBOR_TOKEN", "HARBOR_ADMIN_TOKEN", "HARBOR_METRICS_TOKEN",
	"HARBOR_ALLOWED_HOSTS",
}

// listSetVariables returns the variables that a stdio gateway reads and that have a value.
func listSetVariables(opts LaunchOptions) []string {
	names := slices.Clone(libraryVariables)
	// Recording the lookups covers every setting without a second list. The caller has reported any error.
	_, _ = config.LoadSettings(config.Flags{}, func(name string) (string, bool) {
		names = append(names, name)
		return opts.LookupEnv(name)
	})
	usesPostgres := strings.HasPrefix(opts.Store, "postgres")
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "OTEL_") || usesPostgres && strings.HasPrefix(name, "PG") {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		value, _ := opts.LookupEnv(name)
		return value == "" || slices.Contains(excludedVariables, name)
	})
}

const (
	outputLimitVariable = "SANDBOX_MAX_OUTPUT_BYTES"
	// codexOutputBytes leaves a margin for JSON escapes below the 48,000 bytes at which Codex removes the middle
	// of a result.
	codexOutputBytes = 40 << 10
)

// applyOutputLimit lowers the gateway's output limit to opts.ClientOutputBytes, and never raises it.
func (l *Launch) applyOutputLimit(opts LaunchOptions) {
	maxBytes, configured := opts.ClientOutputBytes, opts.ConfiguredOutputBytes
	// The default of the unified toolset is below every client's limit.
	exceedsLimit := configured > maxBytes || configured == 0 && opts.Tools != config.Unified
	if maxBytes > 0 && exceedsLimit {
		l.Fixed[outputLimitVariable] = strconv.Itoa(maxBytes)
		l.Variables = slices.DeleteFunc(l.Variables, func(name string) bool { return name == outputLimitVariable })
	}
}
