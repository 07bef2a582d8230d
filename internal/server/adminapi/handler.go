// Package adminapi is the JSON API below /console/api, its client, and the admin token that protects it.
package adminapi

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"harbor/internal/apierror"
	"harbor/internal/execution/approval"
	"harbor/internal/invoke/grant"
	"harbor/internal/server/httpapi"
	"harbor/internal/storage/statedir"
)

// Options are a Handler's dependencies. All but PublicURL are required.
type Options struct {
	// PublicURL is the origin of approval links. The default is the request's Host.
	PublicURL string
	State     *statedir.Directory
	Approvals approval.Service
	Log       *slog.Logger
}

// Handler serves the admin API.
type Handler struct {
	http.Handler
	opts Options
}

// errorResponse is the body of a failed request.
type errorResponse struct {
	Error string `json:"error"`
}

// NewHandler returns the handler for the paths below /console/api.
func NewHandler(opts Options) *Handler {
	h := &Handler{opts: opts}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /console/api/ping", h.servePing)
	mux.Handle("GET /console/api/approvals", h.requireAdmin(h.handleList))
	mux.Handle("POST /console/api/approvals/{id}/{choice}", h.requireAdmin(h.handleDecision))
	h.Handler = http.NewCrossOriginProtection().Handler(mux)
	return h
}

// LoadToken returns the admin token. If there is none, it writes a 503 response and returns false.
func (h *Handler) LoadToken(w http.ResponseWriter) (Token, bool) {
	token, err := h.opts.State.GetAdminToken()
	if err != nil {
		h.opts.Log.Error("the console has no admin token", "error", err)
		http.Error(w, "The console has no admin token. Set HARBOR_ADMIN_TOKEN.", http.StatusServiceUnavailable)
	}
	return Token(token), err == nil
}

// requireAdmin authenticates the request, and writes handle's result as JSON.
func (h *Handler) requireAdmin(handle func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, ok := h.LoadToken(w)
		if !ok {
			return
		}
		if !token.AuthenticateRequest(r) {
			w.Header().Set("WWW-Authenticate", Challenge)
			const message = "that is not the gateway's admin token; set HARBOR_ADMIN_TOKEN to it"
			httpapi.WriteJSON(w, http.StatusUnauthorized, errorResponse{message})
			return
		}
		result, err := handle(r)
		if err != nil {
			httpapi.WriteJSON(w, GetErrorStatus(err), errorResponse{err.Error()})
			return
		}
		httpapi.WriteJSON(w, http.StatusOK, result)
	}
}

// GetErrorStatus returns the HTTP status for an error from the approval service.
func GetErrorStatus(err error) int {
	switch {
	case apierror.GetKind(err) == apierror.UnknownCheckpoint:
		return http.StatusNotFound
	case errors.Is(err, approval.ErrDecided):
		return http.StatusConflict
	case apierror.GetKind(err) != 0:
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

func (h *Handler) handleList(r *http.Request) (any, error) {
	approvals, err := h.opts.Approvals.ListApprovals(r.Context())
	for _, record := range approvals {
		record.URL = h.getOrigin(r) + record.URL
	}
	return approvals, err
}

func (h *Handler) handleDecision(r *http.Request) (any, error) {
	record, err := h.DecideApproval(r, r.PathValue("id"), grant.Choice(r.PathValue("choice")))
	if err != nil {
		return nil, err
	}
	record.URL = h.getOrigin(r) + record.URL
	return record, nil
}

// DecideApproval stores and logs the decision that r makes. The caller has authenticated r.
func (h *Handler) DecideApproval(r *http.Request, id string, choice grant.Choice) (*approval.Approval, error) {
	record, err := h.opts.Approvals.DecideApproval(r.Context(), id, choice)
	if err == nil {
		h.opts.Log.Info("an approval was decided",
			"approval", record.ID, "choice", string(choice), "caller", record.Script.PrincipalID, "peer", r.RemoteAddr)
	}
	return record, err
}

func (h *Handler) getOrigin(r *http.Request) string {
	return cmp.Or(h.opts.PublicURL, "http://"+r.Host)
}

// servePing lets each side prove that it has the admin token, without sending it.
func (h *Handler) servePing(w http.ResponseWriter, r *http.Request) {
	token, ok := h.LoadToken(w)
	if !ok {
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	ticket := r.FormValue("pass")
	if !token.VerifyTicket(purposePing, ticket) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	_, _ = io.WriteString(w, token.signText(purposePong, ticket)) // It fails only if the client has disconnected.
}
