package checkpoint

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"fmt"
	"strconv"
	"strings"
	"time"

	"harbor/internal/invoke/grant"
	"harbor/internal/storage/store"
)

// A suspended run is one small record, which every change compares and swaps, and parts that are
// written once. The keys and JSON names here are the stored format.
const (
	runPrefix    = "run/"     // + run id: a runRecord
	partPrefix   = "part/"    // + part id: a suspensionPart or a result
	chunkPrefix  = "journal/" // + run id, "/" and an offset: the journal's bytes from that offset
	scriptPrefix = "script/"  // + a keyed hash of a Script: the ids of its runs, separated by spaces

	// expiryMargin is how long records outlive their run's expiry, for a run that is still executing then.
	expiryMargin = 10 * time.Minute
	// idLength is in base32 characters, and gives 100 random bits.
	idLength = 20
)

type runRecord struct {
	PrincipalID string `json:"caller"`
	// SuspensionCount and the run's id make a checkpoint's id.
	SuspensionCount int `json:"round"`
	// Reason is empty in format 1, where it is always ReasonApproval.
	Reason           Reason         `json:"reason,omitzero"`
	CreatedAt        time.Time      `json:"created"`
	ExpiresAt        time.Time      `json:"expires"`
	SuspensionPartID string         `json:"ask"`
	Decision         grant.Decision `json:"decision,omitzero"`
	RestOfRun        bool           `json:"restOfRun,omitzero"`
	Grants           grant.Set      `json:"grants"`
	// JournalParts start the journal of a run that was suspended in format 1. Chunks hold the rest.
	JournalParts []journalPart `json:"journal,omitempty"`
	// JournalBytes is the length of the whole journal. It is zero in format 1.
	JournalBytes int   `json:"journalBytes,omitzero"`
	Usage        Usage `json:"usage,omitzero"`
	// JobTimeoutMS is zero unless the run is a job.
	JobTimeoutMS int64          `json:"jobTimeoutMs,omitzero"`
	JobProgress  jsontext.Value `json:"jobProgress,omitzero"`
	// LeaseID is set while a process is executing the run.
	LeaseID      string `json:"holder,omitzero"`
	ResultPartID string `json:"result,omitzero"`

	id string
	// ciphertext is the stored value that the next write must replace.
	ciphertext []byte
}

type suspensionPart struct {
	Script   Script         `json:"script"`
	Calls    []grant.Call   `json:"calls"`
	Progress jsontext.Value `json:"progress,omitempty"`
}

type journalPart struct {
	PartID string `json:"part"`
}

func generateID() string { return strings.ToLower(rand.Text()[:idLength]) }

func (r *runRecord) getCheckpointID() string { return r.id + "-" + strconv.Itoa(r.SuspensionCount) }

func (r *runRecord) isFinished() bool { return r.ResultPartID != "" }

func (r *runRecord) getJobTimeout() time.Duration {
	return time.Duration(r.JobTimeoutMS) * time.Millisecond
}

// isAwaitingDecision reports whether the reason for the suspension still prevents a resume.
func (r *runRecord) isAwaitingDecision() bool {
	return r.Reason == ReasonApproval && r.Decision == grant.Undecided
}

// readRun returns nil for a run that is unknown or has expired.
func (s *Store) readRun(ctx context.Context, runID string) (*runRecord, error) {
	record := &runRecord{id: runID}
	var err error
	if record.ciphertext, err = s.records.ReadValue(ctx, runPrefix+runID, record); err != nil {
		return nil, s.wrapStoreError(err)
	}
	if record.ciphertext == nil || !time.Now().Before(record.ExpiresAt) {
		return nil, nil
	}
	record.Reason = cmp.Or(record.Reason, ReasonApproval)
	return record, nil
}

// findRun returns the run of which id is the latest checkpoint or an earlier one.
func (s *Store) findRun(ctx context.Context, id string) (*runRecord, error) {
	runID, suffix, _ := strings.Cut(id, "-")
	number, err := strconv.Atoi(suffix)
	if err != nil || len(runID) != idLength || number < 1 {
		return nil, errUnknownID
	}
	record, err := s.readRun(ctx, runID)
	if err == nil && (record == nil || number > record.SuspensionCount) {
		return nil, errUnknownID
	}
	return record, err
}

// readRequired reads a value that a run record refers to.
func (s *Store) readRequired(ctx context.Context, key string, value any) error {
	ciphertext, err := s.records.ReadValue(ctx, key, value)
	if err == nil && ciphertext == nil {
		err = fmt.Errorf("%w: a part of it is missing, so check that the store evicts no keys", store.ErrUnreadable)
	}
	if err != nil {
		return s.wrapStoreError(err)
	}
	return nil
}

func (s *Store) readSuspension(ctx context.Context, record *runRecord) (*suspensionPart, error) {
	var part suspensionPart
	return &part, s.readRequired(ctx, partPrefix+record.SuspensionPartID, &part)
}

// relatedWrite is a change that is committed together with a run record.
type relatedWrite struct {
	op    store.Op
	key   string
	old   []byte
	value any
}

func newPart(value any) (id string, write relatedWrite) {
	id = generateID()
	return id, relatedWrite{key: partPrefix + id, value: value}
}

// writeRun stores record and related atomically, if the stored record is still the one that was read.
func (s *Store) writeRun(ctx context.Context, record *runRecord, related ...relatedWrite) error {
	ttl := max(time.Until(record.ExpiresAt), 0) + expiryMargin
	writes := append([]relatedWrite{{key: runPrefix + record.id, old: record.ciphertext, value: record}}, related...)
	changes := make([]store.Change, len(writes))
	for i, write := range writes {
		changes[i] = store.Change{Key: write.key, TTL: ttl}
		if write.op != store.OpExtend {
			var err error
			if changes[i], err = s.records.EncryptChange(write.key, write.old, write.value, ttl); err != nil {
				return s.wrapStoreError(err)
			}
		}
		changes[i].Op = write.op
	}
	if err := s.records.ApplyChanges(ctx, changes...); err != nil {
		return s.wrapStoreError(err)
	}
	record.ciphertext = changes[0].New
	return nil
}
