package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/sandbox/transpile"
	"harbor/internal/service"
	"harbor/internal/textutil"
)

// ScriptSource is a saved script as toolset/js/scripts.js receives it. Journals store it.
type ScriptSource struct {
	Name       string   `json:"name"`
	Program    string   `json:"program"`
	References []string `json:"references"`
}

// ScriptHelp describes a saved script.
type ScriptHelp struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Types       string `json:"types"`
	Example     string `json:"example"`
}

func buildScriptHelp(script *catalog.Script) ScriptHelp {
	return ScriptHelp{script.Name, script.Description, script.Signature, script.Example}
}

// ReadScript returns the saved script "service/id", if its service is visible.
func ReadScript(ctx context.Context, view *service.View, name string) (*ScriptSource, error) {
	script, err := findScript(ctx, view, name)
	if err != nil {
		return nil, err
	}
	return &ScriptSource{script.Name, script.Program, script.References}, nil
}

func findScript(ctx context.Context, view *service.View, name string) (*catalog.Script, error) {
	serviceName, id, ok := catalog.SplitScriptName(name)
	if !ok {
		return nil, apierror.New(apierror.UnknownOperation, "%.100q is not the name of a saved script", name).
			WithHint(`Write the service, a slash and the file's name without ".js", such as "shop/stale-orders".`)
	}
	access, err := view.GetService(ctx, serviceName)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, script := range access.Scripts {
		if script.ID != id {
			names = append(names, script.Name)
			continue
		}
		if script.Err == nil {
			return script, nil
		}
		// Err has the gateway's file paths, which a script must not see.
		cause := "its file cannot be loaded"
		if syntaxErr, ok := errors.AsType[*transpile.SyntaxError](script.Err); ok {
			cause = syntaxErr.Error()
		}
		return nil, apierror.New(apierror.ScriptSyntax, "the saved script %s cannot run: %s", script.Name, cause).
			WithHint("The gateway's operator must correct the file; harbor check has the details.")
	}
	hint := cmp.Or(apierror.FormatSuggestion(name, slices.Values(names)),
		textutil.TruncateLine("The service's scripts are: "+cmp.Or(strings.Join(names, ", "), "none"), 500))
	return nil, apierror.New(apierror.UnknownOperation, "there is no saved script %.100q", name).WithHint("%s", hint)
}

// listScripts describes the scripts of access that can run.
func listScripts(access service.Access) (scripts []ScriptHelp) {
	for _, script := range access.Scripts {
		if script.Err == nil {
			scripts = append(scripts, buildScriptHelp(script))
		}
	}
	return scripts
}

// formatScriptList returns a line for each of scripts, each after a line break.
func formatScriptList(scripts []ScriptHelp) string {
	var text strings.Builder
	for _, script := range scripts {
		fmt.Fprintf(&text, "\nscripts.run(%q, input): %s", script.Name,
			catalog.SummarizeDescription(script.Description))
	}
	return text.String()
}

const resultsHelp = `Stored results belong to the caller, outlive the run, and expire.
await results.save(name, value): {id, name, size, url, expiresAt}. name is a file name such as "orders.csv", and ` +
	`value is a string, bytes or JSON. Return the url, for the user to download.
await results.get(id): the value, also of output that was past the limit.
await results.list(), await results.delete(id).`

// describeStoredName is the help for the globals results and scripts, and for a saved script.
func describeStoredName(ctx context.Context, view *service.View, name string) (text string, ok bool) {
	switch name {
	case "results", "results.save", "results.get":
		return resultsHelp, true
	case "scripts", "scripts.run":
		text = `await scripts.run("service/script", input) gives a saved script's value, and help("service/script") ` +
			`its types.`
		for _, access := range view.ListServices(ctx) {
			text += formatScriptList(listScripts(access))
		}
		return text, true
	}
	script, err := findScript(ctx, view, name)
	if err != nil {
		return "", false
	}
	return strings.TrimSpace(script.Description + "\n" + script.Signature + "\nExample: " + script.Example), true
}
