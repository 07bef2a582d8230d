package config

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"
)

// Service is one service's config, with defaults merged, ${...} expanded and
// paths made absolute. The "range" and "enum" tags are checked as a file is read.
type Service struct {
	// Dir is the service's directory, or gateway.json's for one of its servers.
	Dir string `json:"-"`
	// File is where the config was read from, or would have been.
	File string `json:"-"`
	// Files are the secrets and certificates that the config names.
	Files []string `json:"-"`
	// Digest changes when the merged and expanded config does.
	Digest string `json:"-"`
	// SharedAuth is set when "defaults" decides which tokens open the service, so they open others too.
	SharedAuth bool `json:"-"`
	// LookupEnv reads the environment that the config was expanded in.
	LookupEnv func(string) (string, bool) `json:"-"`
	// nameNode is absent if Name is that of the directory.
	nameNode node

	Name             string `json:"name"`
	Description      string `json:"description"`
	Enabled          bool   `json:"enabled"`
	RefreshMS        int    `json:"serviceRefreshIntervalMs" range:"0,"`
	RefreshTimeoutMS int    `json:"serviceRefreshTimeoutMs" range:"1,"`

	API API `json:"api"`
	// MCP is nil for an OpenAPI service.
	MCP  *MCP `json:"mcp"`
	Spec Spec `json:"spec"`
	// GraphQL is nil for a service of another kind.
	GraphQL *GraphQL `json:"graphql"`

	// Auth.Type and Credentials.Type are empty when not given. The other two
	// always have a Type.
	Auth           Strategy `json:"auth"`
	Credentials    Strategy `json:"credentials"`
	CircuitBreaker Strategy `json:"circuitBreaker"`
	Idempotency    Strategy `json:"idempotency"`

	Policy Policy `json:"policy"`
	// Paging is keyed by an operation's name or id, or by "*".
	Paging map[string]PagingRule `json:"paging"`
	// Sandbox is the service's own limits; Or(Settings.Sandbox) gives the rest.
	Sandbox Limits `json:"sandbox"`
}

// API says how to reach an HTTP upstream.
type API struct {
	BaseURL  string `json:"baseUrl"`
	Protocol string `json:"protocol" enum:"http,https"`
	Host     string `json:"host"`
	Port     int    `json:"port" range:"1,65535"`
	BasePath string `json:"basePath"`

	RequestTimeoutMS  int               `json:"requestTimeoutMs" range:"1,"`
	MaxRetries        int               `json:"maxRetries" range:"0,"`
	Headers           map[string]string `json:"headers"`
	TLS               TLS               `json:"tls"`
	MaxResponseBytes  int               `json:"maxResponseBytes" range:"1,"`
	AllowedOrigins    []string          `json:"allowedOrigins"`
	AllowUndocumented bool              `json:"allowUndocumented"`
	AdditionalKeys    []APIKey          `json:"additionalKeys"`
	// DownloadPaths are globs over paths from the origin's root.
	DownloadPaths []string `json:"downloadPaths"`
	// The items of these two are read by SplitOperationSelector.
	ReadOperations        []string `json:"readOperations"`
	DestructiveOperations []string `json:"destructiveOperations"`

	// Secrets covers an MCP server's endpointUrl too.
	Secrets Secrets `json:"-"`
}

// GetURL returns the base URL that the config gives in either form, without a
// trailing slash, or "" if it is left to the spec's servers.
func (a API) GetURL() string {
	if a.Host == "" {
		return strings.TrimRight(a.BaseURL, "/")
	}
	host := net.JoinHostPort(strings.Trim(a.Host, "[]"), strconv.Itoa(a.Port))
	host = strings.TrimSuffix(host, ":0")
	return strings.TrimRight(cmp.Or(a.Protocol, "http")+"://"+host+"/"+strings.TrimLeft(a.BasePath, "/"), "/")
}

// GetRequestTimeout is RequestTimeoutMS as a duration.
func (a API) GetRequestTimeout() time.Duration { return FromMilliseconds(a.RequestTimeoutMS) }

// FromMilliseconds converts a setting in milliseconds.
func FromMilliseconds(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }

// TLS names PEM files: a client certificate with its key, and roots to trust.
type TLS struct {
	CertPath string `json:"certPath"`
	KeyPath  string `json:"keyPath"`
	CAPath   string `json:"caPath"`
}

// Spec says where an OpenAPI document comes from.
type Spec struct {
	// Source is never empty once loaded.
	Source string `json:"source" enum:"file,url,url-with-fallback,none"`
	URL    string `json:"url"`
}

// Policy is a service's rules, those from "defaults" first.
type Policy struct {
	// Default is empty when not given, which means "allow".
	Default string `json:"default" enum:"allow,approve,block"`
	Rules   []Rule `json:"rules"`
}

// Rule is one rule of a policy.
type Rule struct {
	Name       string   `json:"name"`
	Operations []string `json:"operations,omitzero"`
	When       string   `json:"when,omitzero"`
	Effect     string   `json:"effect" enum:"allow,approve,block"`
	Reason     string   `json:"reason,omitzero"`
	// Shared is set for a rule from "defaults", whose globs need not match in
	// every service.
	Shared bool `json:"-"`
}

// Limits bound one run; 0 is unset.
type Limits struct {
	MemoryLimitMB      int `json:"memoryLimitMb" range:"1,2048"`
	ExecuteTimeoutMS   int `json:"executeTimeoutMs" range:"1,"`
	SearchTimeoutMS    int `json:"searchTimeoutMs" range:"1,"`
	MaxAPICalls        int `json:"maxApiCalls" range:"1,"`
	MaxConcurrentCalls int `json:"maxConcurrentCalls" range:"1,"`
	MaxOutputBytes     int `json:"maxOutputBytes" range:"1,"`
	JobTimeoutMS       int `json:"jobTimeoutMs" range:"1,"`
	JobMaxAPICalls     int `json:"jobMaxApiCalls" range:"1,"`
}

// WithDefaults returns l with its unset fields taken from other.
func (l Limits) WithDefaults(other Limits) Limits {
	return Limits{
		MemoryLimitMB:      cmp.Or(l.MemoryLimitMB, other.MemoryLimitMB),
		ExecuteTimeoutMS:   cmp.Or(l.ExecuteTimeoutMS, other.ExecuteTimeoutMS),
		SearchTimeoutMS:    cmp.Or(l.SearchTimeoutMS, other.SearchTimeoutMS),
		MaxAPICalls:        cmp.Or(l.MaxAPICalls, other.MaxAPICalls),
		MaxConcurrentCalls: cmp.Or(l.MaxConcurrentCalls, other.MaxConcurrentCalls),
		MaxOutputBytes:     cmp.Or(l.MaxOutputBytes, other.MaxOutputBytes),
		JobTimeoutMS:       cmp.Or(l.JobTimeoutMS, other.JobTimeoutMS),
		JobMaxAPICalls:     cmp.Or(l.JobMaxAPICalls, other.JobMaxAPICalls),
	}
}

// NewService returns the config of a service that sets nothing but its name.
func NewService(name string) *Service {
	return &Service{
		Name:             name,
		Enabled:          true,
		RefreshTimeoutMS: 10_000,
		API:              API{RequestTimeoutMS: 30_000, MaxRetries: 1, MaxResponseBytes: 16 << 20},
		Spec:             Spec{Source: "file"},
		CircuitBreaker:   Strategy{Type: "count-based"},
		Idempotency:      Strategy{Type: "noop"},
	}
}
