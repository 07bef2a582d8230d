package toolset

import (
	_ "embed"

	"harbor/internal/catalog"
	"harbor/internal/execution"
	"harbor/internal/jsontree"
)

//go:embed js/scripts.js
var scriptsDecorator string

// pinSavedScripts has the prelude load the saved scripts that plan's code names before that code starts. The
// journal then holds their versions, even for a script that first runs after a suspension.
func pinSavedScripts(plan *execution.Plan) {
	names := catalog.ListScriptReferences(plan.Script.Code)
	if len(names) == 0 {
		return
	}
	var setup jsontree.ObjectBuilder
	for key, value := range plan.Setup.IterateMembers() {
		setup.AddMember(key, value.GetRaw())
	}
	setup.AddMember("savedScripts", jsontree.MustEncode(names))
	plan.Setup = jsontree.MustParse(setup.String())
}
