package authserver

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"harbor/internal/textutil"
	"harbor/internal/urlutil"
)

const (
	// A registration expires after unusedClientLifetime, unless a user has authorized the client.
	unusedClientLifetime = 24 * time.Hour
	usedClientLifetime   = 90 * 24 * time.Hour

	maxRedirectURICount          = 10
	maxRedirectURIBytes          = 512
	maxClientMetadataBytes       = 16 << 10
	maxConcurrentMetadataFetches = 32
)

var (
	grantTypes = []string{"authorization_code", "refresh_token"}
	// editorSchemes are the private-use schemes of MCP clients that do not use a reverse domain name.
	editorSchemes = []string{"cursor", "vscode", "vscode-insiders", "windsurf"}
)

// clientMetadata is the part of a client's RFC 7591 metadata that Harbor uses.
type clientMetadata struct {
	Name         string   `json:"client_name,omitzero"`
	RedirectURIs []string `json:"redirect_uris"`
}

// normalizeMetadata checks the redirect URIs, and reduces the name to one short line of visible characters.
func (c *clientMetadata) normalizeMetadata() error {
	if count := len(c.RedirectURIs); count == 0 || count > maxRedirectURICount {
		return newProtocolError("invalid_redirect_uri",
			"redirect_uris has %d entries; expected 1 to %d.", count, maxRedirectURICount)
	}
	for _, uri := range c.RedirectURIs {
		if !isValidRedirectURI(uri) {
			return newProtocolError("invalid_redirect_uri", "The redirect URI %.100q must use https, http on loopback "+
				"or a reverse-domain scheme, with at most %d ASCII characters and no user or fragment.",
				uri, maxRedirectURIBytes)
		}
	}
	visible := strings.FieldsFunc(c.Name, func(r rune) bool { return !unicode.IsPrint(r) })
	c.Name = textutil.TruncateLine(strings.Join(visible, " "), maxNameBytes)
	return nil
}

func isValidRedirectURI(uri string) bool {
	parsed, err := url.Parse(uri)
	if err != nil || len(uri) > maxRedirectURIBytes || !isPrintableASCII(uri) || strings.ContainsAny(uri, `# \`) ||
		parsed.User != nil || !isPrintableASCII(parsed.Host) {
		return false
	}
	return urlutil.IsSecureURL(parsed) || strings.Contains(parsed.Scheme, ".") && parsed.Opaque == "" ||
		slices.Contains(editorSchemes, parsed.Scheme)
}

func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// allowsRedirectURI compares exactly, except for the port of a loopback URI (RFC 8252, section 7.3).
func (c *clientMetadata) allowsRedirectURI(uri string) bool {
	return isValidRedirectURI(uri) && slices.ContainsFunc(c.RedirectURIs, func(registered string) bool {
		return removeLoopbackPort(registered) == removeLoopbackPort(uri)
	})
}

func removeLoopbackPort(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "http" || !urlutil.IsLoopback(parsed.Host) {
		return uri
	}
	parsed.Host = strings.TrimSuffix(parsed.Host, ":"+parsed.Port())
	return parsed.String()
}

// registerClient stores nothing: the client ID is the encrypted metadata. Anonymous registrations can
// therefore neither fill the store nor exhaust a quota that other clients need.
func (s *Server) registerClient(w http.ResponseWriter, r *http.Request) error {
	var client clientMetadata
	if err := json.UnmarshalRead(r.Body, &client); err != nil {
		return newProtocolError("invalid_client_metadata",
			"The body must be a JSON object of at most %d bytes, with an array redirect_uris.", maxRequestBytes)
	}
	if err := client.normalizeMetadata(); err != nil {
		return err
	}
	clientID, err := s.opts.Codec.encodeValue(clientPurpose, client, unusedClientLifetime)
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusCreated, map[string]any{
		"client_id": clientID, "client_id_issued_at": time.Now().Unix(),
		"client_name": client.Name, "redirect_uris": client.RedirectURIs,
		"grant_types": grantTypes, "response_types": []string{"code"}, "token_endpoint_auth_method": "none",
	})
	return nil
}

func formatClientKey(clientHash string) string { return "sso/client/" + clientHash }

func isMetadataURL(clientID string) bool { return strings.Contains(clientID, "://") }

func (s *Server) resolveClient(ctx context.Context, clientID string) (clientMetadata, error) {
	if isMetadataURL(clientID) {
		return s.fetchClientMetadata(ctx, clientID)
	}
	client, err := s.opts.Codec.decodeValue[clientMetadata](clientPurpose, clientID)
	if errors.Is(err, ErrExpired) {
		record, err := s.opts.Records.GetRecord(ctx, formatClientKey(hashText(clientID)))
		if err != nil || record != nil {
			return client, err
		}
	}
	if errors.Is(err, ErrInvalid) || errors.Is(err, ErrExpired) {
		return client, newProtocolError("invalid_client",
			"The client_id is unknown or has expired. Remove this server from your MCP client, and add it again.")
	}
	return client, err
}

// fetchClientMetadata reads a client ID metadata document.
func (s *Server) fetchClientMetadata(ctx context.Context, clientID string) (clientMetadata, error) {
	var document struct {
		clientMetadata
		ClientID    string   `json:"client_id"`
		AuthMethod  string   `json:"token_endpoint_auth_method"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
	parsed, err := url.Parse(clientID)
	if err != nil || parsed.Scheme != "https" || !isValidRedirectURI(clientID) || len(parsed.Path) < 2 ||
		path.Clean(parsed.Path) != strings.TrimSuffix(parsed.Path, "/") {
		return clientMetadata{}, newProtocolError("invalid_client",
			"A client_id URL must use https and have a path, with no user, fragment or dot segment.")
	}
	body, err := s.downloadDocument(ctx, clientID)
	if err != nil {
		s.opts.Log.Info("could not fetch a client's metadata", "url", clientID, "error", urlutil.GetErrorCause(err))
		return clientMetadata{}, newProtocolError("invalid_client", "The metadata at %s could not be fetched. It must "+
			"be at a public address, without a redirect, and have at most %d bytes.", clientID, maxClientMetadataBytes)
	}
	if json.Unmarshal(body, &document) != nil || document.ClientID != clientID || document.Name == "" {
		return clientMetadata{}, newProtocolError("invalid_client",
			"The metadata at %s must be a JSON object with client_name, and with its own URL as client_id.", clientID)
	}
	if cmp.Or(document.AuthMethod, "none") != "none" && !slices.Contains(document.AuthMethods, "none") {
		return clientMetadata{}, newProtocolError("invalid_client", `token_endpoint_auth_method must be "none".`)
	}
	err = document.normalizeMetadata()
	return document.clientMetadata, err
}

func (s *Server) downloadDocument(ctx context.Context, documentURL string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case s.metadataSemaphore <- struct{}{}:
		defer func() { <-s.metadataSemaphore }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, documentURL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := s.metadataClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New("the response has status " + response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxClientMetadataBytes))
}
