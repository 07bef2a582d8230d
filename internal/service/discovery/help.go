// Package discovery describes the services, operations and skills that a principal may see.
package discovery

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/signature"
	"harbor/internal/service"
)

// GetHelp returns the value of a script's help(first?, second?).
func GetHelp(ctx context.Context, view *service.View, style signature.ResultStyle, first, second string) (any, error) {
	help, err := getCatalogHelp(ctx, view, style, first, second)
	if err == nil {
		return help, nil
	}
	if text, ok := describeStoredName(ctx, view, strings.TrimSuffix(first+"/"+second, "/")); ok {
		return text, nil
	}
	return nil, err
}

func getCatalogHelp(
	ctx context.Context, view *service.View, style signature.ResultStyle, first, second string,
) (any, error) {
	if style == signature.ToolResult {
		// A script can filter the tools, so it gets them all.
		tools, _, err := FindTools(ctx, view, first, second, math.MaxInt)
		return tools, err
	}
	return describeName(ctx, view, first, second)
}

func getSummary(op *catalog.Operation) string {
	return cmp.Or(op.Summary, catalog.SummarizeDescription(op.Description))
}

// describeName is the help of scoped and unified. It takes a name as one argument or as two.
func describeName(ctx context.Context, view *service.View, first, second string) (any, error) {
	isRestricted := view.IsRestricted()
	if first == "" && !isRestricted {
		return ListCatalogs(ctx, view.ListServices(ctx)).SummarizeServices(), nil
	}
	name := second
	access, err := view.GetService(ctx, first)
	if err != nil && second == "" {
		var serviceName string
		serviceName, name, _ = strings.Cut(strings.TrimPrefix(first, "harbor."), ".")
		if access, err = view.GetService(ctx, serviceName); err != nil && isRestricted {
			name = first
			access, err = view.GetService(ctx, "")
		}
	}
	if err != nil {
		return nil, err
	}
	c, err := access.Upstream.GetCatalog(ctx)
	name = trimServicePrefix(c, name)
	if prefix, ops := findGroup(access, c, name); len(ops) > 0 {
		text := formatOperationList(c, prefix, ops)
		if name == "" {
			text += formatScriptList(listScripts(access))
		}
		if name == "" && c.Instructions != "" {
			text += "\n\nThe server's instructions:\n" + c.Instructions
		}
		return text, nil
	}
	if name == "" && access.Config.API.AllowUndocumented {
		return fmt.Sprintf("%s has no operations. Follow its skills, and call "+
			"api.request({service: %[1]q, method, path, params?, body?, headers?}).", c.Name), err
	}
	if name == "" {
		return c.Name + " has no operations.", err
	}
	op, err := access.GetVisibleOperation(ctx, name)
	if err != nil {
		return nil, err
	}
	return signature.DataResult.FormatHelp(signature.FormatCallPath("harbor", c.Name, op), op), nil
}

// trimServicePrefix removes the service from a name that was copied whole from a listing.
func trimServicePrefix(c *catalog.Service, name string) string {
	localName, ok := strings.CutPrefix(strings.TrimPrefix(name, "harbor."), catalog.ToIdentifier(c.Name)+".")
	if ok && c.GetOperation(name) == nil && c.GetNamespace(name) == nil {
		return localName
	}
	return name
}

// findGroup returns the operations below name, in either spelling, unless name is an operation itself.
func findGroup(access service.Access, c *catalog.Service, name string) (prefix string, ops []*catalog.Operation) {
	if c.GetOperation(name) != nil {
		return "", nil
	}
	prefix = catalog.NormalizeName(name)
	return prefix, listOperationsWithPrefix(access, c, prefix)
}

// maxListedOperations is the most operations that help lists one by one, if they fall into groups.
const maxListedOperations = 150

// formatOperationList gives a line for each of ops, which lie below prefix, or else names their groups.
func formatOperationList(c *catalog.Service, prefix string, ops []*catalog.Operation) string {
	if groups := formatGroupNames(ops, prefix); len(ops) > maxListedOperations && groups != "" {
		return fmt.Sprintf("%d operations. List a group with help(%q, group): %s", len(ops), c.Name, groups)
	}
	lines := make([]string, len(ops))
	for i, op := range ops {
		lines[i] = strings.TrimSuffix(signature.FormatCallPath("harbor", c.Name, op)+": "+getSummary(op), ": ")
	}
	return strings.Join(lines, "\n")
}

// formatGroupNames names the groups that ops fall into below prefix, or is "" if that would hardly be shorter.
func formatGroupNames(ops []*catalog.Operation, prefix string) string {
	groups := listNextSegments(ops, prefix)
	if len(groups) > len(ops)/2 {
		return ""
	}
	for i, part := range groups {
		groups[i] = strings.TrimPrefix(prefix+"."+part, ".")
	}
	return strings.Join(groups, " ")
}

func listOperationsWithPrefix(access service.Access, c *catalog.Service, prefix string) []*catalog.Operation {
	return slices.DeleteFunc(slices.Collect(access.ListVisibleOperations(c)), func(op *catalog.Operation) bool {
		return prefix != "" && !strings.HasPrefix(op.Name, prefix+".")
	})
}

func listNextSegments(ops []*catalog.Operation, prefix string) []string {
	parts := make([]string, len(ops))
	for i, op := range ops {
		parts[i], _, _ = strings.Cut(strings.TrimPrefix(op.Name[len(prefix):], "."), ".")
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// ListNames returns the keys of harbor, or of a namespace below it.
func ListNames(ctx context.Context, view *service.View, serviceName, prefix string) ([]string, error) {
	if serviceName == "" {
		var all []string
		for _, access := range view.ListServices(ctx) {
			all = append(all, catalog.ToIdentifier(access.Config.Name))
		}
		return all, nil
	}
	access, err := view.GetService(ctx, serviceName)
	if err != nil {
		return nil, err
	}
	c, _ := access.Upstream.GetCatalog(ctx)
	prefix = catalog.NormalizeName(prefix)
	return listNextSegments(listOperationsWithPrefix(access, c, prefix), prefix), nil
}
