package paging

import (
	"net/http"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/digest"
	"harbor/internal/jsontree"
)

const (
	// maxPageDigests bounds State.Digests. A longer cycle of pages ends at the run's call limit.
	maxPageDigests = 16
	digestLength   = 12
)

// Exchange is one successful call.
type Exchange struct {
	// Name is the key of the operation in the config's "paging".
	Name string
	// Scheme is nil for an undocumented route.
	Scheme *Scheme
	Rule   Rule
	// Args are a typed call's arguments or, with IsRoute, the argument of api.request.
	Args    jsontree.Value
	IsRoute bool
	// Path is the request's path, without its query.
	Path string
	// Header and Data are the response's.
	Header http.Header
	Data   jsontree.Value
}

// State is what the pages so far have shown. It is zero for the first page.
type State struct {
	ItemCount int `json:"itemCount,omitzero"`
	PageCount int `json:"pageCount,omitzero"`
	// MaxPageSize is the item count of the largest page, and LastPageSize that of the previous one.
	MaxPageSize  int      `json:"maxPageSize,omitzero"`
	LastPageSize int      `json:"lastPageSize,omitzero"`
	ItemsPath    []string `json:"itemsPath,omitzero"`
	// Digests identify the first page and the most recent ones.
	Digests []string `json:"digests,omitzero"`
	// Total is the list's length according to the latest page that gave one, or 0.
	Total int `json:"total,omitzero"`
	// StartsMidList is set if the script's own arguments skipped the start of the list.
	StartsMidList bool `json:"startsMidList,omitzero"`
	// FollowsNext is set once a response has named its successor, so that one that names none is the last.
	FollowsNext bool `json:"followsNext,omitzero"`
	// MayRepeat is set if this is page 1 after page 0 or an unnumbered one, which may be the same page.
	MayRepeat bool `json:"mayRepeat,omitzero"`
	// FirstItemDigest identifies the list's first item, and OverlapCount is how many of the coming items were
	// already in an unnumbered first page.
	FirstItemDigest string `json:"firstItemDigest,omitzero"`
	OverlapCount    int    `json:"overlapCount,omitzero"`
}

// Page is one page of a list.
type Page struct {
	// Items is an array.
	Items jsontree.Value
	// NextArgs are the arguments of the next page, and Missing after the last.
	NextArgs jsontree.Value
	// HasSuccessor is set if the response shows that more items follow. Without it, NextArgs is a probe.
	HasSuccessor bool
	// ListID is as in Summary.
	ListID string
	// State includes this page.
	State State
}

// reader analyzes one Exchange.
type reader struct {
	Exchange
	*metadata
	state          State
	items          jsontree.Value
	itemCount      int
	isUndocumented bool
}

var emptyArray = jsontree.MustParse("[]")

func newReader(exchange Exchange, state State) *reader {
	r := &reader{Exchange: exchange, state: state, isUndocumented: exchange.Scheme == nil}
	if r.IsRoute {
		r.Args = moveQueryToParams(r.Args)
	}
	if r.isUndocumented {
		r.Scheme = inferFromArguments(r.Args)
	}
	if r.Rule.Scheme != "" {
		hasBody := r.Args.GetMember(routeBody).GetKind() == jsontree.Object
		r.Scheme = r.Scheme.applyRule(r.Rule, !r.IsRoute || hasBody)
	}
	return r
}

// CheckScheme returns an error unless the request of exchange has an argument that selects a page.
func CheckScheme(exchange Exchange) error {
	if r := newReader(exchange, State{}); !r.Scheme.hasPosition() && r.Rule.Scheme == "" {
		return r.newSchemeError("the operation has no paging parameter")
	}
	return nil
}

