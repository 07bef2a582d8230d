// Package oauth has the OAuth client logic that inbound, credential and oauthclient share.
package oauth

import (
	"io"
	"net/http"
	"time"

	"harbor/internal/jsontree"
	"harbor/internal/urlutil"
)

// NewHTTPClient returns a client for identity providers. It follows no redirect,
// which could carry a token or a client secret to another host.
func NewHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 10 * time.Second,
			IdleConnTimeout:     30 * time.Second,
			MaxIdleConnsPerHost: 16,
			MaxConnsPerHost:     256,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

const maxResponseBytes = 1 << 20

// FetchJSON sends request, and returns the response status and body. The body is missing if it is not JSON.
// An error omits the URL, which may contain a secret.
func FetchJSON(client *http.Client, request *http.Request) (status int, document jsontree.Value, err error) {
	response, err := client.Do(request)
	if err != nil {
		return 0, jsontree.Value{}, urlutil.GetErrorCause(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return 0, jsontree.Value{}, err
	}
	document, _ = jsontree.ParseJSON(body)
	return response.StatusCode, document, nil
}
