package app

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestGCPercentTracksHeapSize(t *testing.T) {
	awaitPercent := func(description string, expected func(uint64) bool) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 500 {
			runtime.GC()
			if metrics.Read(percent); expected(percent[0].Value.Uint64()) {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatalf("with %s, GOGC is %d", description, percent[0].Value.Uint64())
	}
	t.Setenv("GOGC", "")
	TuneGC()
	specs := make([]byte, gcHeadroom)
	awaitPercent("a large heap", func(p uint64) bool { return p == 100 })
	runtime.KeepAlive(specs)
	awaitPercent("a small heap", func(p uint64) bool { return p > 100 })
}