// ReadPage returns the items of exchange, which follows the pages in state, and the way to the next page. If the
// list cannot be shown to be complete, the error is an IncompleteList, and Page has the items that were found.
func ReadPage(exchange Exchange, state State) (Page, error) {
	r := newReader(exchange, state)
	if err := r.readResponse(); err != nil {
		return Page{State: state}, err
	}
	if state.PageCount == 0 {
		r.state.StartsMidList = r.startsMidList()
	}
	isRepeat := r.itemCount > 0 && !r.recordDigest()
	r.state.MayRepeat = false
	switch {
	case !isRepeat:
		r.countPage()
		r.removeOverlap(state)
	case state.MayRepeat:
		r.items = emptyArray
	case r.isRepeatOfLastPage():
		return Page{Items: emptyArray, State: state}, nil
	default:
		return Page{State: state}, r.newSchemeError("page %d repeats an earlier page, so the server may be ignoring "+
			"the paging parameter", state.PageCount+1)
	}
	next, err := r.findSuccessor()
	if err == nil && !next.args.IsPresent() && !r.state.StartsMidList && r.state.ItemCount < r.state.Total {
		err = apierror.New(apierror.IncompleteList, "the pages ended after %d items, but the server reports %d",
			r.state.ItemCount, r.state.Total).
			WithHint("The list changed, or the server limits it. Repeat the call, narrow it, or set maxItems.")
	}
	return Page{
		Items: r.items, NextArgs: next.args, HasSuccessor: next.isCertain, ListID: r.computeListID(), State: r.state,
	}, err
}

// readResponse sets the items and the metadata.
func (r *reader) readResponse() error {
	r.Data = parseTextAsJSON(r.Data)
	if key := findFailureMember(r.Data); key != "" {
		return apierror.New(apierror.IncompleteList, "page %d reports a failure: %q is %.200s",
			r.state.PageCount+1, key, r.Data.GetMember(key).GetRaw())
	}
	if err := r.findItems(); err != nil {
		return err
	}
	r.itemCount = r.items.CountElements()
	r.metadata = readMetadata(r.Header, r.Data, r.state.ItemsPath)
	if r.Rule.Next != "" && r.Rule.Scheme != schemeLastID {
		r.next, r.nextName = r.Data.GetMember(splitPath(r.Data, r.Rule.Next)...), ""
	}
	if r.Rule.HasMore != "" {
		r.hasMore = r.Data.GetMember(splitPath(r.Data, r.Rule.HasMore)...)
	}
	if r.Rule.Total != "" {
		r.total, r.totalName = parseCount(r.Data.GetMember(splitPath(r.Data, r.Rule.Total)...)), ""
	}
	return nil
}

func (r *reader) findItems() error {
	if r.Rule.Items != "" {
		r.state.ItemsPath = splitPath(r.Data, r.Rule.Items)
	}
	paths := findItemsPaths(r.Data)
	if len(r.state.ItemsPath) == 0 {
		if len(paths) > 1 {
			return r.newSchemeError("the items may be in %.100q or in %.100q",
				strings.Join(paths[0], "."), strings.Join(paths[1], "."))
		}
		if len(paths) == 1 {
			r.state.ItemsPath = paths[0]
		}
	}
	if r.items = r.Data.GetMember(r.state.ItemsPath...); r.items.GetKind() == jsontree.Array {
		return nil
	}
	// Some servers omit an empty array, or send null for it.
	isOmitted := r.items.GetKind() == jsontree.Null || r.Data.GetKind() == jsontree.Null
	// A connection omits only the fields that were not selected.
	isConnection := r.Data.GetMember("pageInfo", "hasNextPage").IsPresent()
	if !isOmitted && !isConnection && len(paths) == 0 && r.Data.GetKind() == jsontree.Object {
		isOmitted = !r.items.IsPresent() && r.state.PageCount > 0 || r.hasOnlyMetadata()
	}
	if !isOmitted {
		return r.newSchemeError("page %d has no array of items", r.state.PageCount+1)
	}
	r.items = emptyArray
	return nil
}

