package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"harbor/internal/apierror"
	"harbor/internal/invoke/grant"
	"harbor/internal/storage/store"
)

const (
	defaultTTL          = time.Hour
	defaultLeaseTimeout = 2 * time.Second
)

// errUnknownID does not tell an unknown id from an expired one or another principal's.
var errUnknownID = apierror.New(apierror.UnknownCheckpoint,
	"no such approval: the id is unknown, has expired or is another caller's").
	WithHint("Check the id. If it has expired, look at what the run already did before sending the script again")

// Options configure a Store.
type Options struct {
	// Records holds the records. Its owner closes it.
	Records *store.EncryptedStore
	// TTL is how long a checkpoint, and then its run's result, is kept. The default is one hour.
	TTL time.Duration
	// LeaseTimeout is how long a lease lasts without renewal. The default is 2 s.
	LeaseTimeout time.Duration
	// Log receives the causes of store failures. If it is nil they are in the errors, for an operator's command.
	Log *slog.Logger
}

// Store keeps checkpoints. It is safe for concurrent use, and any number of processes may share its records.
type Store struct {
	records           *store.EncryptedStore
	ttl, leaseTimeout time.Duration
	lastTimeout       atomic.Pointer[storeTimeout]
	hasSeenRuns       atomic.Bool
	log               *slog.Logger
	logLimiter        rate.Sometimes
}

// NewStore does no I/O.
func NewStore(options Options) *Store {
	return &Store{
		log:          options.Log,
		logLimiter:   rate.Sometimes{Interval: 10 * time.Second},
		records:      options.Records,
		ttl:          cmp.Or(options.TTL, defaultTTL),
		leaseTimeout: cmp.Or(options.LeaseTimeout, defaultLeaseTimeout),
	}
}

// SuspendRun stores a run that stops for the first time. If it stops for an approval, has sent no write,
// and an equal script has an unfinished run, SuspendRun stores nothing and returns that run's checkpoint.
func (s *Store) SuspendRun(ctx context.Context, script Script, suspension Suspension) (*Checkpoint, error) {
	preferExisting := suspension.Reason == ReasonApproval && !suspension.SentWrites
	return s.createRun(ctx, &runRecord{}, script, suspension, preferExisting)
}

// StartLeasedRun stores a run that goes on executing, and returns its lease. Lease.Journal is empty.
func (s *Store) StartLeasedRun(ctx context.Context, script Script, suspension Suspension) (*Lease, error) {
	record := &runRecord{LeaseID: generateID()}
	if _, err := s.createRun(ctx, record, script, suspension, false); err != nil {
		return nil, err
	}
	return s.startLease(ctx, record, script, nil, []string{record.getChunkKey(0)}), nil
}

