package openapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"harbor/internal/redact"
)

func TestTransportErrorIsRedacted(t *testing.T) {
	const token = "k3x9Qm7ZtR2vLw41"
	// net/http quotes a malformed status line in its error.
	server := startFakeUpstream(t, func(w http.ResponseWriter, _ *http.Request) {
		connection, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer connection.Close()
		fmt.Fprintf(connection, "%s\r\n\r\n", token)
	})
	client := openUpstream(t, loadCatalog(t, `paths: {/items: {post: {operationId: create}}}`), server.URL,
		withCredential(`{"type":"bearer","token":"`+token+`"}`))
	_, err := sendCall(t, client, `create {}`)
	if actual := fmt.Sprint(err); !strings.Contains(actual, redact.Marker) || strings.Contains(actual, token) {
		t.Errorf("expected an error with %s in place of the token, actual %s", redact.Marker, actual)
	}
}
