package checkpoint

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"sync"
	"time"

	"harbor/internal/invoke/grant"
	"harbor/internal/storage/store"
)

// Lease is the exclusive right to continue a run. It is renewed in the background until SuspendRun,
// FinishRun or Close. Its fields and methods are for the one goroutine that executes the run.
type Lease struct {
	CheckpointID string
	IsJob        bool
	// Usage is what the run had used when the lease was acquired.
	Usage  Usage
	Script Script
	// Journal is as it was stored when the lease was acquired.
	Journal []byte
	// Grants are stored by the next AppendJournal or SuspendRun.
	Grants grant.Set

	store     *Store
	lifecycle context.Context
	cancel    context.CancelFunc

	// mutex guards the fields that mirror the store against the renewal goroutine.
	mutex       sync.Mutex
	record      runRecord
	journalKeys []string
}

func (s *Store) acquireLease(ctx context.Context, record *runRecord) (*Lease, error) {
	part, err := s.readSuspension(ctx, record)
	if err != nil {
		return nil, err
	}
	journal, journalKeys, err := s.readJournal(ctx, record)
	if err != nil {
		return nil, err
	}
	record.LeaseID, record.JournalBytes = generateID(), len(journal)
	var writes []relatedWrite
	if timeout := record.getJobTimeout(); time.Until(record.ExpiresAt) < timeout {
		// A job must not expire while it executes.
		record.ExpiresAt = time.Now().Add(timeout + s.ttl)
		indexKeys, err := s.listIndexKeys(part.Script)
		if err != nil {
			return nil, err
		}
		writes = extendKeys(indexKeys, journalKeys,
			[]string{partPrefix + record.SuspensionPartID, jobOwnerPrefix + record.id})
	}
	if err := s.writeRun(ctx, record, writes...); err != nil {
		return nil, err
	}
	return s.startLease(ctx, record, part.Script, journal, journalKeys), nil
}

func (s *Store) startLease(ctx context.Context, record *runRecord, script Script, journal []byte,
	keys []string) *Lease {
	lease := &Lease{
		CheckpointID: record.getCheckpointID(), Script: script, Journal: journal, Grants: record.Grants,
		Usage: record.Usage, IsJob: record.JobTimeoutMS > 0, store: s, record: *record, journalKeys: keys,
	}
	lease.lifecycle, lease.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go lease.renewUntilClosed()
	return lease
}

// extendKeys returns the writes that make keys last as long as the run record that they are committed with.
func extendKeys(keyLists ...[]string) (writes []relatedWrite) {
	for _, key := range slices.Concat(keyLists...) {
		writes = append(writes, relatedWrite{op: store.OpExtend, key: key})
	}
	return writes
}

// SetProgress replaces a job's progress and usage, which the next write or renewal stores.
func (l *Lease) SetProgress(progress jsontext.Value, usage Usage) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.record.JobProgress, l.record.Usage = progress, usage
}

// discardRun makes a run that has not begun expire, and ends the lease.
func (l *Lease) discardRun(ctx context.Context) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.cancel()
	next := l.record
	next.ExpiresAt = time.Now()
	_ = l.commitRecord(ctx, next) // if it fails, the run stays unleased, and no job index lists it
}

// AppendJournal stores data durably at the end of the journal. Unless it returns nil, nothing that depends
// on data may be sent, and the next append starts at the same offset.
func (l *Lease) AppendJournal(ctx context.Context, data []byte) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := l.record
	next.Grants = l.Grants
	writes := next.appendChunk(data)
	if err := l.commitRecord(ctx, next, writes...); err != nil {
		return err
	}
	for _, write := range writes {
		l.journalKeys = append(l.journalKeys, write.key)
	}
	return nil
}

// SuspendRun stores the run under a new checkpoint, and ends the lease.
func (l *Lease) SuspendRun(ctx context.Context, suspension Suspension) (*Checkpoint, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	indexKeys, err := l.store.listIndexKeys(l.Script)
	if err != nil {
		return nil, err
	}
	next := l.record
	next.Grants = l.Grants
	part, writes := l.store.applySuspension(&next, l.Script, suspension)
	// The index and the journal must last as long as the new checkpoint.
	writes = append(writes, extendKeys(indexKeys, l.journalKeys, []string{jobOwnerPrefix + next.id})...)
	if err := l.commitRecord(ctx, next, writes...); err != nil {
		return nil, err
	}
	l.cancel()
	return l.store.newCheckpoint(&next, part), nil
}

// FinishRun stores the run's result for later requests to resume it, and ends the lease.
func (l *Lease) FinishRun(ctx context.Context, result []byte) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := l.record
	resultPartID, resultWrite := newPart(result)
	next.ResultPartID, next.ExpiresAt = resultPartID, time.Now().Add(l.store.ttl)
	next.LeaseID, next.JournalParts, next.JournalBytes, next.Grants = "", nil, 0, grant.Set{}
	if next.isAwaitingDecision() {
		next.Decision = grant.Denied // the run was canceled
	}
	keepSuspension := relatedWrite{op: store.OpExtend, key: partPrefix + next.SuspensionPartID}
	if err := l.commitRecord(ctx, next, resultWrite, keepSuspension); err != nil {
		return err
	}
	l.cancel()
	if l.IsJob {
		_ = l.store.removeJob(ctx, next.id) // if it fails, the next TryLeaseJob repeats it
	}
	return nil
}

// Close releases the run as it was last stored. After SuspendRun or FinishRun it does nothing.
func (l *Lease) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer l.cancel()
	ctx, cancel := context.WithTimeout(l.lifecycle, l.store.leaseTimeout)
	defer cancel()
	next := l.record
	next.LeaseID = ""
	_ = l.commitRecord(ctx, next) // if it fails, the lease times out
}

func (l *Lease) renewUntilClosed() {
	ticker := time.NewTicker(l.store.leaseTimeout / 4)
	defer ticker.Stop()
	for {
		select {
		case <-l.lifecycle.Done():
			return
		case <-ticker.C:
			l.mutex.Lock()
			_ = l.commitRecord(l.lifecycle, l.record) // the next AppendJournal reports a lost lease
			l.mutex.Unlock()
		}
	}
}

// commitRecord replaces the run's record with next, if this lease still holds the run.
func (l *Lease) commitRecord(ctx context.Context, next runRecord, related ...relatedWrite) error {
	for l.lifecycle.Err() == nil {
		err := l.store.writeRun(ctx, &next, related...)
		if err == nil {
			l.record = next
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
		// The other writer may be this lease, in a write whose response was lost.
		var stored runRecord
		ciphertext, err := l.store.records.ReadValue(ctx, runPrefix+next.id, &stored)
		if err != nil {
			return l.store.wrapStoreError(err)
		}
		if stored.LeaseID != l.record.LeaseID || bytes.Equal(ciphertext, next.ciphertext) {
			l.cancel()
		}
		next.ciphertext = ciphertext
	}
	return newLeaseError("another process has taken this run over")
}
