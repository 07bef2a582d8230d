package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// gatewayFile is the shape of gateway.json.
type gatewayFile struct {
	RunTimeoutMS int            `json:"runTimeoutMs" range:"1,60000"`
	TraceLogPath string         `json:"traceLogPath"`
	Defaults     Service        `json:"defaults"`
	Servers      []inlineServer `json:"servers"`
	SSO          SSO            `json:"sso"`
}

// inlineServer is an MCP service written inline in gateway.json.
type inlineServer struct {
	Alias       string `json:"alias"`
	Description string `json:"description"`
	Enabled     bool   `json:"enabled"`
	MCP
	// Auth is what the server is sent, which a directory calls "credentials".
	Auth   Strategy              `json:"auth"`
	Policy Policy                `json:"policy"`
	Paging map[string]PagingRule `json:"paging"`
}

// Gateway is one version of gateway.json, and loads services against it.
type Gateway struct {
	RunTimeout   time.Duration
	TraceLogPath string
	// Sandbox is the limits under "defaults".
	Sandbox Limits

	settings *Settings
	defaults node
	sso      node
	servers  map[string]node
}

// ReadGateway reads gateway.json from disk; without one, the result is empty. An
// invalid structure is an error here. An invalid value, such as an unset
// variable, fails only the services that use it.
func (s *Settings) ReadGateway() (*Gateway, error) {
	var root node
	if s.ConfigFile != "" {
		var err error
		if root, err = readDocument(s.ConfigFile); err != nil {
			return nil, err
		}
	}
	if clientServers := root.getChild("mcpServers"); clientServers.IsPresent() {
		return nil, clientServers.newError(`unknown key. This is a client's file: convert it with "harbor import"`)
	}
	file := gatewayFile{RunTimeoutMS: int(DefaultRunTimeout.Milliseconds())}
	if err := root.omitKeys("$schema").decodeInto(&file); err != nil {
		return nil, err
	}
	g := &Gateway{
		RunTimeout:   FromMilliseconds(file.RunTimeoutMS),
		TraceLogPath: root.resolvePath(file.TraceLogPath),
		Sandbox:      file.Defaults.Sandbox,
		settings:     s,
		defaults:     root.getChild("defaults"),
		sso:          root.getChild("sso"),
		servers:      map[string]node{},
	}
	if name := g.defaults.getChild("name"); name.IsPresent() {
		return nil, name.newError("services cannot share a name; remove it")
	}
	for _, entry := range root.getChild("servers").listItems() {
		alias := entry.getChild("alias")
		if alias.GetText() == "" {
			return nil, alias.newError("is required")
		}
		if g.servers[alias.GetText()].IsPresent() {
			return nil, alias.newError("%q is used twice", alias.GetText())
		}
		for _, key := range []string{"token", "clientSecret", "password", "value"} {
			if secret := entry.getChild("auth", key); secret.IsPresent() && !strings.Contains(secret.GetText(), "${") {
				return nil, secret.newError("this file holds references to secrets, not their values; " +
					"write \"${NAME}\" or \"${file:PATH}\"")
			}
		}
		g.servers[alias.GetText()] = entry
	}
	return g, nil
}

// ListAliases lists the servers, sorted.
func (g *Gateway) ListAliases() []string { return slices.Sorted(maps.Keys(g.servers)) }

// ReadServer loads one of the servers.
func (g *Gateway) ReadServer(alias string) (*Service, error) {
	entry, ok := g.servers[alias]
	if !ok {
		return nil, fmt.Errorf("%s has no server %q", g.settings.ConfigFile, alias)
	}
	service := NewService(alias)
	service.File, service.Dir = g.settings.ConfigFile, filepath.Dir(g.settings.ConfigFile)
	return g.mergeLayers(service, layer{
		top:         entry.selectKeys("description", "enabled", "policy", "paging"),
		name:        entry.getChild("alias"),
		mcp:         entry.omitKeys("alias", "description", "enabled", "auth", "policy", "paging"),
		credentials: entry.getChild("auth"),
	})
}

// DefaultRunTimeout is the deadline of a run_js script if gateway.json does not set runTimeoutMs.
const DefaultRunTimeout = 30 * time.Second
