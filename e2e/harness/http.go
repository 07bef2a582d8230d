package harness

import (
	"io"
	"net/http"
	"testing"

	"harbor/internal/testenv"
)

// SendRequest returns the response's status and body. An empty token sends no Authorization header.
// The request body is chunked unless net/http can determine its length.
func SendRequest(t testing.TB, method, url, token string, body io.Reader) (status int, responseBody string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	testenv.RequireNoError(t, err)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	testenv.RequireNoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	testenv.RequireNoError(t, err)
	return response.StatusCode, string(content)
}

// FetchPath sends a GET request to one of the gateway's routes.
func (g *Gateway) FetchPath(path, token string) (status int, body string) {
	g.t.Helper()
	return SendRequest(g.t, http.MethodGet, g.URL+path, token, nil)
}
