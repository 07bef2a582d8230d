package toolset

import (
	"regexp"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/execution/checkpoint"
)

var notDefined = regexp.MustCompile(`^ReferenceError: (\S+) is not defined`)

var globalsByTool = map[string]string{
	toolSkills:     "This tool's own global is skills.",
	toolSearchCode: "This tool's own globals are spec and help; calls are made in api_execute.",
	toolAPIExecute: "This tool's own globals are harbor, api and help; spec is in search_code.",
	toolExecute:    "This tool's own globals are harbor, api and help.",
	toolRunJS:      "This tool's own globals are the servers that run_js_help lists, mcp, api, input and help.",
}

// adaptErrorToTool gives err the kind that the script's tool documents, and lists that tool's globals if the
// script used an undefined name.
func (r *request) adaptErrorToTool(script checkpoint.Script, err *apierror.Error) *apierror.Error {
	if err.GetKind() == apierror.CallLimit && script.Tool == toolExecute {
		return err.WithKind(apierror.OperationCallLimit)
	}
	match := notDefined.FindStringSubmatch(err.GetMessage())
	if match == nil || err.GetKind() != apierror.ScriptRuntime {
		return addCryptoHint(script.Code, err)
	}
	suggestion, tool := "", script.Tool
	switch name, servers := match[1], r.listServerGlobals(); {
	case strings.Contains(script.Code, "-"+name+"("), strings.Contains(script.Code,
		"-"+name+"-"), strings.Contains(script.Code, "-"+name+"."):
		suggestion = `A name with a dash goes in brackets, as in service["list-issues"](args).`
	case !slices.Contains(servers, name) && findGlobalAlternative(name) != "":
		suggestion = findGlobalAlternative(name)
	case tool == toolRunJS:
		suggestion = apierror.FormatSuggestion(name,
			slices.Values(slices.DeleteFunc(servers, func(s string) bool { return !catalog.IsIdentifier(s) })))
	case slices.Contains(servers, name) && (tool == toolExecute || tool == toolAPIExecute):
		suggestion = "Did you mean harbor." + name + "?"
	}
	hint := suggestion + " " + globalsByTool[tool] + " There are no modules, and no variables from earlier runs."
	return err.WithHint("%s", strings.TrimSpace(hint))
}

// specTooLarge follows a part of a spec that had to be cut.
const specTooLarge = "That is only the start. help() lists the operations and help(name) gives one's types; " +
	"or return a few fields of each, such as x-harbor-name and summary."
