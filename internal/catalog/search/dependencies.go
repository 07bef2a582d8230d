package search

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
)

const (
	// maxDependencies limits the ids of one operation for which producers are searched.
	maxDependencies = 32
	// maxProducers limits the producers that are kept for one id.
	maxProducers = 12
)

// idDependency is an id that an operation requires.
type idDependency struct {
	name string
	// resourceTypes are the types that it may identify.
	resourceTypes []string
	// collection is the path before it, if it is in the path.
	collection string
}

// listIDDependencies returns the required arguments of op that may be ids.
func listIDDependencies(op *catalog.Operation) []idDependency {
	var dependencies []idDependency
	var budget schema.Budget
	for _, arg := range schema.BuildArguments(op).List {
		if !arg.Required || arg.Name == schema.RequestBody || len(dependencies) == maxDependencies {
			continue
		}
		s := budget.FlattenSchema(arg.Schema)
		if len(s.Enum) > 0 || s.Types.HasType(schema.Object|schema.Boolean) {
			continue
		}
		n := idDependency{name: arg.Name}
		if arg.Param != nil {
			n.name = arg.Param.Name
		}
		resourceType, isCertain := parseIDName(n.name)
		n.resourceTypes = []string{resourceType}
		if before, _, inPath := strings.Cut(op.Path, "{"+n.name+"}"); inPath {
			n.collection = strings.TrimSuffix(before, "/")
			if segments := listLiteralSegments(before); len(segments) > 0 {
				n.resourceTypes = append(n.resourceTypes, getSegmentResourceType(segments[len(segments)-1]))
			}
		} else if arg.Param != nil && arg.Param.In != catalog.InQuery {
			continue
		} else if resourceTypes := listResourceTypes(op); resourceType == "" && isCertain && len(resourceTypes) > 0 {
			// A bare "id" is that of the operation's own resource type.
			n.resourceTypes = resourceTypes[:1]
		}
		dependencies = append(dependencies, n)
	}
	return dependencies
}

// findProducers returns, for each id that doc requires, the operations that return it, the best first.
func (x *index) findProducers(doc int32) [][]idProducer {
	op := x.getOperation(doc)
	var all [][]idProducer
	for _, n := range listIDDependencies(op) {
		var found []idProducer
		for _, resourceType := range n.resourceTypes {
			for _, s := range x.producers[resourceType] {
				s.confidence = n.adjustConfidence(op, x.getOperation(s.doc), s.confidence)
				if resourceType != "" && s.doc != doc && s.confidence >= confidenceIDField*extraIDPenalty {
					found = append(found, s)
				}
			}
		}
		// A write is a producer only if no read is.
		isWrite := func(s idProducer) bool { return x.docs[s.doc].action&writeActions != 0 }
		if slices.ContainsFunc(found, func(s idProducer) bool { return !isWrite(s) }) {
			found = slices.DeleteFunc(found, isWrite)
		}
		slices.SortStableFunc(found, func(a, b idProducer) int {
			return cmp.Or(cmp.Compare(b.confidence, a.confidence),
				cmp.Compare(len(x.getOperation(a.doc).Path), len(x.getOperation(b.doc).Path)))
		})
		if len(found) > 0 {
			all = append(all, slices.Clone(found[:min(len(found), maxProducers)]))
		}
	}
	return all
}

// adjustConfidence returns the confidence that producer returns id n for op. It is 0 if producer requires that id too.
func (n idDependency) adjustConfidence(op, producer *catalog.Operation, confidence float32) float32 {
	producerPath := strings.TrimSuffix(strings.TrimSuffix(producer.Path, ".json"), "/")
	if confidence >= confidenceLookup && n.collection != "" && producerPath == n.collection {
		return confidenceCollection
	}
	if producer.Deprecated {
		confidence *= deprecatedFactor
	}
	knownPath := cmp.Or(n.collection, op.Path)
	for i := range producer.Params {
		switch param := &producer.Params[i]; {
		case param.Name == n.name:
			return 0
		case param.In == catalog.InPath && !strings.Contains(knownPath, "{"+param.Name+"}"):
			confidence *= extraIDPenalty
		}
	}
	return confidence
}
