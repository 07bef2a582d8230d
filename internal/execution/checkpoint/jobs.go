package checkpoint

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/invoke/grant"
	"harbor/internal/storage/store"
)

const (
	// jobIndexKey holds every unfinished job, so that finding abandoned ones is one read and no key scan.
	jobIndexKey = "jobs"
	// jobOwnerPrefix and a run id hold a JobOwner.
	jobOwnerPrefix = "job-owner/"

	maxJobs             = 1000
	maxJobsPerPrincipal = 16
)

// JobEntry is an unfinished job in the index.
type JobEntry struct {
	// ID is the job's first checkpoint id.
	ID          string `json:"id"`
	PrincipalID string `json:"caller"`
	// GatewayID names the set of services that the job was started on.
	GatewayID string `json:"gateway"`
	Canceled  bool   `json:"canceled,omitzero"`
}

// JobOwner is what authenticates a job's principal again when no request is open.
type JobOwner struct {
	Token   string `json:"token,omitzero"`
	IsLocal bool   `json:"local,omitzero"`
	IsAdmin bool   `json:"admin,omitzero"`
}

// GetRunID returns the part of a checkpoint id that all of a run's checkpoints share.
func GetRunID(checkpointID string) string {
	runID, _, _ := strings.Cut(checkpointID, "-")
	return runID
}

// StartJob stores a run that has not begun, lists it as a job that may execute for timeout, and leases it.
func (s *Store) StartJob(
	ctx context.Context, script Script, gatewayID string, owner JobOwner, timeout time.Duration,
) (*Lease, error) {
	lease, err := s.StartLeasedRun(ctx, script, Suspension{Reason: ReasonJob, JobTimeout: timeout})
	if err != nil {
		return nil, err
	}
	entry := JobEntry{ID: lease.CheckpointID, PrincipalID: script.PrincipalID, GatewayID: gatewayID}
	if err = s.SaveJobOwner(ctx, entry.ID, owner, timeout); err == nil {
		err = s.updateJobIndex(ctx, func(jobs map[string]JobEntry) error { return addJob(jobs, entry) })
	}
	if err != nil {
		lease.discardRun(ctx)
		return nil, err
	}
	return lease, nil
}

func addJob(jobs map[string]JobEntry, entry JobEntry) error {
	ownCount := 0
	for _, job := range jobs {
		if job.PrincipalID == entry.PrincipalID {
			ownCount++
		}
	}
	if ownCount >= maxJobsPerPrincipal || len(jobs) >= maxJobs {
		return apierror.New(apierror.CapacityExceeded,
			"there are %d unfinished jobs, %d of them yours; the limits are %d and %d",
			len(jobs), ownCount, maxJobs, maxJobsPerPrincipal).
			WithHint(`Wait for one to finish, or stop one with cancel("id").`).WithRetryable(true)
	}
	jobs[GetRunID(entry.ID)] = entry
	return nil
}

// SaveJobOwner replaces the owner of the job with this checkpoint id, whose timeout is given.
func (s *Store) SaveJobOwner(ctx context.Context, id string, owner JobOwner, timeout time.Duration) error {
	change, err := s.records.EncryptChange(jobOwnerPrefix+GetRunID(id), nil, owner, timeout+s.ttl+expiryMargin)
	if err == nil {
		change.Op = store.OpPut
		err = s.records.ApplyChanges(ctx, change)
	}
	if err != nil {
		return s.wrapStoreError(err)
	}
	return nil
}

// GetJobOwner returns the owner of the job with this checkpoint id.
func (s *Store) GetJobOwner(ctx context.Context, id string) (owner JobOwner, err error) {
	return owner, s.readRequired(ctx, jobOwnerPrefix+GetRunID(id), &owner)
}

// ListJobs returns the unfinished jobs. Its error is the store's own, and is not logged.
func (s *Store) ListJobs(ctx context.Context) ([]JobEntry, error) {
	var jobs map[string]JobEntry
	_, err := s.records.ReadValue(ctx, jobIndexKey, &jobs)
	return slices.Collect(maps.Values(jobs)), err
}

// MarkJobCanceled makes the process that executes the job release it, and keeps others from adopting it.
func (s *Store) MarkJobCanceled(ctx context.Context, id string) error {
	return s.updateJobIndex(ctx, func(jobs map[string]JobEntry) error {
		if entry, ok := jobs[GetRunID(id)]; ok {
			entry.Canceled = true
			jobs[GetRunID(id)] = entry
		}
		return nil
	})
}

