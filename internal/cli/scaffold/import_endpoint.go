package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/redact"
	"harbor/internal/urlutil"
)

// urlKeys are the clients' keys for a server's URL, in order of precedence.
var urlKeys = []string{"httpUrl", "url", "serverUrl", "uri"}

func isRemoteTransport(transport string) bool {
	return transport == "sse" || transport == "remote" || strings.HasSuffix(transport, "http")
}

func (im *importer) readEndpoint(transport string) error {
	endpoint := im.entry.consumeMember(urlKeys...).GetText()
	if !strings.Contains(endpoint, "{") && config.CheckURL(endpoint) != nil {
		return errors.New("its URL does not start with http:// or https://; " +
			"Harbor connects over stdio, Streamable HTTP or SSE")
	}
	m := &im.config.MCP
	m.Transport, m.EndpointURL = "http", im.importValue(endpoint, isLikelySecret, "URL", "its URL")
	// A client that is given no transport falls back to SSE, which such a path usually serves.
	path, _, _ := strings.Cut(endpoint, "?")
	isUnspecified := (transport == "" || transport == "remote") && !im.isLiteral() &&
		!im.entry.value.GetMember("httpUrl").IsPresent()
	if transport == "sse" || isUnspecified && strings.HasSuffix(strings.TrimSuffix(path, "/"), "/sse") {
		m.Transport = "sse"
	}

	im.readHeaders()
	if name := im.entry.consumeMember("bearer_token_env_var").GetText(); name != "" {
		im.config.Credentials = credentials{Type: "bearer", Token: im.referenceClientVariable(name)}
	} else if im.entry.consumeMember("bearer_token").IsPresent() {
		im.config.Credentials = credentials{Type: "bearer", Token: im.newVariable("TOKEN", "its bearer_token")}
	}
	if im.config.Credentials.Type == "" {
		im.readOAuth()
	}
	if im.config.Credentials.Type == "" {
		im.selectKeyHeader()
	}
	return nil
}

// readHeaders converts Authorization to the credential, and the other headers to "mcp.headers".
func (im *importer) readHeaders() {
	im.config.MCP.Headers = map[string]string{}
	for name, value := range im.entry.consumeMember("headers", "http_headers").IterateMembers() {
		text := im.normalizeShellVariable(value.GetText())
		switch scheme, token, _ := strings.Cut(text, " "); {
		case config.IsMCPTransportHeader(name):
			im.addNote("Its %q header was not imported, because the transport sets it.", name)
		case strings.EqualFold(name, "Authorization") && strings.EqualFold(scheme, "Bearer"):
			token = im.importValue(token, newValueClassifier(name), "TOKEN",
				`its Authorization header, after "Bearer "`)
			im.config.Credentials = credentials{Type: "bearer", Token: token}
		default:
			im.setHeader(name, im.importValue(text, newValueClassifier(name), name, "the value of its "+name+" header"))
		}
	}
	for name, variable := range im.entry.consumeMember("env_http_headers").IterateMembers() {
		im.setHeader(name, im.referenceClientVariable(variable.GetText()))
	}
}

func (im *importer) setHeader(name, value string) {
	if strings.EqualFold(name, "Authorization") {
		im.config.Credentials = credentials{Type: "api-key", In: "header", Name: name, Value: value}
	} else {
		im.config.MCP.Headers[name] = value
	}
}

// selectKeyHeader makes the first header that is named like a secret the credential, if there is one.
func (im *importer) selectKeyHeader() {
	headers := im.config.MCP.Headers
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if redact.IsSecretName(name) {
			im.config.Credentials = credentials{
				Type: "api-key", In: "header", Name: escapeReferences(name), Value: headers[name],
			}
			delete(headers, name)
			return
		}
	}
	im.omitCredentials()
}

