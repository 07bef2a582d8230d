package authserver

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"harbor/internal/storage/store"
)

const (
	// accessTokenLifetime bounds how long a revoked grant or a removed user keeps access.
	accessTokenLifetime = 5 * time.Minute
	codeLifetime        = 2 * time.Minute
	// reuseGracePeriod allows for a client that refreshes from two processes.
	reuseGracePeriod = 2 * time.Minute
	maxRotationCount = 64
)

type authorizationCode struct {
	GrantKey      string `json:"grant"`
	CodeChallenge string `json:"challenge"`
	RedirectHash  string `json:"redirect"`
}

type accessToken struct {
	GrantKey string   `json:"grant"`
	Identity Identity `json:"user"`
}

type refreshToken struct {
	GrantKey   string `json:"grant"`
	Generation int    `json:"generation"`
}

func (s *Server) issueTokens(w http.ResponseWriter, r *http.Request) error {
	if err := s.parseClientForm(r); err != nil {
		return err
	}
	redeem := map[string]func(*http.Request) (*grant, error){
		"authorization_code": s.redeemCode, "refresh_token": s.redeemRefreshToken,
	}[r.PostForm.Get("grant_type")]
	if redeem == nil {
		return newProtocolError("unsupported_grant_type", "grant_type must be authorization_code or refresh_token.")
	}
	g, err := redeem(r)
	if errors.Is(err, ErrInvalid) || errors.Is(err, ErrExpired) {
		return newInvalidGrantError("The code or refresh_token is invalid or has expired.")
	}
	if err != nil {
		return err
	}
	codec := s.opts.Codec
	access, accessErr := codec.encodeValue(accessTokenPurpose, accessToken{g.key, g.Session.Identity},
		accessTokenLifetime)
	refresh, refreshErr := codec.encodeValue(refreshTokenPurpose, refreshToken{g.key, g.Generation}, 0)
	if err := errors.Join(accessErr, refreshErr); err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, map[string]any{
		"access_token": access, "token_type": "Bearer", "expires_in": int(accessTokenLifetime.Seconds()),
		"refresh_token": refresh,
	})
	return nil
}

// parseClientForm fills r.PostForm. Some libraries send a public client's ID as the HTTP Basic user.
func (s *Server) parseClientForm(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return newProtocolError("invalid_request", "The body must be a form of at most %d bytes.", maxRequestBytes)
	}
	if user, _, ok := r.BasicAuth(); ok && r.PostForm.Get("client_id") == "" {
		clientID, _ := url.QueryUnescape(user)
		r.PostForm.Set("client_id", clientID)
	}
	return s.checkParameters(r.PostForm)
}

func (s *Server) readClientGrant(r *http.Request, key string) (*grant, error) {
	g, err := s.readGrant(r.Context(), key)
	if err == nil && g.ClientHash != hashText(r.PostForm.Get("client_id")) {
		return nil, newInvalidGrantError("The grant was not issued to this client_id.")
	}
	return g, err
}

func (s *Server) redeemCode(r *http.Request) (*grant, error) {
	code, err := s.opts.Codec.decodeValue[authorizationCode](codePurpose, r.PostForm.Get("code"))
	if err != nil {
		return nil, err
	}
	if oauth2.S256ChallengeFromVerifier(r.PostForm.Get("code_verifier")) != code.CodeChallenge {
		return nil, newInvalidGrantError("The code_verifier does not match the code_challenge.")
	}
	if uri := r.PostForm.Get("redirect_uri"); uri != "" && hashText(uri) != code.RedirectHash {
		return nil, newInvalidGrantError("The redirect_uri differs from that of the authorization request.")
	}
	g, err := s.readClientGrant(r, code.GrantKey)
	if err != nil {
		return nil, err
	}
	if g.Generation == 0 {
		g.Generation = 1
		if err := s.writeGrant(r.Context(), g, grantIdleLifetime); !errors.Is(err, store.ErrConflict) {
			return g, err
		}
	}
	return nil, s.revokeGrant(r.Context(), g, "The code was used twice.")
}

func (s *Server) redeemRefreshToken(r *http.Request) (*grant, error) {
	token, err := s.opts.Codec.decodeValue[refreshToken](refreshTokenPurpose, r.PostForm.Get("refresh_token"))
	if err != nil {
		return nil, err
	}
	g, err := s.readClientGrant(r, token.GrantKey)
	if err != nil {
		return nil, err
	}
	if !g.acceptsGeneration(token.Generation) {
		return nil, s.revokeGrant(r.Context(), g, "A refresh token was reused after its grace period.")
	}
	return s.renewGrant(r.Context(), g, grantIdleLifetime, func(g *grant) {
		// A reuse gets the current generation, so both holders of the token continue from the same one.
		if token.Generation == g.Generation {
			g.Generation++
			g.RotationTimes = append(g.RotationTimes, time.Now())
			for len(g.RotationTimes) > maxRotationCount || time.Since(g.RotationTimes[0]) > reuseGracePeriod {
				g.RotationTimes = g.RotationTimes[1:]
			}
		}
	})
}

func (g *grant) acceptsGeneration(generation int) bool {
	if generation >= g.Generation {
		return generation == g.Generation
	}
	index := len(g.RotationTimes) - (g.Generation - generation)
	return index >= 0 && time.Since(g.RotationTimes[index]) <= reuseGracePeriod
}

// revokeToken implements RFC 7009. Possession of either token authorizes the deletion of its grant, and an
// unknown token is not an error.
func (s *Server) revokeToken(w http.ResponseWriter, r *http.Request) error {
	if err := s.parseClientForm(r); err != nil {
		return err
	}
	if r.PostForm.Get("token") == "" {
		return newProtocolError("invalid_request", "token is required.")
	}
	for _, kind := range []purpose{refreshTokenPurpose, accessTokenPurpose} {
		// Both kinds of token have the grant's key under the same name.
		token, err := s.opts.Codec.decodeValue[refreshToken](kind, r.PostForm.Get("token"))
		if err == nil {
			err = s.deleteGrant(r.Context(), token.GrantKey)
		}
		if err != nil && !errors.Is(err, ErrInvalid) && !errors.Is(err, ErrExpired) {
			return err
		}
	}
	writeJSON(w, http.StatusOK, struct{}{})
	return nil
}
