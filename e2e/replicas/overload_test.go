//go:build unix

package replicas

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/e2e/harness"
)

// BenchmarkOverload is for -benchtime=1x. It calls a healthy service, first alone and then while another
// is overloaded, with default settings. rejected-% is the share of its requests that returned OVERLOADED.
func BenchmarkOverload(b *testing.B) {
	const duration = 4 * time.Second
	for _, overload := range []struct {
		name, path string
		perSecond  int
	}{
		{"500s", "/echo?status=500", 250},
		{"hangs", "/hang", 250},
		// These add up to more than the bound on runs.
		{"hangs-past-the-bound", "/hang", 1000},
	} {
		b.Run(overload.name, func(b *testing.B) {
			for b.Loop() {
				files := newUpstream(b).addService(nil, "healthy", object{})
				g := harness.NewWorkspace(b, newUpstream(b).addService(files, "failing", object{})).ServeGateway()
				var rejectedCount atomic.Int64
				load := startLoad(b, 1, func(int) error {
					result, err := executeScript(b.Context(), g, harness.Token, "healthy",
						buildRequestScript("GET", "/ping"))
					if strings.Contains(result.Text, "OVERLOADED") {
						rejectedCount.Add(1)
						return nil
					}
					return err
				})
				load.waitForResponses(200)
				time.Sleep(duration)

				start := time.Now()
				ctx, cancel := context.WithCancel(b.Context())
				var requests sync.WaitGroup
				for n := range overload.perSecond * int(duration.Seconds()) {
					time.Sleep(
						time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(overload.perSecond))))
					requests.Go(func() {
						_, err := executeScript(ctx, g, harness.Token, "failing",
							buildRequestScript("GET", overload.path))
						if err == nil {
							b.Error("a call to the failing service succeeded")
						}
					})
				}
				all := load.stopClients()
				cancel()
				requests.Wait()

				baseline, during := all.filterByStart(start.Add(-duration), duration),
					all.filterByStart(start, time.Since(start))
				b.ReportMetric(baseline.getPercentile(b, 99), "baseline-p99-ms")
				b.ReportMetric(during.getPercentile(b, 99)/baseline.getPercentile(b, 99), "overload/baseline-p99")
				b.ReportMetric(float64(len(during)), "samples")
				b.ReportMetric(100*float64(rejectedCount.Load())/float64(len(during)), "rejected-%")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
