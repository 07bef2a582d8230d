package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// MCP says how to reach an MCP server.
type MCP struct {
	// Transport is never empty once loaded.
	Transport   string            `json:"transport" enum:"stdio,http,sse"`
	Command     string            `json:"command"`
	Args        []string          `json:"args"`
	Env         map[string]string `json:"env"`
	Cwd         string            `json:"cwd"`
	EndpointURL string            `json:"endpointUrl"`
	Headers     map[string]string `json:"headers"`
	TLS         TLS               `json:"tls"`
	// The timeouts are 0 when not given.
	RequestTimeoutMS int `json:"requestTimeoutMs" range:"1,"`
	StartTimeoutMS   int `json:"startTimeoutMs" range:"1,"`
	// AllowTools is empty to allow all.
	AllowTools []string `json:"allowTools"`
}

// GetStartTimeout returns the timeout for connecting to the server and listing its tools.
func (m *MCP) GetStartTimeout() time.Duration {
	return FromMilliseconds(cmp.Or(m.StartTimeoutMS, 10_000))
}

// GetRequestTimeout returns the timeout for one call to the service's upstream, of any kind.
func (s *Service) GetRequestTimeout() time.Duration {
	if s.MCP != nil {
		return FromMilliseconds(cmp.Or(s.MCP.RequestTimeoutMS, 30_000))
	}
	return s.API.GetRequestTimeout()
}

// IsMCPTransportHeader reports whether the MCP transport sets the header name itself, so that "mcp.headers" cannot.
func IsMCPTransportHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "mcp-param-") || slices.Contains([]string{
		"accept", "content-type", "content-length", "transfer-encoding", "last-event-id",
		"mcp-session-id", "mcp-protocol-version", "mcp-method", "mcp-name",
	}, name)
}

func (m *MCP) validateBlock(shared, own layer) error {
	at := newLocator(shared.mcp, own.mcp)
	if m.Transport == "" {
		m.Transport = "stdio"
		if m.EndpointURL != "" {
			m.Transport = "http"
		}
	}
	if err := cmp.Or(m.validateEndpoint(at), m.rejectUnusedKeys(own)); err != nil {
		return err
	}
	for name := range m.Headers {
		if IsMCPTransportHeader(name) {
			return at("headers", name).newError("has no effect, because the MCP transport sets this header; remove it")
		}
	}
	return validateHeadersAndTLS(m.Headers, m.TLS, at)
}

func (m *MCP) validateEndpoint(at locator) error {
	switch {
	case m.Transport != "stdio" && m.Command != "":
		return at("command").newError(`a server has "command" (stdio) or "endpointUrl" (http), `+
			`and this one's transport is %s`, m.Transport)
	case m.Transport != "stdio":
		return at("endpointUrl").wrapError(CheckURL(m.EndpointURL))
	case m.EndpointURL != "":
		return at("endpointUrl").newError(`needs "transport": "http"`)
	case m.Command == "":
		return at("command").newError(`is required, or "endpointUrl" for a server on HTTP`)
	}
	return nil
}

// rejectUnusedKeys rejects the service's own keys that have no effect on this server. Keys under "defaults" are
// exempt, since they apply to other services too.
func (m *MCP) rejectUnusedKeys(own layer) error {
	for key := range own.api.IterateMembers() {
		if slices.Contains([]string{"headers", "tls", "requestTimeoutMs"}, key) {
			return own.api.getChild(key).newError(`has no effect on an MCP server; move it to "mcp.%s"`, key)
		}
		return own.api.getChild(key).newError("has no effect on an MCP server; remove it")
	}
	if timeout := own.top.getChild("serviceRefreshTimeoutMs"); timeout.IsPresent() {
		return timeout.newError(`has no effect on an MCP server; use "mcp.startTimeoutMs"`)
	}
	unusedKeys, hint := []string{"args", "env", "cwd"}, `a server on HTTP takes its settings in "headers"`
	if m.Transport == "stdio" {
		unusedKeys, hint = []string{"headers", "tls"}, `a subprocess takes its settings in "env" or "args"`
	}
	for _, key := range unusedKeys {
		if value := own.mcp.getChild(key); value.IsPresent() && !isEmptyValue(value) {
			return value.newError("has no effect with the transport %q; %s", m.Transport, hint)
		}
	}
	return nil
}

func isEmptyValue(n node) bool { return slices.Contains([]string{"{}", "[]", `""`}, n.GetRaw()) }
