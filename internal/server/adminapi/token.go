package adminapi

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	"harbor/internal/server/httpapi"
)

const (
	// SessionCookieName is the cookie that holds a ticket for PurposeSession.
	SessionCookieName = "harbor_console"
	// Challenge is the WWW-Authenticate value for a request without the admin token.
	Challenge = `Bearer realm="harbor console"`
	// LinkTTL is the lifetime of a sign-in link or a ping.
	LinkTTL = 2 * time.Minute
)

// Purpose is part of every signature, so that a ticket for one use is invalid for the others.
type Purpose string

// The purposes of signatures.
const (
	PurposeLink    Purpose = "link"
	PurposeSession Purpose = "session"
	purposePing    Purpose = "ping"
	purposePong    Purpose = "pong"
)

// Token is the admin token. It signs tickets, so every replica that has it can verify them,
// and changing it ends every session.
type Token string

func (t Token) signText(purpose Purpose, text string) string {
	mac := hmac.New(sha256.New, []byte(t))
	mac.Write([]byte("harbor console 1\x00" + string(purpose) + "\x00" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// IssueTicket returns nonce.expiry.signature.
func (t Token) IssueTicket(purpose Purpose, ttl time.Duration) string {
	text := rand.Text() + "." + strconv.FormatInt(time.Now().Add(ttl).Unix(), 10)
	return text + "." + t.signText(purpose, text)
}

// VerifyTicket reports whether t issued ticket for purpose, and it has not expired.
func (t Token) VerifyTicket(purpose Purpose, ticket string) bool {
	parts := strings.Split(ticket, ".")
	if len(parts) != 3 {
		return false
	}
	expiry, err := strconv.ParseInt(parts[1], 10, 64)
	signature := t.signText(purpose, parts[0]+"."+parts[1])
	return err == nil && time.Now().Unix() < expiry && hmac.Equal([]byte(parts[2]), []byte(signature))
}

// AuthenticateRequest reports whether r has t as its bearer token, or a valid session cookie.
func (t Token) AuthenticateRequest(r *http.Request) bool {
	if httpapi.MatchToken(string(t), httpapi.GetBearerToken(r)) {
		return true
	}
	cookie, err := r.Cookie(SessionCookieName)
	return err == nil && t.VerifyTicket(PurposeSession, cookie.Value)
}
