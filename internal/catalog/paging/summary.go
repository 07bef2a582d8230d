package paging

import (
	"slices"

	"harbor/internal/digest"
	"harbor/internal/jsontree"
)

// Summary is what a run keeps about a page, to tell which lists its script read only in part.
type Summary struct {
	// ListID is equal for the pages of one list of a service.
	ListID string `json:"listId"`
	// HasSuccessor is set if the response shows that more items follow, or is a full page.
	HasSuccessor bool `json:"hasSuccessor,omitzero"`
	ItemCount    int  `json:"itemCount,omitzero"`
	// Total is the list's length, or 0 if the response does not give it.
	Total int `json:"total,omitzero"`
	// IsAllPages is set if the call had allPages, which itself reports a partial list.
	IsAllPages bool `json:"allPages,omitzero"`
}

// InspectPage summarizes a call without allPages. The Summary is zero if exchange is not a page.
func InspectPage(exchange Exchange) Summary {
	if s := exchange.Scheme; s != nil && !s.hasPosition() && !s.declaresLink && exchange.Rule.Scheme == "" &&
		len(exchange.Header["Link"]) == 0 {
		return Summary{}
	}
	r := newReader(exchange, State{})
	if r.readResponse() != nil {
		return Summary{}
	}
	r.state.StartsMidList = r.startsMidList()
	r.countPage()
	next, _ := r.findSuccessor() // a successor that allPages could not reach is still a successor
	return Summary{
		ListID: r.computeListID(), HasSuccessor: next.isCertain || next.isLikely, ItemCount: r.itemCount,
		Total: r.state.Total,
	}
}

func (r *reader) computeListID() string {
	fields := []string{r.Name, r.Path}
	var appendFilters func(object jsontree.Value)
	appendFilters = func(object jsontree.Value) {
		for key, value := range object.IterateMembers() {
			switch {
			case value.GetKind() == jsontree.Object:
				appendFilters(value)
			case !isPagingName(key) && key != r.Rule.Parameter && (key != "since" || r.Scheme.hasPosition()):
				fields = append(fields, key+"="+value.GetRaw())
			}
		}
	}
	appendFilters(r.Args)
	slices.Sort(fields)
	return digest.HashFieldsShort(fields...)[:digestLength]
}
