package toolset

import (
	"cmp"
	"fmt"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	// minJSONBytes is available to the gateway's own JSON under any limit, so that an error keeps its code
	// and an approval its url.
	minJSONBytes = 1024
	// minNotesBytes is available to notes beside a script's value that fills the limit, so that failed calls are
	// reported.
	minNotesBytes = 256
	// maxNoticeBytes is reserved for the note that says what was truncated.
	maxNoticeBytes = 512
	// structuredOverheadBytes covers the keys and category that only structuredContent has.
	structuredOverheadBytes = 64

	progressTruncationHint = "Calls missing from progress may have been sent: check the upstream before repeating " +
		"one. " +
		"The audit log lists them all."
)

// getOutputLimit returns the limit of this tool call. In scoped, a service's own replaces the gateway's.
func (r *request) getOutputLimit() int {
	if r.opts.Name == config.Scoped && r.view.HasService(r.args.service) {
		if access, err := r.view.GetCallableService(r.ctx, r.args.service); err == nil {
			return cmp.Or(access.Config.Sandbox.MaxOutputBytes, r.outputBytes)
		}
	}
	return r.outputBytes
}

// getNotesReserve returns how much of limit a truncated first block leaves for notes.
func getNotesReserve(limit, notesBytes int) int { return min(notesBytes, limit/4) }

func getJSONBudget(limit, notesBytes int) int {
	return max(limit-getNotesReserve(limit, notesBytes)-maxNoticeBytes, minJSONBytes)
}

// resultFormat is what the last step of formatting a result needs from its request.
type resultFormat struct {
	outputBytes int
	isRunJS     bool
}

// finalizeResult applies the output limit to result, and completes its structured content.
func (f resultFormat) finalizeResult(result *Result) {
	f.applyOutputLimit(result)
	f.completeStructuredContent(result)
}

// applyOutputLimit truncates result so that its text blocks together are within the output limit.
// A script's value and a skill have been truncated already.
func (f resultFormat) applyOutputLimit(result *Result) {
	isJSON := result.isJSON || result.IsError
	if !isJSON && result.Notes == "" {
		return
	}
	limit := f.outputBytes
	if len(result.Text)+len(result.Notes) <= limit {
		return
	}
	notice := ""
	if isJSON {
		var omissions []string
		if result.Text, omissions = truncateJSON(result.Text,
			getJSONBudget(limit, len(result.Notes))); omissions != nil {
			hint := cmp.Or(result.truncationHint, "Make the request smaller.")
			if result.IsError {
				hint = "Catch the error in the script to read all of it. " + progressTruncationHint
			}
			notice = fmt.Sprintf("\nOutput truncated to %d bytes: %s. %s", limit, strings.Join(omissions, "; "), hint)
		}
	}
	available := limit - len(result.Text) - len(notice)
	if f.isRunJS {
		// structuredContent has the same text and notes, with the notes as a JSON string.
		kept := textutil.GetPrefix(result.Notes, available) + notice
		available -= structuredOverheadBytes + len(jsontree.MustEncode(kept)) - len(kept)
	}
	notes := truncateNotes(result.Notes, max(available, minNotesBytes))
	result.Notes = strings.TrimPrefix(notes+notice, "\n")
}

func truncateNotes(notes string, limit int) string {
	if len(notes) <= limit {
		return notes
	}
	const suffix = "\n(return and log less to see the rest) " + truncationMarker
	return textutil.GetPrefix(notes, limit-len(suffix)) + suffix
}
