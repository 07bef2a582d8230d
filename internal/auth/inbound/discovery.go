package inbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"harbor/internal/auth/oauth"
	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

// discoverySettings locate the metadata that has an authorization server's issuer and keys.
type discoverySettings struct {
	AuthorizationServer string `json:"authorizationServer"`
	TimeoutMS           int    `json:"discoveryTimeoutMs" range:"1,"`
}

func newOAuthDiscovery(v *Validators, strategy config.Strategy) (*Authenticator, error) {
	settings := struct {
		discoverySettings
		jwtSettings
	}{discoverySettings{TimeoutMS: 10_000}, newJWTSettings()}
	if err := strategy.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	if err := config.CheckURL(settings.AuthorizationServer); err != nil {
		return nil, strategy.NewKeyError("authorizationServer", "%v", err)
	}
	if err := config.CheckURL(settings.JWKSURI); err != nil && settings.JWKSURI != "" {
		return nil, strategy.NewKeyError("jwksUri", "%v", err)
	}
	settings.Issuer = cmp.Or(settings.Issuer, settings.AuthorizationServer)
	resolveTrust := func(ctx context.Context) (jwtTrustSettings, error) {
		metadata, err := settings.fetchMetadata(ctx, v)
		if err != nil {
			return jwtTrustSettings{}, err
		}
		return settings.applyMetadata(settings.jwtTrustSettings, metadata)
	}
	source := []any{settings.discoverySettings, settings.jwtTrustSettings}
	return v.newJWTAuthenticator(strategy, settings.jwtSettings, source, resolveTrust)
}

type serverMetadata struct {
	Issuer  string `json:"issuer"`
	JWKSURI string `json:"jwks_uri"`
}

func (d discoverySettings) fetchMetadata(ctx context.Context, v *Validators) (*serverMetadata, error) {
	fetch := func(ctx context.Context, metadataURL string) (int, jsontree.Value, error) {
		timeout := config.FromMilliseconds(d.TimeoutMS)
		return v.sendRequest(ctx, providerRequest{method: http.MethodGet, url: metadataURL, timeout: timeout})
	}
	metadata, err := oauth.DiscoverServer[serverMetadata](ctx, fetch, d.AuthorizationServer, oauth.OpenIDFirst)
	if err == nil && metadata == nil {
		err = errors.New("authorizationServer has no metadata under /.well-known")
	}
	return metadata, err
}

// applyMetadata fills in the settings that the config omits.
func (d discoverySettings) applyMetadata(trust jwtTrustSettings, metadata *serverMetadata) (jwtTrustSettings, error) {
	if trimSlash(metadata.Issuer) != trimSlash(trust.Issuer) {
		return trust, fmt.Errorf(`the metadata names the issuer %q; to trust it, set "issuer"`, metadata.Issuer)
	}
	trust.Issuer = metadata.Issuer
	if trust.JWKSURI != "" {
		return trust, nil
	}
	trust.JWKSURI = metadata.JWKSURI
	server, _ := url.Parse(d.AuthorizationServer) // newOAuthDiscovery checked it.
	keys, err := url.Parse(trust.JWKSURI)
	if err != nil || keys.Scheme != "https" && (keys.Scheme != server.Scheme || keys.Hostname() != server.Hostname()) {
		return trust, fmt.Errorf(`the metadata's jwks_uri %q is neither https nor on the server's own host; `+
			`to trust it, set "jwksUri"`, trust.JWKSURI)
	}
	trust.requiresPublicAddress = urlutil.GetHostname(keys.Host) != urlutil.GetHostname(server.Host)
	return trust, nil
}
