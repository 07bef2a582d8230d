package toolset

import (
	"fmt"
	"slices"
	"strings"

	"harbor/internal/jsontree"
	"harbor/internal/service/discovery"
)

// maxListedTools bounds the result of run_js_help.
const maxListedTools = 400

func (r *request) listCatalogs() discovery.Listing {
	return discovery.ListCatalogs(r.ctx, r.view.ListServices(r.ctx))
}

// newListingResult returns value as JSON, with notes on the services of listing that are unavailable.
func newListingResult(listing discovery.Listing, value any, notes ...string) *Result {
	result := newJSONResult(value)
	result.Notes = strings.Join(append(notes, listing.DescribeUnavailable()...), "\n")
	return result
}

func showRunJSHelp(r *request) *Result {
	tools, notes, err := discovery.FindTools(r.ctx, r.view, r.args.service, r.args.tool, maxListedTools)
	if err != nil {
		return r.newFailure(err)
	}
	discovery.AddTypes(tools.Tools)
	return newListingResult(tools.Listing, tools, notes...).withTruncationHint(
		"Ask for one server or tool, or filter help(server?, tool?) in a run_js script, where it is complete.")
}

// getServicePage lists as many services as fit in limit bytes, from the first whose name is not before cursor.
func getServicePage(listing discovery.Listing, cursor string, limit int) *Result {
	summaries := slices.DeleteFunc(listing.SummarizeServices(),
		func(s discovery.ServiceSummary) bool { return s.Service < cursor })
	result := newListingResult(listing, summaries)
	if len(result.Text)+len(result.Notes) <= limit {
		return result
	}
	available := getJSONBudget(limit, len(result.Notes))
	for i, summary := range summaries {
		if available -= len(jsontree.MustEncode(summary)) + len(","); available < len("[]") && i > 0 {
			return newListingResult(listing, summaries[:i], fmt.Sprintf(
				`Output truncated: %d more services follow. Send {"cursor":%q} for the next page, or a query.`,
				len(summaries)-i, summary.Service))
		}
	}
	return result
}
