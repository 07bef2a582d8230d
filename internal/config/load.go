package config

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// LoadSettings reads the settings: flags beat the environment, which beats gateway.json.
func LoadSettings(flags Flags, lookupEnv func(string) (string, bool)) (*Settings, error) {
	env := &environment{lookup: lookupEnv}
	s := &Settings{LookupEnv: lookupEnv}
	s.readPaths(flags, env)
	s.readServer(flags, env)
	s.readSandbox(env)
	s.readIdentity(env)
	s.readStorage(env)
	if err := errors.Join(env.errs...); err != nil {
		return nil, err
	}
	gateway, err := s.ReadGateway()
	if err != nil {
		return nil, err
	}
	s.RunTimeout, s.TraceLogPath = gateway.RunTimeout, gateway.TraceLogPath
	s.Sandbox = s.Sandbox.WithDefaults(gateway.Sandbox)
	if s.SSO, s.SSOError = s.readSSO(gateway.sso); s.SSO != nil {
		s.ResourceURI = cmp.Or(s.ResourceURI, s.PublicURL+"/mcp")
	}
	return s, nil
}

func (s *Settings) readPaths(flags Flags, env *environment) {
	absolute := func(path string) string {
		if path == "" {
			return ""
		}
		abs, err := filepath.Abs(path)
		env.addError(path, err)
		return abs
	}
	services := cmp.Or(flags.Services, env.getString("SERVICES_DIR"))
	if services == "" && !flags.Bare {
		services, s.ServicesOptional = "services", flags.Config != ""
	}
	s.ServicesDir = absolute(services)
	s.ConfigFile = absolute(flags.Config)
	s.StateDir = absolute(cmp.Or(env.getString("HARBOR_STATE_DIR"), getUserStateDir(env)))
}

func getUserStateDir(env *environment) string {
	base, subdirectory := env.getString("HOME"), ".local/state"
	switch {
	case env.getString("XDG_STATE_HOME") != "":
		base, subdirectory = env.getString("XDG_STATE_HOME"), ""
	case runtime.GOOS == "windows":
		base, subdirectory = env.getString("LOCALAPPDATA"), ""
	case runtime.GOOS == "darwin":
		subdirectory = "Library/Application Support"
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, subdirectory, "harbor")
}

func (s *Settings) readServer(flags Flags, env *environment) {
	if s.Listen = flags.Listen; s.Listen == "" {
		host := strings.Trim(cmp.Or(env.getString("MCP_HOST"), "127.0.0.1"), "[]")
		s.Listen = net.JoinHostPort(host, strconv.Itoa(env.getInt("MCP_PORT", "0,65535", 3333)))
		s.Stdio = env.getEnum("MCP_TRANSPORT", "http", "http", "stdio") == "stdio"
	} else if _, _, err := net.SplitHostPort(s.Listen); err != nil {
		env.addError("--listen", errors.New("must be HOST:PORT, such as 127.0.0.1:3333"))
	}
	s.Stdio = s.Stdio || flags.Stdio
	s.Tools = cmp.Or(flags.Tools, Scoped)
	env.addError("--tools", checkEnum(s.Tools, []string{Scoped, Unified, RunJS}))

	execution, set := env.lookup("HARBOR_MCP_EXECUTION_ENABLED")
	s.ExecutionEnabled = !set || execution == "true"
	s.PublicURL = strings.TrimRight(env.getURL("HARBOR_PUBLIC_URL"), "/")
	s.AllowedHosts = env.getList("HARBOR_ALLOWED_HOSTS")

	level := env.getEnum("LOG_LEVEL", "info", "trace", "debug", "info", "warn", "error", "fatal", "silent")
	s.LogLevel = logLevels[level]
	s.Audit = env.getBool("ENABLE_AUDIT", true)
	s.AgentName = cmp.Or(env.getString("MCP_AGENT_NAME"), "mcp-agent")
}

func (s *Settings) readSandbox(env *environment) {
	s.Sandbox = Limits{
		MemoryLimitMB:      env.getInt("SANDBOX_MEMORY_MB", "1,2048", 0),
		ExecuteTimeoutMS:   env.getInt("SANDBOX_EXECUTE_TIMEOUT_MS", "1,", 0),
		SearchTimeoutMS:    env.getInt("SANDBOX_SEARCH_TIMEOUT_MS", "1,", 0),
		MaxAPICalls:        env.getInt("SANDBOX_MAX_API_CALLS", "1,", 0),
		MaxConcurrentCalls: env.getInt("SANDBOX_MAX_CONCURRENT_CALLS", "1,", 0),
		MaxOutputBytes:     env.getInt("SANDBOX_MAX_OUTPUT_BYTES", "1,", 0),
	}
	s.Isolation = env.getEnum("SANDBOX_ISOLATION", "wasm", "wasm", "process")
	s.MaxRuns = env.getInt("SANDBOX_MAX_RUNS", "1,", 0)
	s.MaxSandboxMemoryMB = env.getInt("SANDBOX_TOTAL_MEMORY_MB", "1,", 0)
}

func (s *Settings) readIdentity(env *environment) {
	s.Token = env.getString("HARBOR_TOKEN")
	s.AdminToken = env.getString("HARBOR_ADMIN_TOKEN")
	s.MetricsToken = env.getString("HARBOR_METRICS_TOKEN")
	s.SecretKey = env.getString("HARBOR_SECRET_KEY")
	s.ClientToken = env.getString("MCP_TOKEN")
	if s.AdminToken != "" && (s.AdminToken == s.Token || s.AdminToken == s.ClientToken) {
		env.addError("HARBOR_ADMIN_TOKEN",
			errors.New("must differ from HARBOR_TOKEN and MCP_TOKEN, or an agent could approve its own calls"))
	}

	s.ResourceURI = env.getURL("HARBOR_RESOURCE_URI")
	s.Audiences = env.getList("HARBOR_AUDIENCES")
	s.AuthServers = env.getList("HARBOR_AUTH_SERVERS")
	for _, server := range s.AuthServers {
		env.addError("HARBOR_AUTH_SERVERS", CheckURL(server))
	}
	s.ScopesSupported = env.getList("HARBOR_SCOPES_SUPPORTED")
	s.SharedIntrospection = env.getBool("HARBOR_SHARED_INTROSPECTION", false)
}

func (s *Settings) readStorage(env *environment) {
	// The packages that implement these types say which ones exist.
	s.TokenCache = env.getCache("TOKEN_CACHE_", cmp.Or(env.getString("TOKEN_CACHE_TYPE"), "in-memory"))
	s.IdempotencyCache = env.getCache("IDEMPOTENCY_", env.getString("IDEMPOTENCY_TYPE"))
	s.TokenCacheTTL = FromMilliseconds(env.getInt("AUTH_TOKEN_CACHE_TTL_MS", "0,", 300_000))
	s.ApprovalTTL = env.getDuration("HARBOR_APPROVAL_TTL_MS", 3_600_000)
	s.ResultTTL = env.getDuration("HARBOR_RESULT_TTL_MS", 86_400_000)
	s.ResultQuotaMB = env.getInt("HARBOR_RESULT_QUOTA_MB", "1,1048576", 128)

	s.Store = env.getString("HARBOR_STORE")
	if strings.Contains(s.Store, "://") && (s.SecretKey == "" || s.AdminToken == "") {
		env.addError("HARBOR_STORE",
			errors.New("replicas that share a server must all be given HARBOR_SECRET_KEY and HARBOR_ADMIN_TOKEN"))
	}
}

var logLevels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn,
	"error": slog.LevelError, "fatal": slog.LevelError, "silent": slog.LevelError + 1,
}
