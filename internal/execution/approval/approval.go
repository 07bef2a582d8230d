// Package approval presents checkpoints to approvers, and records their decisions.
package approval

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/invoke/grant"
)

// maxDecidedListed is the number of decided approvals that ListApprovals returns.
const maxDecidedListed = 50

// ErrDecided is the cause when an approval can no longer be decided.
var ErrDecided = errors.New("the approval has already been decided")

// Approval is a checkpoint that needs a decision, in the form that the admin API returns.
type Approval struct {
	ID string `json:"id"`
	// URL is the approval's page in the console, and grants nothing. It is only a path until the
	// front end, which knows the console's origin, prefixes that.
	URL       string            `json:"url"`
	CreatedAt time.Time         `json:"createdAt"`
	ExpiresAt time.Time         `json:"expiresAt"`
	Script    checkpoint.Script `json:"script"`
	Calls     []grant.Call      `json:"calls"`
	// Rules are the distinct rules of Calls.
	Rules     []apierror.Rule `json:"rules"`
	Progress  jsontext.Value  `json:"progress,omitzero"`
	Decision  grant.Decision  `json:"decision,omitzero"`
	RestOfRun bool            `json:"restOfRun,omitzero"`
	// Finished is set once the run has its result.
	Finished bool `json:"finished,omitzero"`
}

// FromCheckpoint returns the approval of a checkpoint whose reason is checkpoint.ReasonApproval.
func FromCheckpoint(c *checkpoint.Checkpoint) *Approval {
	a := &Approval{
		ID: c.ID, URL: "/console/approvals/" + c.ID, CreatedAt: c.CreatedAt, ExpiresAt: c.ExpiresAt,
		Script: c.Script, Calls: c.Calls, Progress: c.Progress,
		Decision: c.Decision, RestOfRun: c.RestOfRun, Finished: c.Finished,
	}
	for _, call := range c.Calls {
		for _, rule := range call.Rules {
			if !slices.Contains(a.Rules, rule) {
				a.Rules = append(a.Rules, rule)
			}
		}
	}
	return a
}

// Service is safe for concurrent use.
type Service struct{ Checkpoints *checkpoint.Store }

// ListApprovals returns every undecided approval and then the latest decided ones, each group newest first.
func (s Service) ListApprovals(ctx context.Context) ([]*Approval, error) {
	summaries, err := s.Checkpoints.ListCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(summaries, func(a, b *checkpoint.Checkpoint) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	var undecided, decided []*Approval
	for _, summary := range summaries {
		if summary.Reason != checkpoint.ReasonApproval ||
			summary.Decision != grant.Undecided && len(decided) == maxDecidedListed {
			continue
		}
		approval, err := s.GetApproval(ctx, summary.ID)
		if kind := apierror.GetKind(err); kind == apierror.CheckpointUnreadable || kind == apierror.UnknownCheckpoint {
			continue
		}
		switch {
		case err != nil:
			return nil, err
		case approval.Decision == grant.Undecided:
			undecided = append(undecided, approval)
		default:
			decided = append(decided, approval)
		}
	}
	return append(undecided, decided...), nil
}

// GetApproval returns the latest approval of the run that id belongs to, whose own id may be a later one.
func (s Service) GetApproval(ctx context.Context, id string) (*Approval, error) {
	latest, err := s.Checkpoints.GetCheckpoint(ctx, id)
	if err != nil {
		return nil, err
	}
	return FromCheckpoint(latest), nil
}

// DecideApproval records choice for the approval id, and never for a later one of the same run, which
// the approver has not seen.
func (s Service) DecideApproval(ctx context.Context, id string, choice grant.Choice) (*Approval, error) {
	if choice.GetDecision() == grant.Undecided {
		return nil, fmt.Errorf("%q is not a choice; use %s, %s or %s", choice, grant.Approve, grant.ApproveRest,
			grant.Deny)
	}
	latest, applied, err := s.Checkpoints.RecordChoice(ctx, id, choice)
	switch {
	case err != nil:
		return nil, err
	case applied:
		return FromCheckpoint(latest), nil
	case latest.ID != id:
		return nil, fmt.Errorf("%w, and its run has gone on to %s", ErrDecided, latest.ID)
	}
	return nil, fmt.Errorf("%w: it was %s", ErrDecided, latest.Decision)
}
