package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/storage/store"
)

const maxPollInterval = 25 * time.Millisecond

// RunState is what a request to resume finds. Exactly one field is set.
type RunState struct {
	// Pending is a checkpoint that still awaits its decision.
	Pending *Checkpoint
	// Result is what the run's last lease gave to FinishRun.
	Result []byte
	Lease  *Lease
}

// LeaseObserver detects an expired lease. A renewal rewrites the record, so timing how long that stays
// unchanged here needs no agreement between clocks.
type LeaseObserver struct {
	lastSeen       []byte
	unchangedSince time.Time
}

func (o *LeaseObserver) isLeaseFree(record *runRecord, timeout time.Duration) bool {
	if !bytes.Equal(record.ciphertext, o.lastSeen) {
		o.lastSeen, o.unchangedSince = record.ciphertext, time.Now()
	}
	return record.LeaseID == "" || time.Since(o.unchangedSince) >= timeout
}

// ResumeRun finds the run of any of its checkpoint ids, and leases it if it can continue. While another
// lease on it is being renewed, ResumeRun waits for that one's outcome, or until ctx ends.
func (s *Store) ResumeRun(ctx context.Context, principalID, id string) (RunState, error) {
	return s.waitForRun(ctx, principalID, id, false)
}

// LeaseToCancel is ResumeRun, but also leases a run that awaits a decision. The caller must not execute it.
func (s *Store) LeaseToCancel(ctx context.Context, principalID, id string) (RunState, error) {
	return s.waitForRun(ctx, principalID, id, true)
}

// GetOwnCheckpoint is GetCheckpoint for a principal, to which the runs of others are unknown.
func (s *Store) GetOwnCheckpoint(ctx context.Context, principalID, id string) (*Checkpoint, error) {
	latest, err := s.GetCheckpoint(ctx, id)
	if err == nil && latest.Script.PrincipalID != principalID {
		return nil, errUnknownID
	}
	return latest, err
}

func (s *Store) waitForRun(ctx context.Context, principalID, id string, ignoreDecision bool) (RunState, error) {
	var observer LeaseObserver
	// A wait that ends must not cancel a read or a write, which would look like a failure of the store.
	waitCtx, ctx := ctx, context.WithoutCancel(ctx)
	for {
		record, err := s.findRun(ctx, id)
		switch {
		case err != nil:
			return RunState{}, err
		case record.PrincipalID != principalID:
			return RunState{}, errUnknownID
		case record.isFinished():
			result := []byte{}
			err := s.readRequired(ctx, partPrefix+record.ResultPartID, &result)
			return RunState{Result: result}, err
		case record.isAwaitingDecision() && !ignoreDecision:
			pending, err := s.readCheckpoint(ctx, record)
			return RunState{Pending: pending}, err
		}
		if observer.isLeaseFree(record, s.leaseTimeout) {
			if lease, err := s.acquireLease(ctx, record); !errors.Is(err, store.ErrConflict) {
				return RunState{Lease: lease}, err
			}
			continue
		}
		select {
		case <-time.After(min(s.leaseTimeout/8, maxPollInterval)):
		case <-waitCtx.Done():
			return RunState{}, newLeaseError("another request is still resuming this run")
		}
	}
}

func newLeaseError(message string) error {
	return apierror.New(apierror.LeaseUnavailable, "%s", message).
		WithHint("Resume it again for its result").WithRetryable(true)
}
