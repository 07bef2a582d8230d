// Package results stores values that outlive their run: output past the limit, a suspended run's progress,
// and what a script saves. Each belongs to one principal, is encrypted, expires and counts against a quota.
package results

import (
	"mime"
	"path"
	"time"
)

// Format says how the data of a Value is read.
type Format string

// The formats. They are stored, and the prelude sends them.
const (
	Text  Format = "text"
	Bytes Format = "bytes"
	JSON  Format = "json"
)

// Value is text, bytes or JSON.
type Value struct {
	Format Format `json:"format"`
	Data   []byte `json:"data"`
}

// Metadata describes a stored result.
type Metadata struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	SizeBytes int       `json:"size"`
	ExpiresAt time.Time `json:"expiresAt"`
	// IsPinned is set for a result that a script saved, which is never evicted.
	IsPinned bool `json:"pinned,omitzero"`
}

// Result is a stored value.
type Result struct {
	Metadata    Metadata `json:"metadata"`
	PrincipalID string   `json:"principal"`
	Value       Value    `json:"value"`
}

// GetMediaType returns a Content-Type that no browser renders as a page or loads as a script.
func (r *Result) GetMediaType() string {
	switch {
	case r.Value.Format == JSON:
		return "application/json"
	case r.Value.Format == Bytes:
		return "application/octet-stream"
	case path.Ext(r.Metadata.Name) == ".csv":
		return "text/csv; charset=utf-8"
	}
	return "text/plain; charset=utf-8"
}

// GetDisposition returns the Content-Disposition that downloads r under its name.
func (r *Result) GetDisposition() string {
	return mime.FormatMediaType("attachment", map[string]string{"filename": r.Metadata.Name})
}
