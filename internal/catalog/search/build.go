package search

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// Long texts are truncated for indexing. An operation's description states its purpose first, and continues with
// permissions and caveats.
const (
	maxDescriptionBytes = 600
	maxSkillBytes       = 32 << 10
)

// entriesPerOperation scales the schema budget with the operation count.
const entriesPerOperation = 200

func buildIndex(s *catalog.Service) *index {
	x := &index{
		service:   s,
		family:    buildFamilyKey(s.Name),
		docs:      make([]document, len(s.Operations)+len(s.Skills)+len(s.Entries)+1),
		terms:     map[string]int32{},
		producers: map[string][]idProducer{},
	}
	b := &builder{
		index: x, tokens: map[string]token{}, bigramTerms: map[[2]int32]int32{},
		schemaSummaries: map[jsontree.Value]*schemaSummary{}, exampleSummaries: map[jsontree.Value]*schemaSummary{},
		budget: schema.Budget{Extra: entriesPerOperation * len(s.Operations)},
	}
	for _, op := range s.Operations {
		b.addOperation(op)
		b.finishDocument()
	}
	for _, skill := range s.Skills {
		b.addNames(skill.ID, s.Name+"/"+skill.ID)
		b.addCommonFields(skill.ID, s.Name, skill.Tags, skill.Title)
		b.addText(tagsField, kindPlaybook)
		b.addText(summaryField, skill.Description)
		b.addDescription(skill.Content, maxSkillBytes)
		b.finishDocument()
	}
	for _, entry := range s.Entries {
		if entry.Script != nil {
			b.addNames(entry.Script.Name)
		}
		b.addNames(entry.Name)
		b.addCommonFields(entry.Name, cmp.Or(entry.Family, s.Name), entry.Tags, entry.Summary)
		b.addText(tagsField, entry.Kind)
		b.finishDocument()
	}
	b.addCommonFields(s.Name, s.Name, nil, catalog.SummarizeDescription(s.Description))
	b.addDescription(s.Description, maxDescriptionBytes)
	b.finishDocument()
	b.buildPostings()
	return x
}

func (b *builder) addOperation(op *catalog.Operation) {
	service := b.service.Name
	summary := getSummary(op)
	doc := &b.docs[b.getCurrentDoc()]
	doc.action, doc.deprecated = inferAction(op, summary), op.Deprecated
	hasRequiredParam := slices.ContainsFunc(op.Params, func(p catalog.Param) bool { return p.Required })
	doc.isParameterless = !op.Write && op.HasRoute() && !hasRequiredParam

	b.addNames(op.Name, op.ID)
	b.addCommonFields(op.Name, service, op.Tags, summary)
	// Each segment of a path narrows the one before, so the last has the most weight.
	segments := listLiteralSegments(op.Path)
	emphasis := float32(1)
	for _, segment := range slices.Backward(segments) {
		b.addTitle(pathField, pathTitle, segment, emphasis)
		emphasis /= 2
	}
	b.addDescription(op.Description, maxDescriptionBytes)
	for i := range op.Params {
		if param := &op.Params[i]; param.In != catalog.InHeader && param.In != catalog.InCookie {
			b.addText(detailField, param.Name)
			b.addSchema(param.Schema)
		}
	}
	if len(op.Bodies) > 0 {
		b.addSchema(op.Bodies[0].Schema)
	}
	result := b.addSchema(op.Result)
	for _, wrapped := range result.wrapped {
		b.addText(contentField, wrapped.name)
	}
	b.addExampleValues(op)
	b.addProducer(op, result)
}

// addCommonFields adds the fields that every kind of document has.
func (b *builder) addCommonFields(name, family string, tags []string, summary string) {
	b.addTitle(nameField, nameTitle, name, 1)
	b.addText(familyField, family)
	b.addOccurrence(b.internTerm(buildFamilyKey(family)), 0)
	for _, tag := range tags {
		b.addText(tagsField, tag)
	}
	b.addTitle(summaryField, summaryTitle, summary[:min(len(summary), maxDescriptionBytes)], 1)
}

func (b *builder) addNames(names ...string) {
	for _, name := range names {
		if name != "" {
			b.addOccurrence(b.internTerm(nameKeyPrefix+normalizeWord(name)), 0)
		}
	}
}

// buildFamilyKey is the same for a service's name as configured and as an identifier.
func buildFamilyKey(family string) string {
	return familyKeyPrefix + strings.Join(listNormalizedWords(family), "")
}

func getSummary(op *catalog.Operation) string {
	if op.Summary != "" {
		return op.Summary
	}
	return catalog.SummarizeDescription(op.Description)
}

// listLiteralSegments returns the segments of a path that hold no parameter.
func listLiteralSegments(path string) []string {
	var segments []string
	for segment := range strings.SplitSeq(path, "/") {
		if segment != "" && !strings.Contains(segment, "{") {
			segments = append(segments, segment)
		}
	}
	return segments
}
