package search

import (
	"cmp"
	"math"

	"harbor/internal/catalog"
	"harbor/internal/catalog/signature"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

// rootGlobal is the global that scripts call operations on.
const rootGlobal = "harbor"

const (
	kindOperation = "op"
	kindPlaybook  = "playbook"
)

const skillSignature = "(args: {id: string}) => {ok, data: {title: string; content: string}}"

// maxSummaryBytes stops a spec's long summaries from filling the result.
const maxSummaryBytes = 300

// hitDetails holds the parts of a hit that do not depend on the query.
type hitDetails struct {
	hit       Hit
	producers [][]idProducer
}

func (x *index) getHitDetails(doc int32) *hitDetails {
	d := x.docs[doc].details.Load()
	if d == nil {
		d = &hitDetails{hit: x.describeDocument(doc)}
		d.hit.Service = x.service.Name
		d.hit.Family = cmp.Or(d.hit.Family, x.service.Name)
		d.hit.Summary = textutil.TruncateLine(d.hit.Summary, maxSummaryBytes)
		if d.hit.Tags == nil {
			d.hit.Tags = []string{}
		}
		if x.getOperation(doc) != nil {
			d.producers = x.findProducers(doc)
		}
		x.docs[doc].details.Store(d)
	}
	return d
}

func (x *index) buildHit(doc int32, score float32) Hit {
	hit := x.getHitDetails(doc).hit
	hit.Score = math.Round(float64(score)*1000) / 1000
	return hit
}

func (x *index) describeDocument(doc int32) Hit {
	s := x.service
	if op := x.getOperation(doc); op != nil {
		name := x.getFullName(doc)
		hit := Hit{
			ID: name, Kind: kindOperation, Name: name, Summary: getSummary(op), Tags: op.Tags,
			Signature: signature.DataResult.FormatSignature(op),
			Example:   signature.FormatExample(signature.FormatCallPath(rootGlobal, s.Name, op), op),
		}
		if op.HasRoute() {
			hit.Route = op.Method + " " + op.Path
		}
		return hit
	}
	offset := int(doc) - len(s.Operations)
	if offset < len(s.Skills) {
		skill := &s.Skills[offset]
		id := s.Name + "/" + skill.ID
		return Hit{
			ID: id, Kind: kindPlaybook, Name: skill.ID, Summary: cmp.Or(skill.Description, skill.Title),
			Tags:      skill.Tags,
			Signature: skillSignature,
			Example:   "await " + rootGlobal + ".skill.read({id: " + string(jsontree.AppendString(nil, id)) + "})",
		}
	}
	entry := &s.Entries[offset-len(s.Skills)]
	if script := entry.Script; script != nil {
		return Hit{
			ID: script.Name, Kind: entry.Kind, Name: script.Name, Summary: script.Description,
			Signature: script.Signature, Example: script.Example,
		}
	}
	return Hit{
		ID: s.Name + "/" + entry.Kind + "/" + entry.Name, Kind: entry.Kind, Name: entry.Name, Family: entry.Family,
		Summary: entry.Summary, Tags: entry.Tags, Example: entry.Example, EntryOperation: entry.Operation,
	}
}

// getFullName returns an operation's name prefixed with its service's identifier.
func (x *index) getFullName(doc int32) string {
	return catalog.ToIdentifier(x.service.Name) + "." + x.getOperation(doc).Name
}

// matchesNameExactly reports whether name equals one of doc's names, including case.
func (x *index) matchesNameExactly(doc int32, name string) bool {
	if op := x.getOperation(doc); op != nil {
		return name == op.Name || name == op.ID
	}
	return doc != x.getServiceDoc() && x.getHitDetails(doc).hit.Name == name
}
