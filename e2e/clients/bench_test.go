package clients_test

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// BenchmarkCall has one client call one tool over stdio: directly, and from a script in the gateway.
func BenchmarkCall(b *testing.B) {
	measureCalls := func(b *testing.B, s harness.Session, tool string, args ...string) {
		const expected = `{"text":"ahoy"}`
		expectResult(b, tool, s.CallTool(tool, args...), expected)
		var latencies []time.Duration
		for b.Loop() {
			start := time.Now()
			if actual := s.CallTool(tool, args...); actual.Text != expected {
				b.Fatal(actual.Text)
			}
			latencies = append(latencies, time.Since(start))
		}
		slices.Sort(latencies)
		b.ReportMetric(float64(latencies[len(latencies)/2].Microseconds()), "median-µs")
	}
	b.Run("direct", func(b *testing.B) {
		self, err := os.Executable()
		testenv.RequireNoError(b, err)
		measureCalls(b,
			harness.ConnectSession(b, &mcp.CommandTransport{Command: exec.Command(self, fakeServerArgument)}, ""),
			"echo", "text", "ahoy")
	})
	for name, env := range map[string][]string{"harbor": nil, "harbor-isolated": {"SANDBOX_ISOLATION=process"}} {
		b.Run(name, func(b *testing.B) {
			s := connectWithConfig(b, newWorkspace(b, nil, env...),
				object{"servers": []object{buildFakeServerConfig(b, "echo", nil)}})
			measureCalls(b, s, "run_js", "code", "return (await echo.echo({text: 'ahoy'})).structuredContent")
		})
	}
}
