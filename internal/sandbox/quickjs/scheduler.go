package quickjs

import (
	"context"
	"runtime"
)

// A tick occurs every fuelPerTick loop steps, which is about a third of a millisecond.
const (
	fuelPerTick = 50_000
	// unqueuedTicks covers an ordinary script, which therefore never waits for a slot.
	unqueuedTicks = 2
	// After maxShortRunTicks, a run moves to longRunSlots and runs in slices of timeSliceTicks.
	maxShortRunTicks = 150
	timeSliceTicks   = 15
)

// scheduler shares the processors by the CPU time that each run has used. Go cannot preempt
// compiled WebAssembly, and would not prioritize short runs if it could.
type scheduler struct {
	// longRunSlots has one slot fewer than there are processors, so that busy loops leave one free.
	shortRunSlots, longRunSlots chan struct{}
}

func newScheduler() *scheduler {
	processors := runtime.GOMAXPROCS(0)
	return &scheduler{
		shortRunSlots: make(chan struct{}, processors),
		longRunSlots:  make(chan struct{}, max(1, processors-1)),
	}
}

// cpuUsage is one run's state in the scheduler.
type cpuUsage struct {
	tickCount int
	slot      chan struct{}
}

// recordTick yields to other runs, and waits for a slot.
func (s *cpuUsage) recordTick(ctx context.Context, c *scheduler) error {
	s.tickCount++
	queue := c.shortRunSlots
	if s.tickCount > maxShortRunTicks {
		queue = c.longRunSlots
		if s.slot != queue || s.tickCount%timeSliceTicks == 0 {
			s.releaseSlot()
		}
	}
	if s.tickCount <= unqueuedTicks {
		return context.Cause(ctx)
	}
	switch {
	case s.slot == nil:
		select {
		case queue <- struct{}{}:
			s.slot = queue
		case <-ctx.Done():
		}
	case s.tickCount%3 == 0:
		runtime.Gosched()
	}
	return context.Cause(ctx)
}

func (s *cpuUsage) releaseSlot() {
	if s.slot != nil {
		<-s.slot
		s.slot = nil
	}
}
