package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"harbor/internal/auth/authserver"
	"harbor/internal/server/adminapi"
	"harbor/internal/server/httpapi"
	"harbor/internal/storage/store"
)

const sessionTTL = 12 * time.Hour

type signInData struct {
	Next, Problem string
	// SSOURL starts a sign-in at the identity provider. It is empty without adminGroups.
	SSOURL string
}

// hasSSOSession reports whether r is from a member of adminGroups, and logs who submits a form.
func (c *Console) hasSSOSession(r *http.Request) bool {
	admin, ok := c.opts.SSO.AuthenticateAdmin(r)
	if ok && r.Method == http.MethodPost {
		c.opts.Log.Info("an admin submitted a console form",
			"principal", admin.GetPrincipalID(), "email", admin.Email, "path", r.URL.Path)
	}
	return ok
}

func (c *Console) renderSignInForm(w http.ResponseWriter, next, problem string) {
	w.Header().Set("WWW-Authenticate", adminapi.Challenge)
	data := signInData{Next: next, Problem: problem}
	if c.opts.SSO.HasAdminGroups() {
		data.SSOURL = c.opts.PublicURL + authserver.ConsoleSignInPath + "?next=" + url.QueryEscape(next)
	}
	c.renderPage(w, page{template: "signin", status: http.StatusUnauthorized, Title: "Sign in", Data: data})
}

func (c *Console) signInByToken(w http.ResponseWriter, r *http.Request) {
	token, ok := c.opts.AdminAPI.LoadToken(w)
	if !ok {
		return
	}
	next := r.PostFormValue("next")
	if !httpapi.MatchToken(string(token), strings.TrimSpace(r.PostFormValue("token"))) {
		c.opts.Log.Warn("a console sign-in was rejected", "peer", r.RemoteAddr)
		c.renderSignInForm(w, next, "That is not the admin token.")
		return
	}
	c.startSession(w, r, token, next)
}

func (c *Console) signInByLink(w http.ResponseWriter, r *http.Request) {
	token, ok := c.opts.AdminAPI.LoadToken(w)
	if !ok {
		return
	}
	switch ticket := r.FormValue("pass"); {
	case token.VerifyTicket(adminapi.PurposeLink, ticket) && !c.consumeTicket(r, ticket):
		c.startSession(w, r, token, "")
	case token.AuthenticateRequest(r) || ticket == "":
		http.Redirect(w, r, "/console", http.StatusSeeOther)
	default:
		c.renderSignInForm(w, "", "That link has expired or has been used. Run harbor console for a new one.")
	}
}

// consumeTicket marks ticket as used, and reports whether it was used before. A link works once, because it remains in
// the browser's history and process arguments. While the store is down, only LinkTTL limits it.
func (c *Console) consumeTicket(r *http.Request, ticket string) bool {
	nonce, _, _ := strings.Cut(ticket, ".")
	err := c.opts.Records.ApplyChanges(r.Context(), store.Change{
		Key: "link/" + nonce, New: []byte{1}, TTL: 2 * adminapi.LinkTTL,
	})
	return errors.Is(err, store.ErrConflict)
}

func (c *Console) startSession(w http.ResponseWriter, r *http.Request, token adminapi.Token, next string) {
	c.setCookie(w, r, token.IssueTicket(adminapi.PurposeSession, sessionTTL), int(sessionTTL.Seconds()))
	if !strings.HasPrefix(next, "/console/") || strings.Contains(next, "..") {
		next = "/console"
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	c.setCookie(w, r, "", -1)
	c.opts.SSO.SignOutAdmin(w, r)
	http.Redirect(w, r, "/console", http.StatusSeeOther)
}

func (c *Console) setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	isHTTPS := r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:") ||
		c.opts.PublicURL == "https://"+r.Host
	http.SetCookie(w, &http.Cookie{
		Name: adminapi.SessionCookieName, Value: value, Path: "/console", MaxAge: maxAge, HttpOnly: true,
		// Lax, so that an approval's link opens signed in. No GET changes anything.
		SameSite: http.SameSiteLaxMode,
		Secure:   isHTTPS,
	})
}
