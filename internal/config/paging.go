package config

// PagingRule states how an operation pages its list. Items, Next, HasMore and Total are dotted paths in the response.
type PagingRule struct {
	Scheme string `json:"scheme" enum:"link,cursor,lastId,offset,page,none"`
	// Parameter is the argument that selects a page.
	Parameter string `json:"parameter"`
	Items     string `json:"items"`
	// Next is the cursor or the next URL. For the scheme lastId, it is the path of the id within an item.
	Next    string `json:"next"`
	HasMore string `json:"hasMore"`
	Total   string `json:"total"`
}

// validatePaging checks that each rule in a "paging" block has the keys that its scheme needs.
func validatePaging(block node) error {
	for name, value := range block.IterateMembers() {
		rule := block.newChild(name, value)
		switch scheme := rule.GetMember("scheme").GetText(); {
		case scheme == "":
			return rule.newError(`needs a "scheme": link, cursor, lastId, offset, page or none`)
		case scheme != "link" && scheme != "none" && rule.GetMember("parameter").GetText() == "":
			return rule.newError(`needs a "parameter", the argument that selects a page`)
		case scheme == "cursor" && rule.GetMember("next").GetText() == "":
			return rule.newError(`needs "next", the path of the cursor in the response`)
		}
	}
	return nil
}
