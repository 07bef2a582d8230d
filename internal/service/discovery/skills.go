package discovery

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/catalog"
	"harbor/internal/service"
	"harbor/internal/textutil"
)

// ReadSkill finds a playbook by "id" or "service/id".
func ReadSkill(ctx context.Context, view *service.View, id string) (*catalog.Skill, error) {
	var services []service.Access
	if serviceName, localName, ok := strings.Cut(id, "/"); ok {
		access, err := view.GetService(ctx, serviceName)
		if err != nil {
			return nil, err
		}
		services, id = []service.Access{access}, localName
	} else {
		services = view.ListServices(ctx)
	}
	catalogs := make([]*catalog.Service, len(services))
	for i, access := range services {
		catalogs[i] = access.GetSkillCatalog(ctx)
	}
	return FindSkill(catalogs, id)
}

// FindSkill returns the one skill in catalogs that has id.
func FindSkill(catalogs []*catalog.Service, id string) (*catalog.Skill, error) {
	var found *catalog.Skill
	var qualifiedIDs, knownIDs []string
	for _, c := range catalogs {
		bareID := strings.TrimPrefix(strings.TrimSuffix(id, ".md"), c.Name+"/")
		if skill := cmp.Or(c.GetSkill(id), c.GetSkill(bareID)); skill != nil {
			found, qualifiedIDs = skill, append(qualifiedIDs, c.Name+"/"+skill.ID)
		}
		for _, skill := range c.Skills {
			knownIDs = append(knownIDs, skill.ID)
		}
	}
	switch len(qualifiedIDs) {
	case 1:
		return found, nil
	case 0:
		hint := cmp.Or(apierror.FormatSuggestion(id, slices.Values(knownIDs)),
			textutil.TruncateLine("The skills are: "+cmp.Or(strings.Join(knownIDs, ", "), "none"), 500))
		return nil, apierror.New(apierror.UnknownSkill, "there is no skill %.100q", id).WithHint("%s", hint)
	default:
		return nil, apierror.New(apierror.UnknownSkill, "several services have a skill %q", id).
			WithHint("Use one of %s.", strings.Join(qualifiedIDs, ", "))
	}
}
