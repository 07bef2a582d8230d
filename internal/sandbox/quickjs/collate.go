package quickjs

import "harbor/internal/apierror"

// maxComparedBytes limits one comparison, which cannot be interrupted, to a few milliseconds.
const maxComparedBytes = 256 << 10

// compareStrings is localeCompare, with its options in a BCP 47 tag.
func (m *machine) compareStrings(a, b, tag string) value {
	if len(a)+len(b) > maxComparedBytes {
		m.abortRun(apierror.New(apierror.SizeLimit, "localeCompare takes at most %d KiB of text, and received %d bytes",
			maxComparedBytes>>10, len(a)+len(b)).WithHint("Compare long strings with < and >."))
	}
	m.chargeSteps(len(a) + len(b))
	order, err := m.collator.CompareStrings(a, b, tag)
	if err != nil {
		m.abortRun(apierror.New(apierror.ScriptRuntime, "%w", err).WithHint("Compare the strings with < and >."))
	}
	return newInteger(int32(order))
}
