package execution

import (
	"errors"
	"time"

	"harbor/internal/execution/checkpoint"
)

// Limits bound one run. A segment is the part of it between two suspensions.
type Limits struct {
	// Timeout and MaxCalls bound a segment, unless the run is a job.
	Timeout  time.Duration
	MaxCalls int
	// TotalTimeout and TotalMaxCalls bound all segments together. Time spent suspended does not count.
	TotalTimeout  time.Duration
	TotalMaxCalls int

	MaxConcurrentCalls       int
	MemoryBytes, OutputBytes int
}

// jobCPUShare is the part of TotalTimeout for which a job may compute, as a divisor.
const jobCPUShare = 10

var errCPULimit = errors.New("the CPU limit passed")

// budget tracks a segment's use of its run's limits.
type budget struct {
	limits Limits
	isJob  bool
	// earlier is what the earlier segments used.
	earlier checkpoint.Usage
	start   time.Time
	// waitTime is the time in which the script was not executing.
	waitTime time.Duration
	// reachedCallLimit is set once the next call to send is past getCallLimit.
	reachedCallLimit bool
	// cpuWatchdog ends a job that computes for too long. It is nil for other runs, whose deadline does that.
	cpuWatchdog *time.Timer
}

// getTimeout returns the time that the segment may take, with an allowance for replaying the earlier ones.
func (b *budget) getTimeout() time.Duration {
	remaining := b.limits.TotalTimeout - b.earlier.GetElapsed()
	if !b.isJob {
		remaining = min(remaining, b.limits.Timeout)
	}
	return remaining + 2*b.earlier.GetCPUTime()
}

// getCallLimit returns the number of calls that the run may have made by the end of the segment.
func (b *budget) getCallLimit() int {
	if b.isJob {
		return b.limits.TotalMaxCalls
	}
	return min(b.earlier.CallOffset+b.limits.MaxCalls, b.limits.TotalMaxCalls)
}

func (b *budget) getCPUTime() time.Duration { return time.Since(b.start) - b.waitTime }

func (b *budget) getCPULimit() time.Duration {
	return max(b.limits.TotalTimeout/jobCPUShare, b.limits.Timeout)
}

// getUsage returns the run's usage so far. A segment replays all earlier ones, so its CPU time is the total.
func (b *budget) getUsage() checkpoint.Usage {
	replayTime := min(b.earlier.GetCPUTime(), b.getCPUTime())
	return checkpoint.Usage{
		CallOffset: b.earlier.CallOffset,
		ElapsedMS:  (b.earlier.GetElapsed() + time.Since(b.start) - replayTime).Milliseconds(),
		CPUTimeMS:  b.getCPUTime().Milliseconds(),
	}
}

// hasRemainingTime reports whether another segment could follow.
func (b *budget) hasRemainingTime() bool { return b.getUsage().GetElapsed() < b.limits.TotalTimeout }

// beginWait marks the end of a turn of the script, and returns the argument for endWait.
func (b *budget) beginWait() time.Time {
	if b.cpuWatchdog != nil {
		b.cpuWatchdog.Stop()
	}
	return time.Now()
}

func (b *budget) endWait(waitStart time.Time) {
	b.waitTime += time.Since(waitStart)
	if b.cpuWatchdog != nil {
		b.cpuWatchdog.Reset(min(b.limits.Timeout, b.getCPULimit()-b.getCPUTime()))
	}
}
