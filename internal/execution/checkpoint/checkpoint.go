// Package checkpoint stores suspended runs, and leases each to one process at a time.
package checkpoint

import (
	"encoding/json/jsontext"
	"fmt"
	"time"

	"harbor/internal/invoke/grant"
)

// Script is what a principal sent. Runs with equal Scripts are runs of the same script.
type Script struct {
	PrincipalID string `json:"caller"`
	Tool        string `json:"tool"`
	Service     string `json:"service,omitzero"`
	Code        string `json:"code"`
	Input       string `json:"input,omitzero"`
}

// GetCanonicalInput returns Input without white space and with sorted keys, so that one value that a
// client encodes in two ways is one input.
func (s Script) GetCanonicalInput() string {
	input := jsontext.Value(s.Input)
	if s.Input == "" || input.Compact(jsontext.ReorderRawObjects(true)) != nil {
		return s.Input
	}
	return string(input)
}

// Reason says why a run was suspended.
type Reason string

const (
	// ReasonApproval is for calls that policy lets through only with an approver's decision.
	ReasonApproval Reason = "approval"
	// ReasonLimit is for a run that has used up the calls or the time of one request.
	ReasonLimit Reason = "limit"
	// ReasonDisconnect is for a run whose client left, or whose gateway shut down, after a write.
	ReasonDisconnect Reason = "disconnect"
	// ReasonJob is for a run that has been handed to the background before it began.
	ReasonJob Reason = "job"
)

// Usage is what a run has used of its limits.
type Usage struct {
	// CallOffset is the number of calls that were made before the current call budget began.
	CallOffset int   `json:"callOffset,omitzero"`
	ElapsedMS  int64 `json:"elapsedMs,omitzero"`
	CPUTimeMS  int64 `json:"cpuTimeMs,omitzero"`
}

// GetElapsed returns the time for which the run has executed.
func (u Usage) GetElapsed() time.Duration { return time.Duration(u.ElapsedMS) * time.Millisecond }

// GetCPUTime returns the part of that time in which its script computed.
func (u Usage) GetCPUTime() time.Duration { return time.Duration(u.CPUTimeMS) * time.Millisecond }

// Suspension is what a run stores when it stops.
type Suspension struct {
	Reason Reason
	// Calls are the requests that wait for a decision.
	Calls []grant.Call
	// Progress says what the run has already done, as a result's `progress` does.
	Progress jsontext.Value
	// UnsavedJournal is appended to the run's journal.
	UnsavedJournal []byte
	// SentWrites is set if the run has sent a write, which only its own checkpoint can report.
	SentWrites bool
	Usage      Usage
	// JobTimeout is set with ReasonJob. The run stays a job through its later suspensions.
	JobTimeout time.Duration
}

// Checkpoint is a run's latest suspension.
type Checkpoint struct {
	// ID is the run's id and the number of the suspension.
	ID                   string
	Reason               Reason
	CreatedAt, ExpiresAt time.Time
	Script               Script
	Calls                []grant.Call
	Progress             jsontext.Value
	Decision             grant.Decision
	RestOfRun            bool
	// Finished is set once the run has its result.
	Finished bool
	// JobTimeout is zero unless the run is a job. JobProgress is then what it last reported.
	JobTimeout  time.Duration
	JobProgress jsontext.Value
}

// FormatResumeScript returns the script that continues the run of the checkpoint with this id.
func FormatResumeScript(id string) string { return fmt.Sprintf("resume(%q)", id) }