// removeJob takes a job that has finished or expired out of the index, and deletes its owner's token.
func (s *Store) removeJob(ctx context.Context, runID string) error {
	if err := s.records.ApplyChanges(ctx, store.Change{Op: store.OpDelete, Key: jobOwnerPrefix + runID}); err != nil {
		return s.wrapStoreError(err)
	}
	return s.updateJobIndex(ctx, func(jobs map[string]JobEntry) error {
		delete(jobs, runID)
		return nil
	})
}

func (s *Store) updateJobIndex(ctx context.Context, update func(map[string]JobEntry) error) error {
	for {
		jobs := map[string]JobEntry{}
		ciphertext, err := s.records.ReadValue(ctx, jobIndexKey, &jobs)
		if err != nil && !errors.Is(err, store.ErrUnreadable) {
			return s.wrapStoreError(err)
		}
		if err != nil {
			// The index was written under another secret key, so its jobs cannot continue here.
			if ciphertext, err = s.records.GetRecord(ctx, jobIndexKey); err != nil {
				return s.wrapStoreError(err)
			}
		}
		if err := update(jobs); err != nil {
			return err
		}
		change, err := s.records.EncryptChange(jobIndexKey, ciphertext, jobs, store.NoExpiry)
		if err == nil {
			err = s.records.ApplyChanges(ctx, change)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, store.ErrConflict) {
			return s.wrapStoreError(err)
		}
	}
}

// TryLeaseJob leases job if it can continue, no process holds it, and canExecute then returns true. It returns
// nil otherwise, and removes a job that has expired. observer must be the same at each attempt on one job.
func (s *Store) TryLeaseJob(
	ctx context.Context, job JobEntry, observer *LeaseObserver, canExecute func() bool,
) (*Lease, error) {
	record, err := s.readRun(ctx, GetRunID(job.ID))
	switch {
	case err != nil:
		return nil, err
	case record == nil || record.isFinished():
		return nil, s.removeJob(ctx, GetRunID(job.ID))
	case job.Canceled || record.isAwaitingDecision() || !observer.isLeaseFree(record, s.leaseTimeout) ||
		!canExecute():
		return nil, nil
	}
	lease, err := s.acquireLease(ctx, record)
	if errors.Is(err, store.ErrConflict) {
		return nil, nil
	}
	return lease, err
}

// IsJobCanceled reports whether MarkJobCanceled has been called for the job with this checkpoint id.
func (s *Store) IsJobCanceled(ctx context.Context, id string) bool {
	jobs, _ := s.ListJobs(ctx) // if the store is down, the job cannot continue either
	return slices.ContainsFunc(jobs,
		func(job JobEntry) bool { return job.Canceled && GetRunID(job.ID) == GetRunID(id) })
}

// JobDescription is an unfinished job as an operator sees it.
type JobDescription struct {
	ID string `json:"id"`
	// Status is "running", "needs_approval" or "cancelling".
	Status   string         `json:"status"`
	Script   Script         `json:"script"`
	Progress jsontext.Value `json:"progress,omitzero"`
}

// DescribeJobs returns the unfinished jobs, sorted by id.
func (s *Store) DescribeJobs(ctx context.Context) ([]JobDescription, error) {
	jobs, err := s.ListJobs(ctx)
	if err != nil {
		return nil, s.wrapStoreError(err)
	}
	descriptions := []JobDescription{}
	for _, job := range jobs {
		latest, err := s.GetCheckpoint(ctx, job.ID)
		if apierror.GetKind(err) == apierror.UnknownCheckpoint || err == nil && latest.Finished {
			continue
		}
		if err != nil {
			return nil, err
		}
		status := "running"
		if job.Canceled {
			status = "cancelling"
		} else if latest.Reason == ReasonApproval && latest.Decision == grant.Undecided {
			status = "needs_approval"
		}
		descriptions = append(descriptions, JobDescription{latest.ID, status, latest.Script, latest.JobProgress})
	}
	slices.SortFunc(descriptions, func(a, b JobDescription) int { return strings.Compare(a.ID, b.ID) })
	return descriptions, nil
}
