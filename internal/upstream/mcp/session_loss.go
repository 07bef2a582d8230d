package mcp

import (
	"context"
	"errors"
	"net/http"
	"time"
)

const sessionProbeTimeout = 2 * time.Second

var errSessionLost = errors.New("it rejects every request of the session, as after a restart")

// detectSessionLoss reports whether outcome is a rejection because the server has lost the session, and if so ends
// the session. Servers differ in status and wording, so it sends a request that this session has had accepted.
func (s *session) detectSessionLoss(ctx context.Context, outcome rpcOutcome) bool {
	if outcome.hasTask || !mayIndicateSessionLoss(outcome) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, sessionProbeTimeout)
	defer cancel()
	probe := rpcRequest{method: methodListTools}
	if s.lacksTools.Load() {
		probe.method = methodPing
	}
	if mayIndicateSessionLoss(s.sendRPC(ctx, probe)) {
		s.cancel(errSessionLost)
	}
	return s.lifecycle.Err() != nil
}

// mayIndicateSessionLoss excludes overload, proxy failures and rejected credentials, which a session survives.
func mayIndicateSessionLoss(outcome rpcOutcome) bool {
	rejection, isRejected := errors.AsType[*statusError](outcome.err)
	if !isRejected {
		return outcome.getRPCError().IsPresent() && !outcome.isMethodNotFound()
	}
	switch rejection.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return rejection.mentionsSession
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	}
	return rejection.status >= http.StatusBadRequest && rejection.status <= http.StatusInternalServerError
}
