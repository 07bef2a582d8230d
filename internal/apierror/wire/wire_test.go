package wire

import (
	"os"
	"strings"
	"testing"

	"harbor/internal/apierror"
)

func TestEveryKindHasADocumentedCode(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/scripts.md")
	if err != nil {
		t.Fatal(err)
	}
	for kind := apierror.ScriptSyntax; kind <= apierror.LeaseUnavailable; kind++ {
		code, documented := GetCode(kind), false
		for line := range strings.Lines(string(manual)) {
			documented = documented ||
				strings.Contains(line, "`"+string(code)+"`") && strings.HasSuffix(line, "| `"+GetCategory(kind)+"` |\n")
		}
		if code == "" || !documented || GetCode(GetKind(code)) != code {
			t.Errorf("kind %d: the code %q with category %q is not in the manual", kind, code, GetCategory(kind))
		}
	}
}
