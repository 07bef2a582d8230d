package quickjs

import (
	"hash/maphash"
	"math"
)

// These bound the host memory of a fingerprintSet.
const (
	maxFingerprints = 1 << 20
	maxPendingCount = 1 << 16
)

// fingerprintSet is a set of hashed (key, double) pairs. Most runs never query it, so it is indexed on demand.
type fingerprintSet struct {
	pending []uint64
	indexed map[uint64]struct{}
}

var fingerprintSeed = maphash.MakeSeed()

func hashPair(key string, f float64) uint64 {
	return maphash.String(fingerprintSeed, key) ^ math.Float64bits(f)
}

func (s *fingerprintSet) addPair(key string, f float64) {
	if s.pending = append(s.pending, hashPair(key, f)); len(s.pending) == maxPendingCount {
		s.indexPending()
	}
}

func (s *fingerprintSet) indexPending() {
	if s.indexed == nil {
		s.indexed = map[uint64]struct{}{}
	}
	if !s.isFull() {
		for _, fingerprint := range s.pending {
			s.indexed[fingerprint] = struct{}{}
		}
	}
	s.pending = s.pending[:0]
}

func (s *fingerprintSet) isFull() bool { return len(s.indexed) >= maxFingerprints }

// mayContain is true of every pair once the set is full.
func (s *fingerprintSet) mayContain(key string, f float64) bool {
	s.indexPending()
	_, exists := s.indexed[hashPair(key, f)]
	return exists || s.isFull()
}
