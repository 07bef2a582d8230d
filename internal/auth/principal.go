// Package auth defines the principal that a request acts for. Package inbound resolves a bearer token to one.
package auth

import (
	"context"

	"harbor/internal/apierror"
)

const (
	// LocalID is the ID of the user who started the process.
	LocalID = "local"
	// AdminID is the ID of the holder of the admin token.
	AdminID = "console"
)

// Bearer is the authentication data of a request.
type Bearer struct {
	Token string
	// Local is set over stdio and on the command line, where services without
	// auth trust the user, and Token is MCP_TOKEN.
	Local bool
}

// Principal is the user or client that a request acts for. It is immutable and safe for concurrent use.
type Principal struct {
	// ID is stored in audit records, checkpoints and idempotency keys, so its format must not change.
	ID string
	// Name, Email and Groups are empty if the token has no such claim.
	Name, Email string
	Groups      []string
	Scopes      []string
	Claims      map[string]any
	// IsLocal is set for the user who started the process, and for the holder of the admin token.
	IsLocal bool

	// Token is set only in a result of AuthorizeService, because forwarding is decided for each service.
	Token Token
	// GetBearer returns what the request came with, so that a job can authenticate again. It is a function so
	// that printing a Principal cannot show the token, and is nil for the admin.
	GetBearer func() Bearer
	// Authorize implements AuthorizeService. It memoizes validations, so it must not outlive the request.
	Authorize func(ctx context.Context, service string) (*Principal, error)
}

// NewAdminPrincipal returns the holder of the admin token. Every service accepts it, subject to policy,
// and it has no token to forward.
func NewAdminPrincipal() *Principal {
	admin := &Principal{ID: AdminID, IsLocal: true}
	admin.Authorize = func(context.Context, string) (*Principal, error) { return admin, nil }
	return admin
}

// AuthorizeService applies the "auth" block of service to p. It returns the principal with that
// service's scope claim, claim mapping and token.
func (p *Principal) AuthorizeService(ctx context.Context, service string) (*Principal, error) {
	if p.Authorize == nil {
		return nil, apierror.New(apierror.TokenInvalid,
			"principal %q is not authenticated for service %q", p.ID, service)
	}
	return p.Authorize(ctx, service)
}
