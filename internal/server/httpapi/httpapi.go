// Package httpapi has what the gateway's HTTP handlers share: JSON responses and bearer tokens.
package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
)

// InvalidTokenParameter ends the challenge to a request whose token was rejected.
const InvalidTokenParameter = `, error="invalid_token"`

// Problem is the body of the HTTP errors that Harbor itself generates outside /console.
type Problem struct {
	Error     string    `json:"error"`
	Code      wire.Code `json:"code,omitzero"`
	Reason    string    `json:"reason"`
	Retryable bool      `json:"retryable,omitzero"`
}

// WriteProblem writes an error response, with problem.Error set from status.
func WriteProblem(w http.ResponseWriter, status int, problem Problem) {
	problem.Error = http.StatusText(status)
	WriteJSON(w, status, problem)
}

// WriteUnauthorized writes a 401 response with challenge as its WWW-Authenticate header.
func WriteUnauthorized(w http.ResponseWriter, challenge string, err error) {
	w.Header().Set("WWW-Authenticate", challenge)
	WriteProblem(w, http.StatusUnauthorized, Problem{Code: wire.GetCode(apierror.GetKind(err)), Reason: err.Error()})
}

// WriteJSON writes a response that must not be cached.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// The write fails only if the client has disconnected.
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// GetBearerToken returns the token in r's Authorization header, or "" if the scheme is not Bearer.
func GetBearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// MatchToken compares two tokens in constant time. An empty token matches nothing.
func MatchToken(expected, actual string) bool {
	expectedHash, actualHash := sha256.Sum256([]byte(expected)), sha256.Sum256([]byte(actual))
	return actual != "" && subtle.ConstantTimeCompare(expectedHash[:], actualHash[:]) == 1
}
