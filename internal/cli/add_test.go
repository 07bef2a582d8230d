package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

func TestAddImportAndConnect(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.WriteFiles(t, ".", map[string]string{
		"pets.yaml": "swagger: '2.0'\nhost: pets.invalid\n" +
			"securityDefinitions: {key: {type: apiKey, in: header, name: X-Key}}\npaths: {/pets: {delete: {}}}\n",
		"mcp.json": `{"mcpServers": {"pets": {"command": "x"}, "notes": {"command": "x", "env": {"KEY": "hush"}}}}`,
	})
	variables := map[string]string{"PETS_API_KEY": "hush", "HARBOR_STATE_DIR": t.TempDir()}
	services, _ := filepath.Abs("services")

	for _, step := range []struct {
		args   string
		status int
		output string
	}{
		{"add pets pets.yaml", exitOK, "Set PETS_API_KEY"},
		{"check --json", exitOK, `"operations": 1`},
		{"add pets pets.yaml", exitFailure, "already exists"},
		{"add other mcp.json", exitFailure, "mcp.json"},
		{"add docs --mcp http://docs.invalid/mcp --bearer-env DOCS", exitOK, "Set DOCS"},
		{"add files -- server --services x", exitOK, filepath.Join(services, "files")},
		{"add lonely", exitUsage, "SPEC_FILE_OR_URL is missing"},
		{"add pets.yaml", exitUsage, "NAME is missing"},
		{"add files npx -y server", exitUsage, "put -- before it"},
		{"add files node server.js", exitUsage, "put -- before it"},
		{"add pets pets.yaml --services other", exitOK, "harbor check --services other"},
		{"connect", exitUsage, "claude-code"},
		{"connect cursor --tools all", exitUsage, "run-js"},
		{"connect cursor --services nowhere", exitOK, "does not exist yet"},
		{"add lonely --", exitUsage, "COMMAND is missing"},
		{"add both pets.yaml --mcp http://docs.invalid", exitUsage, "unexpected argument"},
		{"import mcp.json", exitFailure, "Set NOTES_KEY"},
		{"connect codex", exitOK, `env_vars = ["DOCS", "NOTES_KEY", "PETS_API_KEY"]`},
		{"connect emacs", exitUsage, "claude-code"},
	} {
		var output strings.Builder
		e := &environment{stdout: &output, stderr: &output, lookupEnv: func(name string) (string, bool) {
			value, set := variables[name]
			return value, set
		}}
		status := e.executeCommand(t.Context(), strings.Fields(step.args))
		if status != step.status || !strings.Contains(output.String(), step.output) ||
			strings.Contains(output.String(), "hush") {
			t.Errorf("harbor %s: status %d, output:\n%s", step.args, status, &output)
		}
	}
}
