package inbound

import (
	"context"
	"io"
	"net/http"
	"time"

	"harbor/internal/auth/oauth"
	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

// providerRequest is a request to an identity provider.
type providerRequest struct {
	method, url string
	header      http.Header
	body        io.Reader
	timeout     time.Duration

	requiresPublicAddress bool
}

// sendRequest returns the response status, and the body if it is JSON.
func (v *Validators) sendRequest(ctx context.Context, request providerRequest) (int, jsontree.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, request.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, request.method, request.url, request.body)
	if err != nil {
		return 0, jsontree.Value{}, urlutil.GetErrorCause(err)
	}
	if request.header != nil {
		req.Header = request.header
	}
	req.Header.Set("Accept", "application/json, application/jwk-set+json")
	client := v.client
	if request.requiresPublicAddress {
		client = v.publicClient
	}
	return oauth.FetchJSON(client, req)
}
