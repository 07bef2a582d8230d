package toolset

import (
	"iter"
	"slices"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/service"
)

// These types name what is kept with a catalog.
type (
	wholeSpec sandbox.Document
	allSkills sandbox.Document
)

func buildSkillsDocument(c *catalog.Service) sandbox.Document {
	return sandbox.Document(catalog.GetDerived(c, func(c *catalog.Service) allSkills {
		return allSkills{Top: jsontree.MustParse(jsontree.MustEncode(c.Skills))}
	}))
}

// buildSpecDocument returns `spec` as the caller may see it.
func buildSpecDocument(c *catalog.Service, access service.Access) sandbox.Document {
	buildDocument := func(operations iter.Seq[*catalog.Operation]) sandbox.Document {
		return sandbox.Document{Top: access.Kind.BuildSpecOutline(c, operations), Base: c.Document}
	}
	if access.Policy.CanHideOperations() {
		return buildDocument(access.ListVisibleOperations(c))
	}
	return sandbox.Document(catalog.GetDerived(c, func(c *catalog.Service) wholeSpec {
		return wholeSpec(buildDocument(slices.Values(c.Operations)))
	}))
}
