package quickjs_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"harbor/internal/sandbox/pool"
)

// isolationTests cover what crosses the process boundary: values, errors, limits and output. The other tests
// check the engine, which is the same in a worker, with too many scripts to start a process for each.
var isolationTests = strings.Fields(`
	TestValuesEqualJSONParse TestAnyNumberLiteralRoundTrips TestInvalidUTF8IsNotWrittenBack
	TestDocumentResolvesReferences TestResultEncoding TestOutputIsTruncatedOnCharacterBoundary
	TestErrorPositionsReferToOriginalSource TestLeftoverTimerLogsOnlyIfItLeadsToARequest
	TestEndlessScriptsStopAtDeadline TestMemoryAndStackLimitsCannotBeCaught TestAdmissionIsBounded
	TestRunsShareNoGlobalState TestSeedDeterminesRandomValues TestManyWaitingRunsKeepTheirOwnHeaps
	TestTimeZoneFollowsDaylightSaving`)

// TestProcessIsolation repeats isolationTests with each run in a worker.
func TestProcessIsolation(t *testing.T) {
	if getTestOptions().Isolation == "process" {
		t.Skip("this process was started by this test")
	}
	if testing.Short() {
		t.Skip("a process for each run is slow")
	}
	pattern := "^(" + strings.Join(isolationTests, "|") + ")$"
	cmd := exec.Command(os.Args[0], "-rapid.checks=3", "-rapid.shrinktime=1s", "-test.v", "-test.run="+pattern)
	cmd.Env = append(os.Environ(), "SANDBOX_ISOLATION=process")
	output, err := cmd.CombinedOutput()
	if passCount := strings.Count(string(output), "\n--- PASS"); err != nil || passCount != len(isolationTests) {
		t.Errorf("%d of %d tests passed: %v\n%s", passCount, len(isolationTests), err, output)
	}
}

// BenchmarkIsolation shows what a process costs: back to back, and when a spare one is waiting.
func BenchmarkIsolation(b *testing.B) {
	for _, kind := range []string{"wasm", "process", "process-spare"} {
		b.Run(kind, func(b *testing.B) {
			options := getTestOptions()
			options.Isolation, _, _ = strings.Cut(kind, "-")
			scripts := pool.NewPool(options)
			defer scripts.Close()
			_, _ = scripts.RunJob(b.Context(), newJob("1"), &echoHost{})
			b.ResetTimer()
			for range b.N {
				if kind == "process-spare" {
					b.StopTimer()
					time.Sleep(300 * time.Millisecond)
					b.StartTimer()
				}
				if _, err := scripts.RunJob(b.Context(), newJob("await echo('1')"), &echoHost{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
