package paging

import (
	"cmp"
	"slices"
	"strconv"

	"harbor/internal/jsontree"
)

// successor is the page after the current one. It is zero at the end of the list.
type successor struct {
	args jsontree.Value
	// isCertain is set if the response shows that more items follow, and isLikely if it is only a full page.
	isCertain, isLikely bool
}

// findSuccessor prefers what the response names to what must be computed. A short page never ends the list, since
// the server may have capped the page size.
func (r *reader) findSuccessor() (successor, error) {
	s, hasMore := r.Scheme, r.hasMore.IsTrue()
	switch {
	case r.Rule.Scheme == schemeNone:
		return successor{}, nil
	case r.hasMore.GetKind() == jsontree.Bool && !hasMore:
		// A backward page has no next page, although items precede it.
		return successor{}, r.checkDirection(s.cursor)
	case r.Rule.Scheme == schemeLastID:
		return r.advanceLastID()
	case r.Rule.Scheme == schemePage, r.Rule.Scheme == schemeOffset:
		return r.advanceNumber()
	case r.next.GetText() != "" || r.next.GetKind() >= jsontree.Array:
		return r.followNext()
	case !hasMore && r.isEndOfNextChain():
		return successor{}, nil
	case !r.state.FollowsNext && r.usesLastID():
		return r.advanceLastID()
	case !r.state.FollowsNext && (s.page != nil || s.offset != nil):
		return r.advanceNumber()
	case hasMore:
		return successor{isCertain: true}, r.newSchemeError("the response has more items, but names no next page")
	case s.cursor == nil:
		return successor{isCertain: !r.state.StartsMidList && r.total > r.itemCount},
			r.newSchemeError("the operation has no paging parameter, and the response names no next page")
	case r.isCursorOmitted():
		return successor{}, nil
	}
	return successor{}, r.newSchemeError("the response has no recognized value for %q, such as nextCursor or "+
		"pageInfo {hasNextPage endCursor}", s.cursor.name)
}

// isEndOfNextChain reports whether a response that names no successor would have named one if there were one.
func (r *reader) isEndOfNextChain() bool {
	if r.state.FollowsNext || r.Rule.Scheme != "" {
		return true
	}
	// A server that offers both a cursor and a number may leave the cursor empty unless it is asked for.
	hasNumber := r.Scheme.page != nil || r.Scheme.offset != nil
	if hasNumber && (r.total > r.itemCount && !r.state.StartsMidList || r.state.PageCount > 1) {
		return false
	}
	return r.Scheme.declaresLink || r.Scheme.getNextKind() == nextIsURL ||
		r.next.IsPresent() && !slices.Contains(ambiguousNextNames, r.nextName)
}

// isCursorOmitted reports whether the lack of a cursor means the last page, not a cursor under an unknown name.
func (r *reader) isCursorOmitted() bool {
	if r.next.IsPresent() || r.total == r.state.ItemCount || r.itemCount == 0 && r.unknownName == "" ||
		r.Scheme.getNextKind() != nextIsUndeclared {
		return true
	}
	return r.Data.GetKind() == jsontree.Object && r.unknownName == "" &&
		!slices.Contains(lastIDNames, normalizeName(r.Scheme.cursor.name))
}

// followNext uses the URL or cursor that the response names.
func (r *reader) followNext() (next successor, err error) {
	s, text := r.Scheme, r.next.GetText()
	// Some servers give a cursor on the last page too.
	next.isCertain = r.hasMore.IsTrue() || r.total != r.state.ItemCount && (r.itemCount > 0 || r.nextName == "link")
	r.state.FollowsNext = true
	if r.nextName == "link" || r.Rule.Scheme == schemeLink || r.Rule.Scheme == "" && isURL(text) {
		next.args, err = r.convertNextURL(text)
		return next, err
	}
	position := cmp.Or(s.cursor, s.page, s.offset)
	switch r.nextName {
	case "nextpage":
		position = cmp.Or(s.page, position)
	case "nextoffset":
		position = cmp.Or(s.offset, position)
	}
	switch {
	case position == nil || text == "":
		return next, r.newSchemeError("no parameter takes the cursor in the response")
	case position == s.page && text == "0":
		return successor{}, nil
	case text != r.getArgumentText(position):
		next.args = r.setArgument(r.Args, position, text, r.next.GetKind() == jsontree.Number)
		return next, r.checkDirection(position)
	case r.itemCount == 0 && !r.hasMore.IsTrue():
		return successor{}, nil
	}
	return successor{}, r.newSchemeError("the response repeats the request's %q", position.name)
}

