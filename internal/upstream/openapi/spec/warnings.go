package spec

import (
	"fmt"
	"maps"
	"slices"

	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxWarnings     = 100
	maxWarningBytes = 400
)

type warningList struct {
	messages     []string
	droppedCount int
}

// addWarning records a warning about location, an operation or a path.
func (w *warningList) addWarning(location, format string, args ...any) {
	if len(w.messages) == maxWarnings {
		w.droppedCount++
		return
	}
	w.messages = append(w.messages, textutil.TruncateLine(location+": "+fmt.Sprintf(format, args...), maxWarningBytes))
}

func (w *warningList) listMessages() []string {
	if w.droppedCount > 0 {
		return append(w.messages, fmt.Sprintf("and %d more warnings", w.droppedCount))
	}
	return w.messages
}

// danglingRefs maps each unresolvable $ref, and each $ref whose target contains one, to a warning.
type danglingRefs map[string]string

func findDanglingRefs(doc jsontree.Value, refErrors map[string]error) danglingRefs {
	found := danglingRefs{}
	targets := map[string]jsontree.Value{}
	for ref := range iterateRefs(doc.GetRaw()) {
		if _, seen := targets[ref]; seen {
			continue
		}
		var target jsontree.Value
		if len(ref) > 0 && ref[0] == '#' {
			target = doc.GetByPointer(ref[1:])
		}
		targets[ref] = target
		switch {
		case refErrors[ref] != nil:
			found[ref] = fmt.Sprintf("$ref %q is not followed: %v", ref, refErrors[ref])
		case !target.IsPresent():
			found[ref] = fmt.Sprintf("$ref %q points to nothing", ref)
		case !target.ResolveRef().IsPresent() && isRefCycle(target):
			found[ref] = fmt.Sprintf("$ref %q leads only to other $refs", ref)
		}
	}
	if len(found) > 0 {
		found.propagateMessages(targets)
	}
	return found
}

// isRefCycle distinguishes a cycle of $refs from a chain that ends in a dangling one.
func isRefCycle(v jsontree.Value) bool {
	for range 64 {
		ref := v.GetRef()
		if ref == "" || ref[0] != '#' {
			return false
		}
		v = v.GetRoot().GetByPointer(ref[1:])
	}
	return true
}

// propagateMessages copies each message to the $refs whose targets contain the dangling one.
func (d danglingRefs) propagateMessages(targets map[string]jsontree.Value) {
	referrers := map[string][]string{}
	// Targets may nest, so the reading is bounded; past that, a warning may be missed.
	remainingBytes := 4 * MaxBytes
	for _, outer := range slices.Sorted(maps.Keys(targets)) {
		if remainingBytes -= len(targets[outer].GetRaw()); remainingBytes < 0 {
			break
		}
		for inner := range iterateRefs(targets[outer].GetRaw()) {
			if all := referrers[inner]; len(all) == 0 || all[len(all)-1] != outer {
				referrers[inner] = append(all, outer)
			}
		}
	}
	for queue := slices.Sorted(maps.Keys(d)); len(queue) > 0; queue = queue[1:] {
		for _, outer := range referrers[queue[0]] {
			if d[outer] == "" {
				d[outer] = d[queue[0]]
				queue = append(queue, outer)
			}
		}
	}
}

// findMessage returns the message about the first broken $ref that the values reach, or "".
func (d danglingRefs) findMessage(values ...jsontree.Value) string {
	if len(d) == 0 {
		return ""
	}
	for _, v := range values {
		for ref := range iterateRefs(v.GetRaw()) {
			if message := d[ref]; message != "" {
				return message
			}
		}
	}
	return ""
}
