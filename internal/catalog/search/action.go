package search

import (
	"net/http"
	"strings"

	"harbor/internal/catalog"
)

// action is a bit set of what an operation does, or of what a query requests. It is empty for skills and entries, and
// for a query without a verb.
type action uint8

const (
	actionGet action = 1 << iota
	actionList
	actionLookup
	actionCreate
	actionUpdate
	actionDelete
	// actionCommand is requested by an API-specific verb, such as "refund". It usually creates the resource of that
	// name.
	actionCommand

	readActions  = actionGet | actionList | actionLookup
	writeActions = actionCreate | actionUpdate | actionDelete
)

// inferAction derives an operation's action from the verbs in its name and summary, or else from its method.
func inferAction(op *catalog.Operation, summary string) action {
	var inferred action
	for _, word := range splitWords(op.Name) {
		// A name made from the route, such as postOrdersId, adds nothing to the method.
		if inferred = getLexeme(normalizeWord(word)).action; inferred != 0 && !strings.EqualFold(word, op.Method) {
			break
		}
		inferred = 0
	}
	for _, word := range splitWords(summary) {
		inferred |= getLexeme(normalizeWord(word)).action
		break
	}
	lastSegment := op.Path[strings.LastIndexByte(op.Path, '/')+1:]
	isItemPath := strings.Contains(lastSegment, "{")
	switch {
	case !op.Write && (op.HasRoute() || inferred&readActions != 0):
		inferred &= readActions
		if !isItemPath && isPlural(lastSegment) {
			inferred |= actionList
		}
		if inferred == 0 {
			return actionGet
		}
		return inferred
	case op.Method == http.MethodDelete:
		return actionDelete
	case inferred != 0:
		return inferred
	case !op.Write:
		return actionGet | actionList
	case op.Method == http.MethodPatch, op.Method == http.MethodPost && isItemPath:
		return actionUpdate
	case op.Method == http.MethodPost:
		return actionCreate
	}
	return actionCreate | actionUpdate
}

// getMatchFactor returns the score factor of a document's action for the requested action.
func (actual action) getMatchFactor(requested action) float32 {
	switch {
	case actual == 0 && requested == 0, actual&requested != 0:
		return 1
	case actual == 0:
		return noActionFactor
	case requested == 0 && actual&readActions != 0:
		return 1
	case requested == 0:
		return unrequestedWriteFactor
	case requested&actionCommand != 0 && actual&writeActions != 0:
		return commandFactor
	case actual&readActions != 0 && requested&readActions != 0:
		return otherReadFactor
	case actual&(actionCreate|actionUpdate) != 0 && requested&(actionCreate|actionUpdate) != 0:
		return otherWriteFactor
	}
	return mismatchFactor
}
