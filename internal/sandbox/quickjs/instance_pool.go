package quickjs

import (
	"slices"
	"sync"
	"time"
)

const (
	// parkingThreshold is the number of active instances above which waiting runs release theirs.
	parkingThreshold = 48
	// An idle instance keeps its resident pages, which saves the next run the page faults.
	maxIdleInstanceBytes = 16 << 20
	maxIdleTotalBytes    = 128 << 20
	idleTimeout          = 5 * time.Second
)

// instancePool holds the idle instances, and counts the active ones.
type instancePool struct {
	mu sync.Mutex
	// idle is a stack, so that the most recently used instance is reused and the least recent expires.
	idle        []*instance
	idleBytes   int
	activeCount int
	expiryTimer *time.Timer
}

func (s *instancePool) acquireInstance(e *compiledModule) (*instance, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mu.Unlock()
		inst := s.idle[last]
		s.idle[last], s.idle = nil, s.idle[:last]
		s.idleBytes -= len(inst.memory.bytes)
		s.activeCount++
		return inst, nil
	}
	s.mu.Unlock()
	inst, err := e.newInstance()
	if err == nil {
		s.countNewInstance()
	}
	return inst, err
}

// countNewInstance counts a new instance as active.
func (s *instancePool) countNewInstance() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activeCount++
}

func (s *instancePool) releaseInstance(inst *instance) {
	s.mu.Lock()
	if s.idleBytes+len(inst.memory.bytes) > maxIdleTotalBytes {
		s.mu.Unlock()
		s.discardInstance(inst)
		return
	}
	defer s.mu.Unlock()
	s.activeCount--
	s.idleBytes += len(inst.memory.bytes)
	inst.idleSince = time.Now()
	s.idle = append(s.idle, inst)
	if s.expiryTimer == nil {
		s.expiryTimer = time.AfterFunc(idleTimeout, func() { s.closeIdleInstances(idleTimeout) })
	}
}

func (s *instancePool) discardInstance(inst *instance) {
	inst.closeModule()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activeCount--
}

func (s *instancePool) isAboveParkingThreshold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.activeCount > parkingThreshold
}

// closeIdleInstances closes the instances that have been idle for age.
func (s *instancePool) closeIdleInstances(age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = slices.DeleteFunc(s.idle, func(inst *instance) bool {
		if time.Since(inst.idleSince) < age {
			return false
		}
		s.idleBytes -= len(inst.memory.bytes)
		inst.closeModule()
		return true
	})
	switch {
	case len(s.idle) > 0:
		s.expiryTimer.Reset(idleTimeout)
	case s.expiryTimer != nil:
		s.expiryTimer.Stop()
		s.expiryTimer = nil
	}
}
