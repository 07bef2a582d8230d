package oauthclient

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

// offlineScope requests a refresh token from an OpenID provider.
const offlineScope = "offline_access"

// Login configures the interaction with the user who signs in.
type Login struct {
	// ShowURL receives the URL to open in a browser.
	ShowURL func(rawURL string)
	// ShowNote, if not nil, receives advice on errors that only the browser shows, and warnings.
	ShowNote func(note string)
	// Input supplies a line with the URL that the browser was redirected to.
	Input io.Reader
	// Listen also listens for the redirect, on Port or else on any free port. A
	// client that Harbor registers for itself always does, and so does a redirectUri with a port.
	Listen bool
	Port   int
	// Scopes are requested in addition to the default and the previously granted scopes.
	Scopes []string
}

func (l Login) showNote(format string, args ...any) {
	if l.ShowNote != nil {
		l.ShowNote(fmt.Sprintf(format, args...))
	}
}

// StartLogin runs the authorization code flow with PKCE, and writes the token file.
func (c *Client) StartLogin(ctx context.Context, login Login) error {
	client, err := c.getConfiguredClient()
	if err != nil {
		return err
	}
	upstream, err := c.discoverResource(ctx)
	if err != nil {
		return err
	}
	// The upstream's metadata alone must not send the client secret to a different issuer.
	old, err := c.readFile()
	if err == nil && client.Secret != "" && c.settings.Issuer == "" && !isSameIdentifier(old.Issuer, upstream.Issuer) {
		return fmt.Errorf(`the client last signed in at %q, but the server now names %s; `+
			`if the client is registered there, set "issuer" to that`, old.Issuer, upstream.Issuer)
	}
	p, err := c.discoverProvider(ctx, upstream)
	if err != nil {
		return err
	}
	scopes := c.selectScopes(p, login.Scopes)
	r := &tokenRecord{binding: p.binding, Scope: strings.Join(scopes, " ")}

	receiver, err := newCallback(c.settings.RedirectURI, rand.Text())
	if err != nil {
		return err
	}
	if login.Listen || receiver.isLocal() && (client.ID == "" || receiver.redirect.Port() != "") {
		if err := receiver.startServer(login.Port); err != nil {
			return err
		}
		defer receiver.stopServer()
	}
	if client.ID == "" {
		if client, err = c.registerClient(ctx, p, receiver.redirect.String(), r.Scope); err != nil {
			return err
		}
		r.registration = client
	}

	verifier := oauth2.GenerateVerifier()
	request := oauth2.Config{ClientID: client.ID, RedirectURL: receiver.redirect.String(), Scopes: scopes}
	if c.settings.ClientID != "" {
		login.showNote("If the issuer rejects the redirect %s, %s.", request.RedirectURL, redirectHint)
	}
	if c.getResourceIndicator(p) != "" {
		login.showNote("If the issuer rejects the resource parameter, %s.", resourceHint)
	}
	login.ShowURL(c.buildAuthorizationURL(p, request, receiver.state, verifier))
	params, err := receiver.waitForRedirect(ctx, login.Input)
	if err != nil {
		return err
	}
	if err := c.checkRedirectParams(p, params); err != nil {
		return err
	}
	issued, err := c.redeemGrant(ctx, p, client, url.Values{
		"grant_type": {"authorization_code"}, "code": {params.Get("code")},
		"code_verifier": {verifier}, "redirect_uri": {request.RedirectURL},
	})
	if err != nil {
		return err
	}
	r.applyToken(issued)
	if r.RefreshToken == "" && r.ExpiresAt != 0 {
		login.showNote("The login expires at %s, as the issuer gave no refresh token; %s.",
			r.GetExpiry().Format(time.RFC3339), offlineHint)
	}

	lock, err := c.lockFile(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer c.cached.Store(nil)
	return c.writeFile(r)
}

func (c *Client) buildAuthorizationURL(p *provider, request oauth2.Config, state, verifier string) string {
	request.Endpoint.AuthURL = p.metadata.AuthorizationEndpoint
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if indicator := c.getResourceIndicator(p); indicator != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", indicator))
	}
	endpoint, _ := url.Parse(request.Endpoint.AuthURL) // NewClient or discovery has validated it.
	params := map[string]string{}
	if slices.Contains(request.Scopes, offlineScope) {
		params["prompt"] = "consent" // OpenID Connect ignores offline_access without it.
	}
	maps.Copy(params, offlineParams[endpoint.Hostname()])
	maps.Copy(params, c.settings.AuthorizationParams)
	for name, value := range params {
		// A parameter must not be repeated.
		if value != "" && !endpoint.Query().Has(name) {
			options = append(options, oauth2.SetAuthURLParam(name, value))
		}
	}
	return request.AuthCodeURL(state, options...)
}

// selectScopes returns the configured scopes, or else the upstream's, plus extra.
func (c *Client) selectScopes(p *provider, extra []string) []string {
	scopes := c.settings.Scopes
	if len(scopes) == 0 {
		scopes = p.scopes
		if len(scopes) > 0 && slices.Contains(p.metadata.ScopesSupported, offlineScope) {
			scopes = append(slices.Clip(scopes), offlineScope)
		}
	}
	if old, err := c.readFile(); len(extra) > 0 && err == nil && old.binding == p.binding {
		extra = append(strings.Fields(old.Scope), extra...)
	}
	var unique []string
	for _, scope := range slices.Concat(scopes, extra) {
		if !slices.Contains(unique, scope) {
			unique = append(unique, scope)
		}
	}
	return unique
}

// checkRedirectParams checks the issuer first and exactly (RFC 9207), so that even an error from another
// issuer is ignored.
func (c *Client) checkRedirectParams(p *provider, params url.Values) error {
	issuers := []string{p.metadata.Issuer}
	if c.settings.MetadataIssuer != "" {
		issuers = append(issuers, c.settings.Issuer, c.settings.MetadataIssuer)
	}
	switch {
	case len(params["iss"]) > 1 || len(params["code"]) > 1 || len(params["state"]) > 1:
		return errors.New("the redirect has a parameter twice; start again")
	case params.Has("iss") && !slices.Contains(issuers, params.Get("iss")):
		return fmt.Errorf(`the redirect came from the issuer %q, not from %s; `+
			`only if both are the same provider, set "issuer" and "metadataIssuer"`,
			params.Get("iss"), p.metadata.Issuer)
	case !params.Has("iss") && p.metadata.AuthorizationResponseIssParameterSupported:
		return fmt.Errorf("the redirect does not name its issuer, though %s says that it always will", p.Issuer)
	case params.Has("error"):
		code, description := params.Get("error"), params.Get("error_description")
		return fmt.Errorf("%s rejected the login: %.300q%s",
			p.Issuer, strings.TrimSpace(code+" "+description), c.formatRejectionHint(p, code, description))
	case params.Get("code") == "":
		return errors.New("the redirect has no code; paste the whole URL")
	}
	return nil
}
