package authserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"harbor/internal/auth/oauth"
	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

// errSessionEnded means that the provider rejects the user's tokens, as opposed to being unavailable.
var errSessionEnded = errors.New("the provider rejects the user's tokens")

// providerSession is a user's identity, with the provider's token for checking it again.
type providerSession struct {
	Identity     Identity `json:"identity"`
	RefreshToken string   `json:"refreshToken,omitzero"`
	// AccessToken is kept only if there is no refresh token.
	AccessToken string `json:"accessToken,omitzero"`
}

// redeemResponse exchanges the code in the provider's authorization response.
func (p *provider) redeemResponse(
	ctx context.Context, response url.Values, pending pendingSignIn,
) (session providerSession, err error) {
	if response.Has("iss") && response.Get("iss") != p.sso.Issuer {
		return session, newProtocolError("access_denied", `The response's "iss" parameter is not sso.issuer.`)
	}
	switch code := response.Get("error"); {
	case code == "access_denied":
		return session, newProtocolError(code, "The identity provider denied the sign-in.")
	case code != "":
		return session, newProtocolError("server_error", "The identity provider returned %.50q (%.200q). "+
			"Check sso.scopes, and the settings of sso.clientId at the provider.", code, response.Get(
			"error_description"))
	}
	ctx, cancel := p.newRequestContext(ctx)
	defer cancel()
	endpoints, err := p.discoverEndpoints(ctx)
	if err != nil {
		return session, err
	}
	token, err := endpoints.exchangeCode(ctx, response.Get("code"), pending.Verifier)
	if err != nil {
		return session, describeTokenError(err)
	}
	if session.RefreshToken = token.RefreshToken; session.RefreshToken == "" {
		session.AccessToken = token.AccessToken
	}
	if session.Identity, err = p.readIdentity(ctx, endpoints, token, "", pending.Nonce); err != nil {
		return session, newProtocolError("server_error",
			"The provider's claims could not be verified (%.200s). Check sso.issuer and sso.clientId.", err.Error())
	}
	return session, nil
}

// refreshSession updates session, also on an error: the provider may have rotated the refresh token by then.
func (p *provider) refreshSession(ctx context.Context, session *providerSession) error {
	ctx, cancel := p.newRequestContext(ctx)
	defer cancel()
	endpoints, err := p.discoverEndpoints(ctx)
	if err != nil {
		return err
	}
	token := &oauth2.Token{AccessToken: session.AccessToken}
	if session.RefreshToken != "" {
		token, err = endpoints.requestToken(func(config *oauth2.Config) (*oauth2.Token, error) {
			return config.TokenSource(ctx, &oauth2.Token{RefreshToken: session.RefreshToken}).Token()
		})
		if isGrantRejection(err) {
			return errSessionEnded
		}
		if err != nil {
			return describeTokenError(err)
		}
		session.RefreshToken = token.RefreshToken // x/oauth2 keeps the old one if the response has none.
	}
	identity, err := p.readIdentity(ctx, endpoints, token, session.Identity.Subject, "")
	if err == nil {
		session.Identity = identity
	}
	return err
}

// readIdentity combines the ID token with the UserInfo response, since providers differ in which has the
// groups. A sign-in passes the expected nonce, and a refresh the expected subject.
func (p *provider) readIdentity(
	ctx context.Context, endpoints *providerEndpoints, token *oauth2.Token, subject, nonce string,
) (Identity, error) {
	var documents []jsontree.Value
	if raw, _ := token.Extra("id_token").(string); raw != "" || nonce != "" {
		idToken, err := endpoints.verifier.Verify(ctx, raw)
		if err != nil {
			return Identity{}, err
		}
		if idToken.Subject == "" || nonce != "" && idToken.Nonce != nonce || nonce == "" && idToken.Subject != subject {
			return Identity{}, fmt.Errorf("%w: the ID token has an unexpected nonce or subject", errSessionEnded)
		}
		var claims claimsDocument
		if err := idToken.Claims(&claims); err != nil {
			return Identity{}, err
		}
		subject, documents = idToken.Subject, append(documents, claims.value)
		if identity := parseIdentity(p.sso, subject, documents); identity.Groups != nil && identity.Email != "" {
			return identity, nil
		}
	}
	userInfo, err := p.fetchUserInfo(ctx, endpoints.userInfoURL, token)
	if err != nil {
		return Identity{}, err
	}
	if userInfo.GetMember("sub").GetText() == subject {
		documents = append(documents, userInfo)
	}
	if len(documents) == 0 {
		return Identity{}, errSessionEnded
	}
	return parseIdentity(p.sso, subject, documents), nil
}

type claimsDocument struct{ value jsontree.Value }

func (c *claimsDocument) UnmarshalJSON(text []byte) (err error) {
	c.value, err = jsontree.ParseJSON(append([]byte(nil), text...))
	return err
}

// fetchUserInfo returns no document if the provider has no such endpoint, or rejects token.
func (p *provider) fetchUserInfo(ctx context.Context, endpoint string, token *oauth2.Token) (jsontree.Value, error) {
	if endpoint == "" {
		return jsontree.Value{}, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint, nil)
	if err != nil {
		return jsontree.Value{}, err
	}
	token.SetAuthHeader(request)
	status, document, err := oauth.FetchJSON(p.client, request)
	switch {
	case err != nil || status == http.StatusOK:
		return document, err
	case isTransientStatus(status):
		return jsontree.Value{}, fmt.Errorf("the UserInfo endpoint returned status %d", status)
	}
	return jsontree.Value{}, nil
}

func (e *providerEndpoints) exchangeCode(ctx context.Context, code, verifier string) (*oauth2.Token, error) {
	return e.requestToken(func(config *oauth2.Config) (*oauth2.Token, error) {
		return config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	})
}

// requestToken retries with the secret in the form only if the provider rejects the client. The
// detection in x/oauth2 retries after any error, which would send a single-use token twice.
func (e *providerEndpoints) requestToken(send func(*oauth2.Config) (*oauth2.Token, error)) (*oauth2.Token, error) {
	config := e.config
	token, err := send(&config)
	if isClientRejection(err) && config.Endpoint.AuthStyle == oauth2.AuthStyleInHeader {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
		return send(&config)
	}
	return token, err
}

func isTransientStatus(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout
}

func isClientRejection(err error) bool {
	rejection, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && rejection.ErrorCode != "invalid_grant" &&
		(rejection.ErrorCode == "invalid_client" || rejection.Response.StatusCode == http.StatusUnauthorized)
}

// isGrantRejection accepts any OAuth error about the grant, because not every provider uses invalid_grant.
func isGrantRejection(err error) bool {
	rejection, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && !isClientRejection(err) && !isTransientStatus(rejection.Response.StatusCode) &&
		rejection.ErrorCode != "" && rejection.ErrorCode != "temporarily_unavailable" &&
		rejection.ErrorCode != "server_error"
}

// describeTokenError omits the response body, which may repeat a token.
func describeTokenError(err error) error {
	if isClientRejection(err) {
		return newProtocolError("server_error", "The identity provider rejects sso.clientId or sso.clientSecret.")
	}
	cause := urlutil.GetErrorCause(err).Error()
	if rejection, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		cause = fmt.Sprintf("status %d, error %.50q", rejection.Response.StatusCode, rejection.ErrorCode)
	}
	return newProtocolError("server_error", "The token endpoint of sso.issuer failed (%.200s).", cause)
}
