// Package download serves stored results to their principal and to the admin.
package download

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/auth"
	"harbor/internal/auth/inbound"
	"harbor/internal/execution/results"
	"harbor/internal/server/httpapi"
	"harbor/internal/service"
	"harbor/internal/storage/statedir"
	"harbor/internal/telemetry"
)

const challenge = `Bearer realm="harbor results"`

// Options are a handler's dependencies. All are required.
type Options struct {
	Results   *results.Store
	Registry  *service.Registry
	State     *statedir.Directory
	Telemetry *telemetry.Telemetry
}

type handler struct{ opts Options }

// NewHandler returns the handler for the paths below results.DownloadPath.
func NewHandler(opts Options) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+results.DownloadPath+"{id}", handler{opts})
	return mux
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, token := r.PathValue("id"), httpapi.GetBearerToken(r)
	switch {
	case len(r.Header["Authorization"]) > 1:
		// A reverse proxy and Harbor might each validate a different token.
		httpapi.WriteProblem(w, http.StatusBadRequest, httpapi.Problem{Reason: "Send one Authorization header."})
		return
	case token == "" && strings.Contains(r.Header.Get("Accept"), "text/html"):
		// A browser has no bearer, and sends the console's session cookie only below /console.
		http.Redirect(w, r, "/console"+results.DownloadPath+url.PathEscape(id), http.StatusSeeOther)
		return
	}
	var result *results.Result
	var err error
	adminToken, _ := h.opts.State.GetAdminToken() // On error, only a caller's own bearer is accepted.
	if httpapi.MatchToken(adminToken, token) {
		result, err = h.opts.Results.GetResultAsAdmin(r.Context(), id)
	} else {
		principalID, authErr := h.authenticateToken(r.Context(), token)
		if authErr != nil {
			h.rejectRequest(w, r, authErr)
			return
		}
		result, err = h.opts.Results.GetResult(r.Context(), principalID, id)
	}
	if err != nil {
		status, kind := http.StatusServiceUnavailable, apierror.GetKind(err)
		if kind == apierror.UnknownResult {
			status = http.StatusNotFound
		}
		httpapi.WriteProblem(w, status, httpapi.Problem{Code: wire.GetCode(kind), Reason: err.Error()})
		return
	}
	WriteResult(w, result)
}

func (h handler) authenticateToken(ctx context.Context, token string) (principalID string, err error) {
	snapshot, err := h.opts.Registry.AcquireSnapshot(ctx)
	if err != nil {
		return "", err
	}
	defer snapshot.Release()
	principal, err := snapshot.AuthenticateBearer(ctx, auth.Bearer{Token: token})
	if err != nil {
		return "", err
	}
	return principal.ID, nil
}

func (h handler) rejectRequest(w http.ResponseWriter, r *http.Request, err error) {
	kind := apierror.GetKind(err)
	if kind != 0 {
		h.opts.Telemetry.RecordRejection(r.RemoteAddr, kind)
	}
	_, lacksScope := errors.AsType[*inbound.ScopeError](err)
	if !lacksScope && (kind == 0 || kind == apierror.IntrospectionFailed) {
		// The client is unauthenticated, and err may contain the gateway's file paths.
		problem := httpapi.Problem{Reason: "The gateway cannot check tokens now.", Retryable: true}
		httpapi.WriteProblem(w, http.StatusServiceUnavailable, problem)
		return
	}
	httpapi.WriteUnauthorized(w, challenge, err)
}

// WriteResult responds with result as an attachment. A script chose its content, so the headers keep a browser
// from running it in the console's origin.
func WriteResult(w http.ResponseWriter, result *results.Result) {
	header := w.Header()
	header.Set("Content-Type", result.GetMediaType())
	header.Set("Content-Disposition", result.GetDisposition())
	header.Set("Content-Length", strconv.Itoa(len(result.Value.Data)))
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	_, _ = w.Write(result.Value.Data) // It fails only if the client has disconnected.
}