// usesLastID reports whether the cursor parameter takes an item's id. "after" alone may be a time or an opaque cursor.
func (r *reader) usesLastID() bool {
	if r.Scheme.cursor == nil || r.Scheme.page != nil || r.Scheme.offset != nil {
		return false
	}
	name := normalizeName(r.Scheme.cursor.name)
	return slices.Contains(lastIDNames, name) && !r.next.IsPresent() &&
		(name != "after" || r.lastID.IsPresent() || r.Data.GetMember("has_more").IsPresent())
}

func (r *reader) advanceLastID() (successor, error) {
	next := r.estimateSuccessor(r.hasMore.IsTrue())
	if r.itemCount == 0 && !next.isCertain {
		return successor{}, nil
	}
	var lastItem jsontree.Value
	for item := range r.items.IterateItems() {
		lastItem = item
	}
	id := lastItem.GetMember(splitPath(lastItem, cmp.Or(r.Rule.Next, "id"))...)
	if r.Rule.Next == "" && r.lastID.GetText() != "" {
		id = r.lastID
	}
	if id.GetText() == "" {
		return next, r.newSchemeError("page %d has no last id to pass as %q", r.state.PageCount, r.Scheme.cursor.name)
	}
	next.args = r.setArgument(r.Args, r.Scheme.cursor, id.GetText(), id.GetKind() == jsontree.Number)
	return next, r.checkDirection(r.Scheme.cursor)
}

// checkDirection rejects a request that pages backward, which setting position would not continue.
func (r *reader) checkDirection(position *argument) error {
	if position != nil && slices.Contains(lastIDNames, normalizeName(position.name)) &&
		r.getArgumentText(r.Scheme.backward) != "" {
		return r.newSchemeError("it reads forward, so %q cannot be given", r.Scheme.backward.name)
	}
	return nil
}

func (r *reader) estimateSuccessor(isCertain bool) successor {
	size, hasSize := r.getArgumentNumber(r.Scheme.size)
	return successor{isCertain: isCertain, isLikely: hasSize && size > 0 && r.itemCount >= size}
}

// advanceNumber increments the offset or the page number.
func (r *reader) advanceNumber() (successor, error) {
	position := cmp.Or(r.Scheme.offset, r.Scheme.page)
	if r.getArgumentText(r.Scheme.page) != "" {
		position = r.Scheme.page
	}
	current, isKnown := r.getArgumentNumber(position)
	if !isKnown && r.getArgumentText(position) != "" {
		return successor{}, r.newSchemeError("%q is not a number, and the response names no next page", position.name)
	}
	number, endIndex, pageIndex := current+r.itemCount, current+r.itemCount, r.state.PageCount
	if position == r.Scheme.page {
		if r.getArgumentText(position) == "" && r.pageNumber >= 0 {
			current = r.pageNumber
		}
		number, endIndex, r.state.MayRepeat = current+1, r.state.ItemCount, current == 0
		if r.state.StartsMidList {
			endIndex, pageIndex = -1, -1
		}
	} else if r.state.StartsMidList {
		pageIndex = -1
	}
	hasUnreadItems := endIndex >= 0 && endIndex < r.total
	hasUnreadPages := pageIndex >= 0 && pageIndex < r.pageCount
	next := r.estimateSuccessor(r.hasMore.IsTrue() || r.itemCount > 0 && hasUnreadItems || hasUnreadPages)
	switch {
	case r.itemCount == 0 && next.isCertain && position == r.Scheme.offset:
		return next, r.newSchemeError("page %d is empty, but the response has more items", r.state.PageCount)
	case !next.isCertain && (r.itemCount == 0 || pageIndex > 0 && pageIndex == r.pageCount):
		return successor{}, nil
	case !next.isCertain && endIndex > 0 && endIndex == r.total:
		// A bare "total" that equals the size of the first page may count only that page.
		if endIndex > r.itemCount || r.totalName != "total" {
			return successor{}, nil
		}
		next.isLikely = false
	case endIndex < 0 && r.pageCount >= 0:
		next.isLikely = current < r.pageCount
	case endIndex < 0 && r.total >= 0:
		next.isLikely = next.isLikely && current*r.itemCount < r.total
	}
	next.args = r.setArgument(r.Args, position, strconv.Itoa(number), true)
	return next, nil
}
