package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/jsontree"
)

// The bounds of one list.
const (
	maxTools        = 10_000
	maxOtherItems   = 1_000
	maxPages        = 1_000
	maxCatalogBytes = 32 << 20
)

// listKind describes one of a server's paginated lists.
type listKind struct {
	method string
	// itemsKey is the member of a page that has the items, and idKey the member that identifies an item.
	itemsKey, idKey string
	maxItemCount    int
}

var (
	toolListKind     = listKind{methodListTools, "tools", "name", maxTools}
	resourceListKind = listKind{methodListResources, "resources", "uri", maxOtherItems}
	templateListKind = listKind{methodListTemplates, "resourceTemplates", "uriTemplate", maxOtherItems}
	promptListKind   = listKind{methodListPrompts, "prompts", "name", maxOtherItems}
)

// itemList is the distinct, redacted items of a list's pages.
type itemList struct {
	listKind
	items   []jsontree.Value
	seenIDs map[string]bool
	// usableTools has the tools that the SDK can call, or that are on a page that it could not decode.
	usableTools map[string]bool
	byteCount   int
	warning     string
	// ttl is the shortest ttlMs of a page, if hasTTL is set.
	ttl    time.Duration
	hasTTL bool
}

var (
	errListRejected    = errors.New("it rejected")
	errListUnsupported = fmt.Errorf("%w the unknown method", errListRejected)
)

// fetchList reads every page of a list, and truncates with a warning one that never ends. With an error, it returns
// the items read until then.
func (s *session) fetchList(ctx context.Context, kind listKind) (*itemList, error) {
	list := &itemList{listKind: kind, seenIDs: map[string]bool{}, usableTools: map[string]bool{}}
	seenCursors := map[string]bool{}
	for cursor := (jsontree.Value{}); ; {
		page, err := s.fetchPage(ctx, list, cursor)
		// An empty cursor is valid, but some servers end a list with it, and then reject it or start again.
		isCursorEmpty := cursor.GetRaw() == `""`
		if err != nil {
			if isCursorEmpty && ctx.Err() == nil && isRejection(err) {
				return list, nil
			}
			return list, err
		}
		// The cursor is read from the original page, since it goes only to the server.
		redactedPage, _ := redactMessage(page, s.transport.getRedactor())
		isWithinLimits := list.addPage(redactedPage)
		cursor = page.GetMember("nextCursor")
		hasMore := cursor.GetKind() == jsontree.String || cursor.GetKind() == jsontree.Number
		switch {
		case !isWithinLimits || hasMore && len(seenCursors)+1 == maxPages:
			list.warning = fmt.Sprintf("the list of %s was cut short at the limit of %d %[1]s, %[3]d pages or %d MiB",
				kind.itemsKey, kind.maxItemCount, maxPages, maxCatalogBytes>>20)
			return list, nil
		case !hasMore, isCursorEmpty && seenCursors[cursor.GetRaw()]:
			return list, nil
		case seenCursors[cursor.GetRaw()]:
			list.warning = "the list of " + kind.itemsKey + " repeats a cursor, so it was read only that far"
			return list, nil
		}
		seenCursors[cursor.GetRaw()] = true
	}
}

func isRejection(err error) bool {
	_, isStatusError := errors.AsType[*statusError](err)
	return isStatusError || errors.Is(err, errListRejected)
}

// fetchPage returns the page of list at cursor, which is Missing for the first.
func (s *session) fetchPage(ctx context.Context, list *itemList, cursor jsontree.Value) (jsontree.Value, error) {
	request := rpcRequest{method: list.method}
	if cursor.IsPresent() {
		request.params = rawParams{"cursor": cursor.GetRaw()}
	}
	var outcome rpcOutcome
	if list.method == methodListTools {
		outcome = s.fetchToolPage(ctx, request, list.usableTools)
	} else {
		outcome = s.sendRPC(ctx, request)
	}
	if rejection := outcome.getRPCError(); rejection.IsPresent() {
		cause := errListRejected
		if outcome.isMethodNotFound() {
			cause = errListUnsupported
		}
		return jsontree.Value{}, fmt.Errorf("%w %s: %s", cause, list.method, rejection.GetMember("message").GetText())
	}
	return outcome.getResult(), outcome.err
}

// fetchToolPage lists tools through the SDK, which keeps their x-mcp-header annotations for later calls.
func (s *session) fetchToolPage(ctx context.Context, request rpcRequest, usableTools map[string]bool) rpcOutcome {
	var decoded *sdk.ListToolsResult
	outcome := recordExchange(ctx, request, func(ctx context.Context) (err error) {
		// Cursor is only the SDK's key for the page, since request.params overrides it.
		decoded, err = s.client.ListTools(ctx, &sdk.ListToolsParams{Cursor: request.params["cursor"]})
		return err
	})
	if decoded == nil {
		for tool := range outcome.getResult().GetMember("tools").IterateItems() {
			usableTools[tool.GetMember("name").GetText()] = true
		}
		return outcome
	}
	for _, tool := range decoded.Tools {
		usableTools[tool.Name] = true
	}
	return outcome
}

// addPage reports whether the whole page is within the limits.
func (l *itemList) addPage(page jsontree.Value) bool {
	if ttl, ok := parseMilliseconds(page.GetMember("ttlMs")); ok && (!l.hasTTL || ttl < l.ttl) {
		l.ttl, l.hasTTL = ttl, true
	}
	if l.byteCount += len(page.GetRaw()); l.byteCount > maxCatalogBytes {
		return false
	}
	for item := range page.GetMember(l.itemsKey).IterateItems() {
		id := item.GetMember(l.idKey).GetText()
		if l.seenIDs[id] {
			continue
		}
		if len(l.items) == l.maxItemCount {
			return false
		}
		l.seenIDs[id], l.items = true, append(l.items, item)
	}
	return true
}
