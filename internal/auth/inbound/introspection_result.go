package inbound

import (
	"sync"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/jsontree"
	"harbor/internal/storage/cache"
)

// introspectionResult is the stored format of an introspection. Only this file converts its wire code.
type introspectionResult struct {
	// Code and Reason are set for a rejection.
	Code     wire.Code      `json:"code,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	Document jsontree.Value `json:"document,omitzero"`
	Session  session        `json:"session,omitzero"`

	once      sync.Once
	validated *validatedToken
}

func (r *introspectionResult) setRejection(rejection *apierror.Error) {
	r.Code, r.Reason = wire.GetCode(rejection.GetKind()), rejection.Error()
}

// getRejection returns nil if the endpoint accepted the token.
func (r *introspectionResult) getRejection() error {
	if r.Code == "" {
		return nil
	}
	return apierror.New(wire.GetKind(r.Code), "%s", r.Reason)
}

type introspectionEntry = cache.Entry[*introspectionResult]