// loginSettings are the keys that only an "oauth" credential has.
type loginSettings struct {
	TokenFile             string            `json:"tokenFile,omitempty"`
	ClientSecretEnv       string            `json:"clientSecretEnv,omitempty"`
	Scopes                []string          `json:"scopes,omitempty"`
	Issuer                string            `json:"issuer,omitempty"`
	AuthorizationEndpoint string            `json:"authorizationEndpoint,omitempty"`
	TokenEndpoint         string            `json:"tokenEndpoint,omitempty"`
	RedirectURI           string            `json:"redirectUri,omitempty"`
	Resource              string            `json:"resource,omitempty"`
	AuthorizationParams   map[string]string `json:"authorizationParams,omitempty"`
}

// readOAuth sets the credential if the server has any OAuth setting.
func (im *importer) readOAuth() {
	key, auth := "oauth", im.entry.value.GetMember("auth")
	if !im.entry.value.GetMember(key).IsPresent() && (auth.GetKind() == jsontree.Object || auth.GetText() == key) {
		key = "auth"
	}
	block := &trackedObject{value: im.entry.consumeMember(key)}
	if block.value.GetText() == "false" || block.consumeMember("enabled").GetText() == "false" {
		return
	}
	scopes := block.consumeMember("scopes", "scope")
	if !scopes.IsPresent() {
		scopes = im.entry.consumeMember("scopes", "oauthScopes")
	}
	resource := im.entry.consumeMember("oauth_resource")
	if !block.value.IsPresent() && !scopes.IsPresent() && !resource.IsPresent() {
		return
	}

	importURL := func(value jsontree.Value, suffix string) string {
		return im.importValue(value.GetText(), isLikelySecret, suffix, "its OAuth "+suffix)
	}
	c := credentials{Type: "oauth", TokenFile: loginTokenFile, Resource: importURL(resource, "resource")}
	c.ClientID = im.importValue(block.consumeMember("clientId", "client_id", "CLIENT_ID").GetText(),
		redact.ContainsTokenPrefix, "CLIENT_ID", "its OAuth client ID")
	for _, scope := range append(listStrings(scopes), strings.Fields(scopes.GetText())...) {
		c.Scopes = append(c.Scopes, escapeReferences(scope))
	}
	c.RedirectURI = importURL(block.consumeMember("redirectUri", "callback_url"), "redirect")
	if c.RedirectURI == "" {
		if port := block.consumeMember("callbackPort"); port.GetKind() == jsontree.Number {
			c.RedirectURI = fmt.Sprintf("http://localhost:%s/callback", port.GetText())
		}
	}
	if audiences := listStrings(block.consumeMember("audiences")); audiences != nil {
		c.AuthorizationParams = map[string]string{"audience": escapeReferences(strings.Join(audiences, " "))}
	}
	c.Issuer = importURL(block.consumeMember("issuer"), "issuer")
	if c.ClientID != "" {
		c.ClientSecretEnv = im.importClientSecret(block.consumeMember("clientSecret", "client_secret", "CLIENT_SECRET"))
		authorizationURL, err := url.Parse(block.value.GetMember("authorizationUrl").GetText())
		if err == nil && authorizationURL.Host != "" && block.value.GetMember("tokenUrl").IsPresent() {
			c.Issuer = cmp.Or(c.Issuer, escapeReferences(urlutil.GetOrigin(authorizationURL)))
			c.AuthorizationEndpoint = importURL(block.consumeMember("authorizationUrl"), "authorizationUrl")
			c.TokenEndpoint = importURL(block.consumeMember("tokenUrl"), "tokenUrl")
		}
	}
	im.config.Credentials = c
	im.reportUnconsumedKeys(block, key+".")
	im.addNote("It uses OAuth. Run: harbor auth login --server %s", im.Name)
}

// importClientSecret returns the name of the variable for secret, or "" if there is no secret.
func (im *importer) importClientSecret(secret jsontree.Value) string {
	text := im.normalizeShellVariable(secret.GetText())
	if text == "" {
		return ""
	}
	const suffix, description = "CLIENT_SECRET", "its OAuth client secret"
	reference := im.importValue(text, func(string) bool { return true }, suffix, description)
	if name := strings.TrimSuffix(strings.TrimPrefix(reference, "${"), "}"); im.hasVariable(name) {
		return name
	}
	return strings.Trim(im.newVariable(suffix, description), "${}")
}
