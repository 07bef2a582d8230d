package authserver

import (
	"bytes"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"sync"
)

// contentPolicy has no form-action: Chrome applies that directive to every redirect after the consent form.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed pages.html
var pageSource string

var getPages = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pageSource)) })

// protocolError is an OAuth error whose description an anonymous client may read.
type protocolError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
	// ReturnURL reports the error to the client. The user chooses whether to follow it.
	ReturnURL template.URL `json:"-"`
	status    int
}

func (e *protocolError) Error() string { return e.Description }

func newProtocolError(code, format string, args ...any) *protocolError {
	status := http.StatusBadRequest
	switch code {
	case "access_denied":
		status = http.StatusForbidden
	case "server_error", "temporarily_unavailable":
		status = http.StatusServiceUnavailable
	}
	return &protocolError{Code: code, Description: fmt.Sprintf(format, args...), status: status}
}

// convertError hides any error but a protocolError, because it may name the store's address.
func (s *Server) convertError(err error) *protocolError {
	if public, ok := errors.AsType[*protocolError](err); ok {
		return public
	}
	s.opts.Log.Error("a sign-in request failed", "error", err)
	return newProtocolError("temporarily_unavailable", "The request failed; the gateway's log has the cause. Retry it.")
}

// endpointFunc writes a response, or returns an error without writing one.
type endpointFunc func(http.ResponseWriter, *http.Request) error

func (s *Server) newJSONHandler(endpoint endpointFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := endpoint(w, r); err != nil {
			public := s.convertError(err)
			writeJSON(w, public.status, public)
		}
	})
}

func (s *Server) newPageHandler(endpoint endpointFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		if err := endpoint(w, r); err != nil {
			public := s.convertError(err)
			if err := writePage(w, public.status, "error", public); err != nil {
				http.Error(w, public.Description, public.status)
			}
		}
	})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// The write fails only if the client has disconnected.
	_ = json.MarshalWrite(w, body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func writePage(w http.ResponseWriter, status int, name string, data any) error {
	var page bytes.Buffer
	if err := getPages().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
	return nil
}
