package toolset_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestWebGlobals(t *testing.T) {
	table := testenv.MustValue(os.ReadFile("testdata/web.txt"))
	gateway := apptest.StartGateway(t, config.Unified, nil)
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(table))), func(line string) bool {
		return strings.TrimSpace(line) == "" || line[0] == '#'
	})
	for pair := range slices.Chunk(lines, 2) {
		expression, expected := strings.TrimSpace(pair[0]), strings.TrimSpace(pair[1])
		code := "try { return JSON.stringify(" + expression + ") } catch (e) { console.log(e); return e.name }"
		if actual := gateway.CallWithArguments("execute", "code", code); actual.Text != expected {
			t.Errorf("%s\ngot  %s %s\nwant %s", expression, actual.Text, actual.Notes, expected)
		}
	}
}
