package sandbox

import (
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/textutil"
)

const (
	// MaxCodeBytes is the maximum size of Job.Code.
	MaxCodeBytes = 256 << 10
	// MaxMessageBytes bounds the host memory that one Message can occupy.
	MaxMessageBytes = 32 << 20
	// MaxResultBytes is the maximum size of Output.WholeResult.
	MaxResultBytes = 16 << 20
	// SmallHeapBytes is the heap size up to which a run may use the last quarter of
	// a pool's memory, so that large runs cannot starve ordinary ones.
	SmallHeapBytes = 2 << 20
)

// MemoryBudget bounds the total heap size of concurrent runs.
type MemoryBudget interface {
	// ReserveMemory reports whether a heap may grow by additionalBytes, to heapBytes.
	ReserveMemory(additionalBytes, heapBytes int64) bool
	ReleaseMemory(byteCount int64)
}

// NewCapacityError returns the retryable error of a run that exceeds the capacity that all runs share.
func NewCapacityError() error {
	return apierror.New(apierror.CapacityExceeded, "the gateway is at its limit of running scripts or of their memory").
		WithHint("Try again in a moment.").WithRetryable(true)
}

// TruncateOutput returns at most limit bytes of text as valid UTF-8, without retaining the rest.
func TruncateOutput(text string, limit int) string {
	if len(text) > limit {
		text = strings.Clone(textutil.GetPrefix(text, limit))
	}
	return strings.ToValidUTF8(text, "")
}
