package scaffold

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

// FormatRemoteSetup returns where client keeps a remote server, and the text that adds the gateway at gatewayURL.
func FormatRemoteSetup(client, gatewayURL string) (instructions, text string, err error) {
	endpoint, err := normalizeEndpoint(gatewayURL)
	if err != nil {
		return "", "", err
	}
	formatJSON := func(key string, server map[string]string) (string, error) {
		encoded, err := encodeIndentedJSON(map[string]any{key: map[string]any{"harbor": server}})
		return string(encoded), err
	}
	instructions = Clients[client].Instructions
	switch client {
	case "claude-code":
		text = "claude mcp add --transport http harbor " + QuoteShellWord(endpoint) + "\n"
	case "cursor":
		text, err = formatJSON("mcpServers", map[string]string{"url": endpoint})
	case "vscode":
		text, err = formatJSON("servers", map[string]string{"type": "http", "url": endpoint})
	case "codex":
		instructions += `, then run "codex mcp login harbor"`
		text = fmt.Sprintf("[mcp_servers.harbor]\nurl = %s\n", jsontree.AppendString(nil, endpoint))
	case "claude-desktop":
		instructions, text = "In Settings, Connectors, add a custom connector with this URL", endpoint+"\n"
	default:
		instructions, text = "Add a Streamable HTTP server with this URL", endpoint+"\n"
	}
	return instructions, text, err
}

// normalizeEndpoint appends /mcp to a URL that has no path.
func normalizeEndpoint(gatewayURL string) (string, error) {
	parsed, err := url.Parse(gatewayURL)
	if err != nil || !urlutil.IsSecureURL(parsed) || parsed.User != nil || strings.ContainsAny(gatewayURL, "?#") {
		return "", errors.New("--url must use https (or http on loopback) and have no user or query, " +
			"such as https://harbor.example.com")
	}
	if parsed.Path = strings.TrimRight(parsed.Path, "/"); parsed.Path == "" {
		parsed.Path = "/mcp"
	}
	return parsed.String(), nil
}
