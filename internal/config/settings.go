// Package config turns flags, the environment, gateway.json and each service's
// config.json into checked, typed values.
package config

import (
	"log/slog"
	"time"
)

// Flags are the command line's settings; an empty field was not given.
type Flags struct {
	Services, Config, Listen, Tools string
	Stdio                           bool
	// Bare is set for "harbor --config FILE" with no command. A client starts
	// that from any directory, so it does not read the default ./services.
	Bare bool
}

// The toolsets.
const (
	Scoped  = "scoped"
	Unified = "unified"
	RunJS   = "run-js"
)

// Settings are what holds for the whole gateway. They do not change once loaded.
type Settings struct {
	// ServicesDir is absolute, or empty when no directory is read.
	ServicesDir string
	// ServicesOptional is set when ServicesDir is only the default and may be absent.
	ServicesOptional bool
	// ConfigFile is the absolute path of gateway.json, or empty.
	ConfigFile string

	// Listen is host:port.
	Listen           string
	Stdio            bool
	Tools            string
	ExecutionEnabled bool

	// RunTimeout is runTimeoutMs, the deadline of a run_js script.
	RunTimeout   time.Duration
	TraceLogPath string
	// Sandbox is the SANDBOX_ variables over the "defaults" of gateway.json.
	Sandbox Limits
	// Isolation is "wasm" or "process".
	Isolation string
	// MaxRuns and MaxSandboxMemoryMB bound all runs together; 0 is unset.
	MaxRuns, MaxSandboxMemoryMB int

	// TokenCache.Type is never empty.
	TokenCache    Cache
	TokenCacheTTL time.Duration
	// IdempotencyCache.Type is IDEMPOTENCY_TYPE, or empty. Service.Idempotency
	// already takes it into account.
	IdempotencyCache Cache
	ApprovalTTL      time.Duration
	ResultTTL        time.Duration
	ResultQuotaMB    int

	// PublicURL has no trailing slash.
	PublicURL           string
	AllowedHosts        []string
	ResourceURI         string
	AuthServers         []string
	ScopesSupported     []string
	SharedIntrospection bool
	// Audiences are Harbor's own audiences other than ResourceURI.
	Audiences []string
	// SSO is nil unless gateway.json has a valid "sso" block. SSOError says why the block is invalid; it
	// fails only the commands that sign users in, so the others do not need the client secret.
	SSO      *SSO
	SSOError error

	// Token, AdminToken and SecretKey are as the environment gives them. Get
	// them from package statedir, which generates those that are empty.
	Token, AdminToken, SecretKey string
	MetricsToken                 string
	// ClientToken is MCP_TOKEN, the local user's bearer.
	ClientToken string

	// StateDir is absolute, or empty if the user has no home to put it in.
	StateDir string
	// Store is a PostgreSQL or Redis URL, the path of a SQLite file, or empty
	// for the SQLite file in StateDir.
	Store string

	LogLevel slog.Level
	Audit    bool
	// AgentName is MCP_AGENT_NAME, sent as X-Request-Source.
	AgentName string

	// LookupEnv is the environment that the settings came from.
	LookupEnv func(string) (string, bool)
}

// Cache says which cache to use and how to reach each kind.
type Cache struct {
	// Type is one of package cache's.
	Type      string
	RedisURL  string
	Memcache  Memcache
	Couchbase Couchbase
	// Variable reads TOKEN_CACHE_<name> or IDEMPOTENCY_<name>, for a type with no field here.
	Variable func(name string) string
}

// Memcache is a memcached server. Timeout is 0 when unset.
type Memcache struct {
	Host    string
	Port    int
	Timeout time.Duration
}

// Couchbase is a Couchbase bucket. Port and Timeout are 0 when unset.
type Couchbase struct {
	Host                       string
	Port                       int
	Bucket, Username, Password string
	Timeout                    time.Duration
}
