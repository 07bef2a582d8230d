package toolset

import (
	"cmp"
	"fmt"
	"time"

	"harbor/internal/config"
	"harbor/internal/execution"
)

const (
	defaultJobTimeoutMS = 3_600_000
	defaultJobMaxCalls  = 100_000
)

// applyLimitDefaults returns the configured limits, with a toolset's defaults for those that are unset.
func applyLimitDefaults(configured config.Limits, timeout time.Duration, calls, outputBytes int) execution.Limits {
	if configured.ExecuteTimeoutMS != 0 {
		timeout = time.Duration(configured.ExecuteTimeoutMS) * time.Millisecond
	}
	// A limit that the operator has set bounds the whole run, unless its job limit is set too.
	totalTimeoutMS := cmp.Or(configured.JobTimeoutMS, configured.ExecuteTimeoutMS, defaultJobTimeoutMS)
	return execution.Limits{
		TotalTimeout:       config.FromMilliseconds(totalTimeoutMS),
		TotalMaxCalls:      cmp.Or(configured.JobMaxAPICalls, configured.MaxAPICalls, defaultJobMaxCalls),
		Timeout:            timeout,
		MaxCalls:           cmp.Or(configured.MaxAPICalls, calls),
		MaxConcurrentCalls: cmp.Or(configured.MaxConcurrentCalls, 5),
		MemoryBytes:        cmp.Or(configured.MemoryLimitMB, 64) << 20,
		OutputBytes:        cmp.Or(configured.MaxOutputBytes, outputBytes),
	}
}

func describeLimits(l execution.Limits) string {
	output := fmt.Sprintf("%d bytes", l.OutputBytes)
	if l.OutputBytes%1024 == 0 {
		output = fmt.Sprintf("%d KiB", l.OutputBytes>>10)
	}
	calls := ""
	if l.MaxCalls > 0 {
		calls = fmt.Sprintf("%d calls (%d at once), ", l.MaxCalls, l.MaxConcurrentCalls)
	}
	return fmt.Sprintf("Limits: %g s, %s%d MiB heap, 512 KiB stack, 256 KiB code, %s output.", l.Timeout.Seconds(),
		calls, l.MemoryBytes>>20, output)
}