// hasOnlyMetadata reports whether a response without an array has no member that could hold items in another form.
func (r *reader) hasOnlyMetadata() bool {
	return readMetadata(nil, r.Data, nil).unknownName == ""
}

func (r *reader) countPage() {
	r.state.PageCount++
	r.state.ItemCount += r.itemCount
	r.state.MaxPageSize, r.state.LastPageSize = max(r.state.MaxPageSize, r.itemCount), r.itemCount
	if r.total > 0 {
		r.state.Total = r.total
	}
}

// removeOverlap drops the items that an unnumbered first page has returned. A server may answer a request without
// a page number with more items than page 1 has. previous is the state before this page.
func (r *reader) removeOverlap(previous State) {
	if previous.PageCount > 0 && !previous.MayRepeat && previous.OverlapCount == 0 || r.itemCount == 0 {
		return
	}
	items := slices.Collect(r.items.IterateItems())
	firstItemDigest := digest.HashFieldsShort(getItemIdentity(items[0]))[:digestLength]
	if previous.PageCount == 0 {
		r.state.FirstItemDigest = firstItemDigest
	} else if previous.MayRepeat && firstItemDigest == previous.FirstItemDigest {
		r.state.OverlapCount, r.state.PageCount, r.state.MaxPageSize = previous.ItemCount, 1, r.itemCount
	}
	if removedCount := min(r.state.OverlapCount, r.itemCount); removedCount > 0 {
		r.items = jsontree.MustParse(jsontree.MustEncode(items[removedCount:]))
		r.state.OverlapCount -= removedCount
		r.state.ItemCount -= removedCount
	}
}

// getItemIdentity prefers the id of item, since its other fields may change on each read.
func getItemIdentity(item jsontree.Value) string {
	if id := item.GetMember("id"); id.GetText() != "" {
		return id.GetRaw()
	}
	return item.GetRaw()
}

// recordDigest reports whether the page is new.
func (r *reader) recordDigest() bool {
	fields := make([]string, 0, r.itemCount)
	for item := range r.items.IterateItems() {
		fields = append(fields, getItemIdentity(item))
	}
	// A connection's selection may have no field that distinguishes its items.
	if r.nextName == "endcursor" {
		fields = append(fields, r.next.GetRaw())
	}
	pageDigest := digest.HashFieldsShort(fields...)[:digestLength]
	if slices.Contains(r.state.Digests, pageDigest) {
		return false
	}
	r.state.Digests = append(slices.Clone(r.state.Digests), pageDigest)
	if len(r.state.Digests) > maxPageDigests {
		r.state.Digests = slices.Delete(r.state.Digests, 1, 2)
	}
	return true
}

// isRepeatOfLastPage reports whether a repeated page shows that the list has ended: the total has been reached, or
// the server answers a position past the end with its last, shorter page.
func (r *reader) isRepeatOfLastPage() bool {
	s := r.state
	if s.Total > 0 && !s.StartsMidList {
		return s.ItemCount == s.Total
	}
	return !s.FollowsNext && !r.hasMore.IsTrue() && r.itemCount == s.LastPageSize && s.LastPageSize < s.MaxPageSize
}

func (r *reader) startsMidList() bool {
	return r.getArgumentText(r.Scheme.cursor) != "" ||
		!slices.Contains([]string{"", "0", "1"}, r.getArgumentText(r.Scheme.page)) ||
		!slices.Contains([]string{"", "0"}, r.getArgumentText(r.Scheme.offset))
}

// newSchemeError returns an error that stating the scheme in the config may resolve.
func (r *reader) newSchemeError(format string, args ...any) error {
	return apierror.New(apierror.IncompleteList, "allPages cannot read the whole list: "+format, args...).
		WithHint(`Call it without allPages, or state its scheme in the service's config: "paging": {%q: `+
			`{"scheme", "parameter", "items", "next"}}.`, r.Name)
}
