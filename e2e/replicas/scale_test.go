//go:build unix

package replicas

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

// readMetric reads a gauge or counter that has no labels.
func readMetric(t testing.TB, g *harness.Gateway, name string) float64 {
	_, text := g.FetchPath("/metrics", harness.AdminToken)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("there is no metric %s", name)
	}
	return testenv.MustValue(strconv.ParseFloat(match[1], 64))
}

// buildWideSpec is spec with 45 more operations.
func buildWideSpec() string {
	var paths strings.Builder
	for i := range 45 {
		fmt.Fprintf(&paths,
			`"/things%d/{id}": {"get": {"operationId": "getThing%[1]d", "summary": "Read a thing of kind %[1]d",
			"parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}],
			"responses": {"200": {"description": "The thing", "content": {"application/json": {"schema":
			{"type": "object", "properties": {"id": {"type": "string"}, "name": {"type": "string"}}}}}}}}},`, i)
	}
	return strings.Replace(spec, `"paths": {`, `"paths": {`+paths.String(), 1)
}

// BenchmarkServices has one client call each of many services in turn, each
// with 50 operations and a skill. Memory is read once all have been called.
func BenchmarkServices(b *testing.B) {
	for _, count := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			api, files, wide := newUpstream(b), map[string]string{}, buildWideSpec()
			formatName := func(n int) string { return fmt.Sprint("s", n%count) }
			for n := range count {
				api.addService(files, formatName(n), object{})
				files["services/"+formatName(n)+"/spec.json"] = wide
				files["services/"+formatName(n)+"/skills/start.md"] = "# Start\n\nPing it first."
			}
			workspace := harness.NewWorkspace(b, files)
			workspace.MustRun("run", "-e", "1") // Only the very first start compiles the engine.
			start := time.Now()
			g := workspace.ServeGateway()
			startUp := time.Since(start)

			n := 0
			callNextService := func() {
				n++
				code := `const r = await harbor.` + formatName(n) + `.ping(); return r.ok`
				result, err := executeScript(b.Context(), g, harness.Token, formatName(n), code)
				if err != nil || result.Text != "true" {
					b.Fatal(result.Text, err)
				}
			}
			for range 1000 {
				callNextService()
			}
			cpu := readMetric(b, g, "process_cpu_seconds_total")
			for b.Loop() {
				callNextService()
			}
			b.ReportMetric((readMetric(b, g, "process_cpu_seconds_total")-cpu)*1e6/float64(b.N), "gateway-cpu-µs/op")
			b.ReportMetric(toMilliseconds(startUp), "ready-ms")
			b.ReportMetric(readMetric(b, g, "process_resident_memory_bytes")/(1<<20), "resident-MiB")
		})
	}
}