// createRun completes and stores record, which has at most a LeaseID.
func (s *Store) createRun(
	ctx context.Context, record *runRecord, script Script, suspension Suspension, preferExisting bool,
) (*Checkpoint, error) {
	leaseID := record.LeaseID
	for {
		index, err := s.readScriptIndex(ctx, script)
		if err != nil {
			return nil, err
		}
		if existing := index.findContinuedRun(); existing != nil && preferExisting {
			return s.readCheckpoint(ctx, existing)
		}
		*record = runRecord{
			id: generateID(), PrincipalID: script.PrincipalID, JobTimeoutMS: suspension.JobTimeout.Milliseconds(),
		}
		part, writes := s.applySuspension(record, script, suspension)
		record.LeaseID, record.ExpiresAt = leaseID, record.ExpiresAt.Add(suspension.JobTimeout)
		err = s.writeRun(ctx, record, append(writes, index.addRun(record.id))...)
		if err == nil {
			return s.newCheckpoint(record, part), nil
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
	}
}

// applySuspension advances record to its next checkpoint, and returns the writes that go with it.
func (s *Store) applySuspension(
	record *runRecord, script Script, suspension Suspension,
) (*suspensionPart, []relatedWrite) {
	part := &suspensionPart{Script: script, Calls: suspension.Calls, Progress: suspension.Progress}
	partID, partWrite := newPart(part)
	now := time.Now()
	record.SuspensionCount++
	record.Reason, record.SuspensionPartID, record.Usage = suspension.Reason, partID, suspension.Usage
	record.CreatedAt, record.ExpiresAt = now, now.Add(s.ttl)
	record.Decision, record.RestOfRun, record.LeaseID = grant.Undecided, false, ""
	return part, append(record.appendChunk(suspension.UnsavedJournal), partWrite)
}

// GetCheckpoint returns the latest checkpoint of the run that id belongs to, whose own id may be a later one.
func (s *Store) GetCheckpoint(ctx context.Context, id string) (*Checkpoint, error) {
	record, err := s.findRun(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.readCheckpoint(ctx, record)
}

// ListCheckpoints returns each run's latest checkpoint without its script, calls and progress, in no
// particular order. It omits runs that were stored under another secret key.
func (s *Store) ListCheckpoints(ctx context.Context) ([]*Checkpoint, error) {
	keys, err := s.records.ListKeys(ctx, store.KeyQuery{Prefix: runPrefix})
	if err != nil {
		return nil, s.wrapStoreError(err)
	}
	var checkpoints []*Checkpoint
	for _, key := range keys {
		record, err := s.readRun(ctx, strings.TrimPrefix(key, runPrefix))
		if err != nil && !errors.Is(err, store.ErrUnreadable) {
			return nil, err
		}
		if record != nil {
			checkpoints = append(checkpoints, s.newCheckpoint(record, &suspensionPart{}))
		}
	}
	return checkpoints, nil
}

// RecordChoice applies choice to the calls of the checkpoint id, if that is its run's latest and awaits a
// decision. It returns the run's latest checkpoint in any case.
func (s *Store) RecordChoice(
	ctx context.Context, id string, choice grant.Choice,
) (latest *Checkpoint, applied bool, err error) {
	for {
		record, err := s.findRun(ctx, id)
		if err != nil {
			return nil, false, err
		}
		part, err := s.readSuspension(ctx, record)
		if err != nil {
			return nil, false, err
		}
		if record.getCheckpointID() != id || !record.isAwaitingDecision() {
			return s.newCheckpoint(record, part), false, nil
		}
		record.Decision, record.RestOfRun = choice.GetDecision(), choice == grant.ApproveRest
		for _, call := range part.Calls {
			record.Grants.AddChoice(call, choice)
		}
		if err := s.writeRun(ctx, record); !errors.Is(err, store.ErrConflict) {
			return s.newCheckpoint(record, part), err == nil, err
		}
	}
}

// HasSeenRuns reports whether this process has stored or read any approval.
func (s *Store) HasSeenRuns() bool { return s.hasSeenRuns.Load() }

func (s *Store) readCheckpoint(ctx context.Context, record *runRecord) (*Checkpoint, error) {
	part, err := s.readSuspension(ctx, record)
	if err != nil {
		return nil, err
	}
	return s.newCheckpoint(record, part), nil
}

func (s *Store) newCheckpoint(record *runRecord, part *suspensionPart) *Checkpoint {
	if record.Reason == ReasonApproval {
		s.hasSeenRuns.Store(true)
	}
	return &Checkpoint{
		ID: record.getCheckpointID(), Reason: record.Reason, CreatedAt: record.CreatedAt, ExpiresAt: record.ExpiresAt,
		Script: part.Script, Calls: part.Calls, Progress: part.Progress,
		Decision: record.Decision, RestOfRun: record.RestOfRun, Finished: record.isFinished(),
		JobTimeout: record.getJobTimeout(), JobProgress: record.JobProgress,
	}
}

func (s *Store) wrapStoreError(err error) error {
	if errors.Is(err, store.ErrUnreadable) {
		return apierror.New(apierror.CheckpointUnreadable, "the paused run cannot continue: %w", err)
	}
	unavailable := apierror.New(apierror.StoreUnavailable, "the store is unavailable: %w", err).
		WithHint("Try again when the store that HARBOR_STORE names is back").WithRetryable(true)
	if s.log == nil || errors.Is(err, store.ErrUnsafeConfig) || errors.Is(err, store.ErrConflict) {
		return unavailable
	}
	// A driver's error names the server and its user, which scripts must not see.
	s.logLimiter.Do(func() { s.log.Warn("the store is unavailable", "error", err) })
	return unavailable.WithMessage("the store is unavailable; the gateway's log has the cause")
}
