package cli

import (
	"fmt"
	"sync"
	"time"

	"harbor/internal/telemetry"
)

const progressInterval = 300 * time.Millisecond

// showProgress shows label and the elapsed time, if stderr is a terminal. Calling done clears the line; done may
// be called more than once.
func (e *environment) showProgress(label string) (done func()) {
	if !telemetry.IsTerminal(e.stderr) {
		return func() {}
	}
	stop := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		start, ticks, width := time.Now(), time.NewTicker(progressInterval), 0
		defer ticks.Stop()
		for {
			select {
			case <-ticks.C:
				width, _ = fmt.Fprintf(e.stderr, "%s... %.1fs\r", label, time.Since(start).Seconds())
			case <-stop:
				if width > 0 {
					fmt.Fprintf(e.stderr, "%*s\r", width, "")
				}
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stop)
		wg.Wait()
	})
}
