package console

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"harbor/internal/display"
	"harbor/internal/execution/results"
	"harbor/internal/server/adminapi"
	"harbor/internal/server/download"
)

//go:embed web
var web embed.FS

var templateFuncs = template.FuncMap{
	"visible":  display.EscapeInvisible,
	"body":     display.DescribeBody,
	"markdown": renderMarkdown,
	"segment":  url.PathEscape,
	"lower":    strings.ToLower,
	"relative": formatRelativeTime,
	"duration": formatDuration,
	"count":    display.FormatCount,
}

var getTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs).ParseFS(web, "web/*.html"))
})

// page is a template with its data, or else a redirect or an attachment.
type page struct {
	template   string
	status     int
	redirect   string
	attachment *results.Result

	// Section is the active navigation tab. It is empty before signing in.
	Title, Section string
	Data           any
}

type pageFunc func(*http.Request) (page, error)

// notFoundError is the error for a missing resource. Its value names the resource type.
type notFoundError string

func (n notFoundError) Error() string { return "there is no such " + string(n) }

// requireSession serves build's page to the admin, and the sign-in form to anyone else.
func (c *Console) requireSession(build pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, ok := c.opts.AdminAPI.LoadToken(w)
		if !ok {
			return
		}
		if !token.AuthenticateRequest(r) && !c.hasSSOSession(r) {
			c.renderSignInForm(w, r.URL.RequestURI(), "")
			return
		}
		p, err := build(r)
		if err != nil {
			status := getErrorStatus(err)
			p = page{
				template: "problem", status: status, Title: http.StatusText(status), Section: "none", Data: err.Error(),
			}
		}
		if p.attachment != nil {
			download.WriteResult(w, p.attachment)
			return
		}
		if p.redirect != "" {
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
			return
		}
		c.renderPage(w, p)
	}
}

func getErrorStatus(err error) int {
	if _, isNotFound := errors.AsType[notFoundError](err); isNotFound {
		return http.StatusNotFound
	}
	return adminapi.GetErrorStatus(err)
}

func (c *Console) renderPage(w http.ResponseWriter, p page) {
	var text bytes.Buffer
	if err := getTemplates().ExecuteTemplate(&text, p.template, p); err != nil {
		c.opts.Log.Error("a console page failed", "page", p.template, "error", err)
		http.Error(w, "This page failed. The gateway's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = text.WriteTo(w) // It fails only if the browser has disconnected.
}

// formatRelativeTime formats t relative to the current time, which avoids depending on the user's time zone.
func formatRelativeTime(t time.Time) string {
	d, format := time.Since(t), "%s ago"
	if d < 0 {
		d, format = -d, "in %s"
	}
	switch {
	case d < time.Minute:
		return fmt.Sprintf(format, fmt.Sprintf("%.0f s", d.Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf(format, fmt.Sprintf("%.0f min", d.Minutes()))
	}
	return fmt.Sprintf(format, fmt.Sprintf("%.0f h", d.Hours()))
}

func formatDuration(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f\u00a0s", d.Seconds())
	}
	return fmt.Sprintf("%.1f\u00a0ms", d.Seconds()*1000)
}
