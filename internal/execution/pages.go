package execution

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog/paging"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// A call with allPages is one page. toolset/js/pages.js sends the next page's message, which the head of the event
// contains, until there is none. The paging.State travels in that message, so a replay needs only the journal.

const (
	optionAllPages  = "allPages"
	optionMaxItems  = "maxItems"
	optionPageState = "pageState"
)

// pageHead is the member "page" of the head of an event, whose data is then the page's items.
type pageHead struct {
	// ItemCount is how many of the items are within maxItems.
	ItemCount   int  `json:"itemCount"`
	IsTruncated bool `json:"isTruncated"`
	// NextBody is the body of the next page's message.
	NextBody string `json:"nextBody,omitzero"`
}

// isValidPagingOption reports whether name, a member of options, is a paging option with a valid value.
func isValidPagingOption(options jsontree.Value, name string) bool {
	option, hasAllPages := options.GetMember(name), options.GetMember(optionAllPages).IsTrue()
	switch name {
	case optionAllPages:
		return option.GetKind() == jsontree.Bool
	case optionMaxItems:
		maxItems, err := strconv.Atoi(option.GetRaw())
		return hasAllPages && err == nil && maxItems > 0
	}
	return name == optionPageState && hasAllPages && json.Unmarshal([]byte(option.GetRaw()), new(paging.State)) == nil
}

// applyPaging follows applyResponse for a successful call.
func (c *call) applyPaging() {
	exchange := c.invocation.BuildExchange()
	if c.invocation.IsAllPages() {
		c.applyPage(exchange)
	} else {
		c.Page = paging.InspectPage(exchange)
	}
}

// applyPage replaces the event of c with the items of its page, or with the reason that the list is incomplete.
func (c *call) applyPage(exchange paging.Exchange) {
	body, _ := jsontree.ParseJSON([]byte(c.message.Body)) // parseCallMessage has validated the body and its options
	options := body.GetMember("options")
	maxItems, _ := strconv.Atoi(options.GetMember(optionMaxItems).GetRaw())
	var state paging.State
	_ = json.Unmarshal([]byte(options.GetMember(optionPageState).GetRaw()), &state)

	page, err := paging.ReadPage(exchange, state)
	c.Page = paging.Summary{ListID: page.ListID, IsAllPages: true}
	if c.invocation.Result.Response.Truncated {
		page, err = paging.Page{}, apierror.New(apierror.IncompleteList, "the response is a stream that had not ended")
	}
	head := pageHead{ItemCount: page.Items.CountElements()}
	remainingCount := maxItems - state.ItemCount
	switch {
	case maxItems > 0 && (head.ItemCount > remainingCount || head.ItemCount == remainingCount && page.HasSuccessor):
		head.ItemCount, head.IsTruncated, c.IsListTruncated = remainingCount, true, true
	case err != nil:
		c.applyPagingError(apierror.FromError(err, apierror.IncompleteList))
		return
	case page.NextArgs.IsPresent():
		body = paging.SetMember(body, []string{"options", optionPageState}, jsontree.MustEncode(page.State))
		head.NextBody = paging.SetMember(body, []string{"args"}, page.NextArgs.GetRaw()).GetRaw()
	}
	text := appendHeaders(fmt.Appendf(nil, `{"status":%d,"headers":`, c.Status), exchange.Header)
	text = fmt.Appendf(text, `,"page":%s}`, jsontree.MustEncode(head))
	c.event = sandbox.Event{Head: jsontree.MustParse(string(text)), Data: page.Items}
}

func (c *call) applyPagingError(err *apierror.Error) {
	c.applyError(err)
	// The request itself succeeded, and a write among the pages has had its effect.
	c.OK = new(c.IsWrite)
}

// describePartialLists names the lists that maxItems truncated, and those that the script did not read to the end.
func (calls Calls) describePartialLists() (notes []string) {
	var truncated Calls
	for _, c := range calls {
		if c.IsListTruncated {
			truncated = append(truncated, c)
		}
	}
	if len(truncated) > 0 {
		notes = append(notes, "maxItems truncated "+truncated.formatEndpoints()+", so the list is partial.")
	}
	if unfinished := calls.findUnfinishedLists(); len(unfinished) > 0 {
		notes = append(notes, "The script did not fetch the next page of "+unfinished.formatEndpoints()+
			", so it may have read only part of the list. For all of it, pass {allPages: true} as the second argument.")
	}
	return notes
}

// findUnfinishedLists returns the first page that has a successor, of each list that the script did not finish.
func (calls Calls) findUnfinishedLists() (unfinished Calls) {
	if !slices.ContainsFunc(calls, func(c *call) bool { return c.Page.HasSuccessor }) {
		return nil
	}
	type listKey struct{ service, listID string }
	type listProgress struct {
		itemCount               int
		hasLastPage, isReported bool
	}
	lists := map[listKey]listProgress{}
	for _, c := range calls {
		key := listKey{c.Service, c.Page.ListID}
		list := lists[key]
		list.itemCount += c.Page.ItemCount
		list.hasLastPage = list.hasLastPage || !c.Page.HasSuccessor
		list.isReported = list.isReported || c.Page.IsAllPages
		lists[key] = list
	}
	for _, c := range calls {
		key := listKey{c.Service, c.Page.ListID}
		list := lists[key]
		if c.Page.HasSuccessor && !list.isReported && (!list.hasLastPage || list.itemCount < c.Page.Total) {
			unfinished, list.isReported = append(unfinished, c), true
			lists[key] = list
		}
	}
	return unfinished
}

func (calls Calls) formatEndpoints() string {
	const maxListedEndpoints = 3
	var names []string
	for _, c := range calls[:min(len(calls), maxListedEndpoints)] {
		names = append(names, c.Method+" "+c.Endpoint)
	}
	if omittedCount := len(calls) - maxListedEndpoints; omittedCount > 0 {
		names = append(names, fmt.Sprintf("and %d more", omittedCount))
	}
	return strings.Join(names, ", ")
}
