package scaffold

import (
	"slices"
	"strconv"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
)

// The clients' keys for the tools to expose and to exclude.
var (
	allowedToolKeys = []string{"includeTools", "enabled_tools", "enabledTools", "available_tools"}
	blockedToolKeys = []string{"excludeTools", "disabled_tools", "disabledTools"}
)

func (im *importer) readToolFilters() {
	keys := allowedToolKeys
	if im.entry.value.GetMember("tools").GetKind() == jsontree.Array { // Copilot CLI
		keys = append(slices.Clip(keys), "tools")
	}
	allowed := im.entry.consumeMember(keys...)
	names := listStrings(allowed)
	// An empty list exposes every tool in Harbor and Goose, and none in the other clients.
	if allowed.IsPresent() && names == nil && !im.entry.value.GetMember("available_tools").IsPresent() {
		im.disableService("its list of allowed tools was empty")
	}
	if !slices.Contains(names, "*") {
		for _, name := range names {
			im.config.MCP.AllowTools = append(im.config.MCP.AllowTools, escapeReferences(name))
		}
	}

	var blocked []string
	for _, key := range blockedToolKeys {
		blocked = append(blocked, listStrings(im.entry.consumeMember(key))...)
	}
	if slices.Contains(blocked, "*") {
		im.disableService("all its tools were disabled")
	}
	im.addToolRule(config.Rule{Name: "disabled-tools", Effect: "block", Reason: "This tool is disabled"}, blocked)
}

// readApprovalModes imports the Codex modes that require approval. A mode that waives it is reported instead.
func (im *importer) readApprovalModes() {
	const defaultModeKey = "default_tools_approval_mode"
	rule := config.Rule{Name: "confirm-tools", Effect: "approve", Reason: "This tool requires approval"}
	conditions := map[string]string{"prompt": "true", "writes": "write"}
	if condition := conditions[im.entry.value.GetMember(defaultModeKey).GetText()]; condition != "" {
		im.entry.consumeMember(defaultModeKey)
		im.config.Policy.Rules = append(im.config.Policy.Rules,
			config.Rule{Name: "confirm-by-default", When: condition, Effect: rule.Effect, Reason: rule.Reason})
	}
	if im.entry.value.GetMember("tools").GetKind() != jsontree.Object {
		return
	}
	var prompted []string
	for name, value := range im.entry.consumeMember("tools").IterateMembers() {
		tool := &trackedObject{value: value}
		if value.GetMember("approval_mode").GetText() == "prompt" {
			tool.consumeMember("approval_mode")
			prompted = append(prompted, name)
		}
		if value.GetKind() != jsontree.Object {
			im.addNote("Its %q was not imported.", "tools."+name)
		}
		im.reportUnconsumedKeys(tool, "tools."+name+".")
	}
	im.addToolRule(rule, prompted)
}

// addToolRule applies rule to toolNames. It uses a condition, because "operations" fails the check for a tool that
// the server does not list.
func (im *importer) addToolRule(rule config.Rule, toolNames []string) {
	var literals []string
	for _, name := range toolNames {
		literals = append(literals, strconv.Quote(name))
	}
	if literals != nil {
		rule.When = "path in [" + strings.Join(literals, ", ") + "]"
		im.config.Policy.Rules = append(im.config.Policy.Rules, rule)
	}
}
