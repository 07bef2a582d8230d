package checkpoint

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"harbor/internal/digest"
)

const (
	// timeoutBackoff is how long FindUnfinished leaves the store alone after a timeout.
	timeoutBackoff = 2 * time.Second
	// resendWindow is how long after a disconnect an equal script continues the run.
	resendWindow   = 10 * time.Minute
	maxIndexedRuns = 8
)

// scriptIndex lists the runs of one script.
type scriptIndex struct {
	key        string
	ciphertext []byte
	unfinished []*runRecord
}

type storeTimeout struct {
	retryAt time.Time
	cause   error
}

// FindUnfinished returns the latest checkpoint of an unfinished run of script, or nil if it has none.
func (s *Store) FindUnfinished(ctx context.Context, script Script) (*Checkpoint, error) {
	// Most runs call this, so an unresponsive store must not delay each. After the backoff, one caller retries.
	last := s.lastTimeout.Load()
	if last != nil && (time.Now().Before(last.retryAt) || !s.lastTimeout.CompareAndSwap(last, newTimeout(last.cause))) {
		return nil, s.wrapStoreError(last.cause)
	}
	index, err := s.readScriptIndex(ctx, script)
	if errors.Is(err, os.ErrDeadlineExceeded) && ctx.Err() == nil {
		s.lastTimeout.Store(newTimeout(errors.Unwrap(err)))
	} else if last != nil {
		s.lastTimeout.Store(nil)
	}
	record := index.findContinuedRun()
	if record == nil {
		return nil, err
	}
	return s.readCheckpoint(ctx, record)
}

// findContinuedRun returns the run that sending the script again leads to, or nil.
func (index scriptIndex) findContinuedRun() *runRecord {
	if i := slices.IndexFunc(index.unfinished, (*runRecord).isContinuedByScript); i >= 0 {
		return index.unfinished[i]
	}
	return nil
}

// isContinuedByScript is false once the client has had a result that ended its request.
func (r *runRecord) isContinuedByScript() bool {
	switch r.Reason {
	case ReasonLimit:
		return false
	case ReasonDisconnect:
		return time.Since(r.CreatedAt) < resendWindow
	}
	return true
}

func newTimeout(cause error) *storeTimeout {
	return &storeTimeout{retryAt: time.Now().Add(timeoutBackoff), cause: cause}
}

// listIndexKeys returns the key of script's index. If script's input is not canonical, the key that
// format 1 derived from the input as it was sent follows.
func (s *Store) listIndexKeys(script Script) (keys []string, err error) {
	for _, input := range slices.Compact([]string{script.GetCanonicalInput(), script.Input}) {
		fields := digest.HashFields(script.PrincipalID, script.Tool, script.Service, script.Code, input)
		name, err := s.records.HashName(fields)
		if err != nil {
			return nil, s.wrapStoreError(err)
		}
		keys = append(keys, scriptPrefix+name)
	}
	return keys, nil
}

func (s *Store) readScriptIndex(ctx context.Context, script Script) (index scriptIndex, err error) {
	keys, err := s.listIndexKeys(script)
	if err != nil {
		return scriptIndex{}, err
	}
	var runIDs []string
	// The canonical key is read last, since it is the one that addRun replaces.
	for _, key := range slices.Backward(keys) {
		var list string
		if index.ciphertext, err = s.records.ReadValue(ctx, key, &list); err != nil {
			return scriptIndex{}, s.wrapStoreError(err)
		}
		index.key, runIDs = key, append(runIDs, strings.Fields(list)...)
	}
	for _, runID := range runIDs {
		record, err := s.readRun(ctx, runID)
		if err != nil {
			return scriptIndex{}, err
		}
		if record != nil && !record.isFinished() {
			index.unfinished = append(index.unfinished, record)
		}
	}
	return index, nil
}

// addRun returns the write that lists runID after the unfinished runs.
func (index scriptIndex) addRun(runID string) relatedWrite {
	var runIDs []string
	for i, record := range index.unfinished {
		// A run that stopped at a limit stays listed only because it may need an approval later.
		if record.isContinuedByScript() || i >= len(index.unfinished)-maxIndexedRuns {
			runIDs = append(runIDs, record.id)
		}
	}
	return relatedWrite{key: index.key, old: index.ciphertext, value: strings.Join(append(runIDs, runID), " ")}
}
