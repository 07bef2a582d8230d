package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/display"
)

var (
	// destructiveVerbs name actions that lose data, access, ownership or money, or that stop something running.
	destructiveVerbs = strings.Fields(`delete remove destroy purge erase wipe drop truncate prune clear flush discard
		trash expunge redact overwrite reset revert rollback restore merge transfer revoke rotate regenerate invalidate
		expire cancel void refund reverse payout terminate kill stop abort shutdown poweroff reboot restart rebuild
		evict drain deprovision decommission uninstall unpublish unregister deregister deactivate disable suspend
		archive ban kick`)
	readVerbs = strings.Fields("get list search find query check preview validate describe count")

	wordPattern  = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	pathVariable = regexp.MustCompile(`\{[^{}]*\}`)
)

func splitLowerCaseWords(text string) []string {
	words := wordPattern.FindAllString(text, -1)
	for i, word := range words {
		words[i] = strings.TrimSuffix(strings.ToLower(word), "s")
	}
	return words
}

// isDestructiveByMeaning classifies a write by its vendor's marks, its name, its summary's verb and its last segment.
func isDestructiveByMeaning(op *catalog.Operation) bool {
	if op.Node.GetMember("x-destructive").IsTrue() || op.Node.GetMember("x-openai-isConsequential").IsTrue() ||
		op.Node.GetMember("x-speakeasy-mcp", "destructiveHint").IsTrue() {
		return true
	}
	summary := splitLowerCaseWords(op.Summary)
	if len(summary) > 0 && slices.Contains(readVerbs, summary[0]) {
		return false
	}
	path := pathVariable.ReplaceAllString(op.Path, "")
	words := slices.Concat(summary[:min(len(summary), 1)], splitLowerCaseWords(op.ID),
		splitLowerCaseWords(path[strings.LastIndexByte(path, '/')+1:]))
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(destructiveVerbs, word) })
}

// markDestructiveOperations lists the writes other than DELETE that the generated policy should ask about.
func (f *ServiceDirectory) markDestructiveOperations(ops []*catalog.Operation) {
	for _, op := range ops {
		if op.Write && !op.Destructive && isDestructiveByMeaning(op) {
			f.config.API.DestructiveOperations = append(f.config.API.DestructiveOperations, escapeReferences(op.Name))
		}
	}
	if count := len(f.config.API.DestructiveOperations); count > 0 {
		f.addNote(`Approval is required for each DELETE, and for %s in "api.destructiveOperations"; review that list.`,
			display.FormatCount(count, "operation"))
	}
}
