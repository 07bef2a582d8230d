package schema

import (
	"net/http"
	"slices"
	"strings"

	"harbor/internal/catalog"
)

// isAmbiguous reports whether the argument name of a write could mean either a parameter or a body
// property. A required parameter is not ambiguous: the call is invalid unless the argument fills it.
func (a *Args) isAmbiguous(name string) bool {
	index, isParam := a.paramIndexes[name]
	return isParam && a.op.Write && !a.List[index].Required && a.canSpreadBody() &&
		!a.body.DeclaresProperty(RequestBody)
}

// checkAmbiguity rejects ambiguous arguments in a call that does not pass RequestBody.
func (a *Args) checkAmbiguity(call Call, c *checker) {
	// A free-form body accepts any name, so a write without a body may have lost its fields to parameters.
	lacksFreeFormBody := a.body.open && len(a.body.fields) == 0 && !call.Body.IsPresent()
	isUpdate := a.op.Method == http.MethodPatch || a.op.Method == http.MethodPut
	var names []string
	for index, value := range call.Params {
		name := a.op.Params[index].Arg
		isPostQuery := a.op.Method == http.MethodPost && a.op.Params[index].In == catalog.InQuery
		mayBeField := lacksFreeFormBody && (isUpdate || isPostQuery)
		if value.IsPresent() && a.isAmbiguous(name) && (mayBeField || slices.Contains(a.Clashes, name)) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		c.AddProblem("%s could be sent as a parameter or in the body: pass the body's properties in %s "+
			"(null for no body), and only parameters beside it", TruncateQuote(strings.Join(names, ", ")), RequestBody)
	}
}
