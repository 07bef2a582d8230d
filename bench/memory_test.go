package bench

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/e2e/harness"
)

// BenchmarkWaitingRuns blocks runs on an unresponsive upstream, below and above the gateway's limit of 2,048 runs.
func BenchmarkWaitingRuns(b *testing.B) {
	for name, clients := range map[string]int{"1000": 1000, "4000": 4000} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				measureBlockedRuns(b, clients)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func measureBlockedRuns(b *testing.B, clients int) {
	var blockedCount, rejectedCount atomic.Int64
	release := make(chan struct{})
	g := newSmallWorkspace(b, startUpstream(b, func(*http.Request) { blockedCount.Add(1); <-release })).
		ServeGateway("--tools", "unified")
	defer g.KillProcess()
	var done sync.WaitGroup
	for i := range clients {
		done.Go(func() {
			result, err := g.TryTool(b.Context(), harness.Token, "execute",
				map[string]string{"code": "(await harbor.notes.getNote({id: 1})).data.title"})
			if result.Text == "one" {
				return
			}
			if rejectedCount.Add(1); !strings.Contains(result.Text, "OVERLOADED") {
				b.Errorf("expected OVERLOADED, actual %.200s, %v", result.Text, err)
			}
		})
		if i%100 == 0 {
			time.Sleep(10 * time.Millisecond) // within the listener's backlog
		}
	}
	for blockedCount.Load()+rejectedCount.Load() < int64(clients) {
		time.Sleep(10 * time.Millisecond)
	}
	close(release)
	done.Wait()
	b.ReportMetric(readMemoryMiB(b, g.Process, "VmHWM"), "MiB-peak")
	b.ReportMetric(float64(rejectedCount.Load()), "overloaded")
	time.Sleep(25 * time.Second)
	b.ReportMetric(readMemoryMiB(b, g.Process, "VmRSS"), "MiB-idle")
}
