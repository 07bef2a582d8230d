package mcp

import (
	"context"
	"errors"
	"net/http"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/auth"
	"harbor/internal/auth/inbound"
	"harbor/internal/server/httpapi"
	"harbor/internal/service"
)

// Authenticator resolves a client's token to a principal, and that to its view of the current services.
type Authenticator struct {
	Registry *service.Registry
	// LocalToken is the local user's token, MCP_TOKEN. It may be empty.
	LocalToken string
}

// AuthenticateLocalUser returns the view of the user on stdio or the command line. The view is
// valid until release is called.
func (group Authenticator) AuthenticateLocalUser(ctx context.Context) (view *service.View, release func(), err error) {
	return group.authenticateBearer(ctx, auth.Bearer{Token: group.LocalToken, Local: true})
}

func (group Authenticator) authenticateBearer(ctx context.Context, bearer auth.Bearer) (*service.View, func(), error) {
	snapshot, err := group.Registry.AcquireSnapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	principal, err := snapshot.AuthenticateBearer(ctx, bearer)
	if err != nil {
		snapshot.Release()
		return nil, nil, err
	}
	return snapshot.NewView(principal), snapshot.Release, nil
}

func (e *endpoint) formatChallenge() string {
	return e.opts.Resource.formatChallenge(e.opts.Resource.Scopes)
}

// rejectRequest responds to a request that failed authentication. Only a missing or rejected token
// is a 401, because that status makes a client discard its token and sign in again.
func (e *endpoint) rejectRequest(w http.ResponseWriter, r *http.Request, err error) {
	kind := apierror.GetKind(err)
	if kind != 0 {
		e.opts.Telemetry.RecordRejection(r.RemoteAddr, kind)
	}
	if scopeErr, ok := errors.AsType[*inbound.ScopeError](err); ok {
		// A client requests exactly the scopes in the challenge, so it must name the required ones.
		challenge := e.opts.Resource.formatChallenge(scopeErr.Required)
		w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
		httpapi.WriteProblem(w, http.StatusForbidden, httpapi.Problem{Code: wire.GetCode(kind), Reason: err.Error()})
		return
	}
	switch kind {
	case apierror.MissingToken:
		httpapi.WriteUnauthorized(w, e.formatChallenge(), err)
	case apierror.TokenInvalid, apierror.TokenExpired, apierror.SessionExpired:
		httpapi.WriteUnauthorized(w, e.formatChallenge()+httpapi.InvalidTokenParameter, err)
	default:
		reason := err.Error()
		if kind == 0 {
			// The client is unauthenticated, and err may contain the gateway's file paths.
			reason = "The gateway cannot check tokens now; its log has the cause."
			if r.Context().Err() == nil {
				e.opts.Log.Error("cannot authenticate a request", "error", err)
			}
		}
		w.Header().Set("Retry-After", "1")
		problem := httpapi.Problem{Code: wire.GetCode(kind), Reason: reason, Retryable: true}
		httpapi.WriteProblem(w, http.StatusServiceUnavailable, problem)
	}
}
