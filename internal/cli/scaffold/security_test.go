package scaffold

import "testing"

func TestHeaderSchemesArePreferredAndDeprecatedOnesAvoided(t *testing.T) {
	for _, c := range []struct{ first, second string }{
		{`"in": "query", "name": "key"`, `"in": "header", "name": "Expected"`},
		{`"in": "header", "name": "Sudo"`, `"in": "header", "name": "Authorization"`},
		{`"in": "header", "name": "Old", "deprecated": true`, `"in": "query", "name": "Expected"`},
		{
			`"in": "header", "name": "Old", "description": "This option is deprecated."`,
			`"in": "header", "name": "Expected"`,
		},
		{
			`"in": "query", "name": "key"`,
			`"in": "header", "name": "Expected", "description": "Query keys are deprecated."`,
		},
	} {
		schemes := `"components": {"securitySchemes": {
			"a": {"type": "apiKey", ` + c.first + `}, "b": {"type": "apiKey", ` + c.second + `}}},`
		directory := scaffoldFromSpec(t, SpecOptions{}, formatSpec(schemes, `"security": [{"a": []}, {"b": []}]`))
		if actual := directory.config.Credentials.Name; actual != "Expected" && actual != "Authorization" {
			t.Errorf("expected {%s}, actual key %s", c.second, actual)
		}
	}
}
