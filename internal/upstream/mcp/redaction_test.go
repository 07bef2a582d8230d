package mcp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"harbor/internal/config"
	"harbor/internal/redact"
	"harbor/internal/upstream"
)

func TestSubprocessSecretsAreRedactedAndSettingsKept(t *testing.T) {
	redactor := newResultRedactor(&config.Service{MCP: &config.MCP{
		Env: map[string]string{"GITHUB_PAT": "k3x9Qm7Z", "PROJECT_KEY": "PLATFORM", "TOKEN_FILE": "/run/token"},
		Args: []string{"--token", "aft3r-flag", "directory", "--db-password=j0ined-flag",
			"postgresql://app:postgres@db"},
	}})
	actual := redactor.RedactString(
		"k3x9Qm7Z PLATFORM /run/token aft3r-flag directory j0ined-flag postgresql://app:postgres@db")
	expected := strings.ReplaceAll("* PLATFORM /run/token * directory * postgresql://app:*@db", "*", redact.Marker)
	if actual != expected {
		t.Errorf("actual %s, expected %s", actual, expected)
	}
}

func TestToolResponsesAreRedacted(t *testing.T) {
	t.Parallel()
	const token = "k3x9&Qm7Z/tR2vLw41"
	callWithResponse := func(member string) (*upstream.Response, error) {
		service := startHTTPServer(t, interceptToolCalls(func(w http.ResponseWriter, _ *http.Request, id string) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, id, member)
		}))
		return connectClient(t, withCredential(t, service, `{"type":"bearer","token":"`+token+`"}`),
			slowBackoff).tryCallTool("echo", `{}`)
	}
	for _, member := range []string{
		`"result":{"content":[{"type":"text","text":"k3x9\u0026Qm7Z\/tR2vLw41"}]}`,
		`"result":{"content":[],"structuredContent":{"k3x9%26Qm7Z%2ftR2vLw41":1}}`,
		`"error":{"code":-32000,"message":"{\"token\":\"k3x9\\u0026Qm7Z/tR2vLw41\"}","data":"k3x9&amp;Qm7Z/tR2vLw41"}`,
	} {
		response, err := callWithResponse(member)
		if err != nil {
			t.Fatal(err)
		}
		if actual := response.Result.GetRaw(); !response.Redacted || strings.Contains(actual, "Qm7Z") {
			t.Errorf("%s: Redacted = %t, Result = %s", member, response.Redacted, actual)
		}
	}

	formatImage := func(data string) string {
		encoded := base64.StdEncoding.EncodeToString([]byte(data))
		return `[{"type":"image","mimeType":"image/png","data":"` + encoded + `"}]`
	}
	response, err := callWithResponse(`"result":{"content":` + formatImage("\x89PNG") + `}`)
	if err != nil || response.Redacted || response.Result.GetMember("content").GetRaw() != formatImage("\x89PNG") {
		t.Errorf("image without a secret: response = %+v, error = %v", response, err)
	}
	_, err = callWithResponse(`"result":{"content":` + formatImage("\x89PNG"+token) + `}`)
	if !errors.Is(err, upstream.ErrSecretInBinary) {
		t.Errorf("image with a secret: error = %v", err)
	}
}
