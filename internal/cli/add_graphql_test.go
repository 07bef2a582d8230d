package cli

import (
	"os"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

func TestAddGraphQL(t *testing.T) {
	endpointURL := testenv.StartGraphQL(t)
	restrictedURL := strings.Replace(endpointURL, "/graphql", "/no-introspection", 1)
	t.Chdir(t.TempDir())
	testenv.WriteFiles(t, ".", map[string]string{"shop.graphql": testenv.GraphQLSchema, "bad.graphql": "type {"})
	variables := map[string]string{"SHOP_TOKEN": "a-secret-token", "HARBOR_STATE_DIR": t.TempDir()}

	for _, step := range []struct {
		args, expectedOutput string
		expectedStatus       int
	}{
		{"add shop --bearer-env SHOP_TOKEN --graphql " + endpointURL, "(9 operations)", exitOK},
		{"add restricted --graphql " + restrictedURL, "harbor add restricted SCHEMA_FILE --graphql URL", exitFailure},
		{"add restricted shop.graphql --graphql " + restrictedURL, "(9 operations)", exitOK},
		{"add bad bad.graphql --graphql " + endpointURL, "bad.graphql:1:6", exitFailure},
		{"add bad --graphql shop", "--graphql", exitFailure},
		{"add bad --mcp " + endpointURL + " --graphql " + endpointURL, "does not go with", exitUsage},
		{"check --json", `"operations": 9`, exitOK},
	} {
		var output strings.Builder
		e := &environment{stdout: &output, stderr: &output, lookupEnv: func(name string) (string, bool) {
			value, isSet := variables[name]
			return value, isSet
		}}
		if status := e.executeCommand(t.Context(), strings.Fields(step.args)); status != step.expectedStatus {
			t.Errorf("harbor %s: status %d, expected %d:\n%s", step.args, status, step.expectedStatus, &output)
		}
		testenv.AssertContains(t, output.String(), step.expectedOutput)
	}
	testenv.AssertContains(t, testenv.ReadFile(t, "services/shop/config.json"),
		endpointURL, "${SHOP_TOKEN}", `"when": "destructive"`)
	testenv.AssertContains(t, testenv.ReadFile(t, "services/shop/schema.graphql"), "input CustomerKey @oneOf {")
	testenv.RequireEqual(t, 2, len(testenv.MustValue(os.ReadDir("services"))))
}
