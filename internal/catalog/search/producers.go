package search

import (
	"slices"
	"strings"

	"harbor/internal/catalog"
)

// idProducer is an operation whose result has the ids of a resource type.
type idProducer struct {
	doc int32
	// confidence is between 0 and 1.
	confidence float32
}

// Confidence that an operation returns a resource's id, by its relation to the resource type.
const (
	confidenceCollection = 1.0  // lists the id's parent path
	confidenceList       = 0.9  // lists the resource type that it is named after
	confidenceLookup     = 0.85 // searches for the resource type
	confidenceSubset     = 0.7  // reads a subset of the collection, such as /films/popular
	confidenceArrayField = 0.55 // returns an array named after the resource type
	confidenceCreate     = 0.45 // creates the resource
	confidenceIDField    = 0.4  // returns a field named like the id
	// extraIDPenalty scales the confidence for each id that the producer requires and the hit does not.
	extraIDPenalty = 0.6
)

// idSuffixes are the last words of id names. Only the first certainIDSuffixCount are unambiguous.
var idSuffixes = []string{"id", "uuid", "guid", "sid", "number", "name", "key", "slug"}

const certainIDSuffixCount = 4

// parseIDName returns the resource type that a name like "order_id" identifies, and whether it is certainly an id.
func parseIDName(name string) (resourceType string, isCertain bool) {
	words := listNormalizedWords(name)
	if len(words) == 0 {
		return "", false
	}
	position := slices.Index(idSuffixes, foldPlural(words[len(words)-1]))
	if position >= 0 {
		words = words[:len(words)-1]
	}
	return buildResourceKey(words), position >= 0 && position < certainIDSuffixCount
}

// buildResourceKey returns the key of a resource type, ignoring plurals.
func buildResourceKey(words []string) string {
	var key strings.Builder
	for _, word := range words {
		key.WriteString(foldPlural(word))
	}
	return key.String()
}

// listNouns returns the words of a name that are not verbs, up to a qualifier such as "byEmail".
func listNouns(name string) []string {
	var kept []string
	for _, word := range listNormalizedWords(name) {
		m := getLexeme(word)
		if m.isStopWord && len(kept) > 0 {
			break
		}
		// A plural is a noun, even if it is "lists" or "posts".
		if !m.isStopWord && (isPlural(word) || !m.isGenericVerb && m.action != actionLookup) {
			kept = append(kept, word)
		}
	}
	return kept
}

// listResourceTypes returns the resource types in an operation's path or a tool's name, the last first.
func listResourceTypes(op *catalog.Operation) []string {
	segments := listLiteralSegments(op.Path)
	if op.Path == "" {
		segments = []string{op.Name}
	}
	var resourceTypes []string
	for _, segment := range slices.Backward(segments) {
		if resourceType := getSegmentResourceType(segment); resourceType != "" {
			resourceTypes = append(resourceTypes, resourceType)
		}
	}
	return resourceTypes
}

func getSegmentResourceType(segment string) string {
	return buildResourceKey(listNouns(strings.TrimSuffix(segment, ".json")))
}

// addProducer records the resource types whose ids the current operation returns.
func (b *builder) addProducer(op *catalog.Operation, result *schemaSummary) {
	add := func(resourceType string, confidence float32) {
		b.producers[resourceType] = append(b.producers[resourceType], idProducer{b.getCurrentDoc(), confidence})
	}
	actual := b.docs[b.getCurrentDoc()].action
	isRead := actual&writeActions == 0
	if isRead {
		for _, resourceType := range result.arrayResources {
			add(resourceType, confidenceArrayField)
		}
		for _, resourceType := range result.idResources {
			add(resourceType, confidenceIDField)
		}
	}
	resourceTypes := listResourceTypes(op)
	if len(resourceTypes) == 0 || strings.Contains(op.Path[strings.LastIndexByte(op.Path, '/')+1:], "{") {
		return
	}
	// /genres/films lists genres if its result says so.
	isInResult := func(resourceType string) bool { return slices.Contains(result.arrayResources, resourceType) }
	if position := slices.IndexFunc(resourceTypes, isInResult); position > 0 {
		resourceTypes = resourceTypes[position:]
	}
	switch {
	case actual == actionCreate:
		add(resourceTypes[0], confidenceCreate)
	case isRead && actual&actionLookup != 0:
		add(resourceTypes[0], confidenceLookup)
	case isRead && (actual&actionList != 0 || result.isArray || len(result.arrayResources) > 0):
		add(resourceTypes[0], confidenceList)
		if len(resourceTypes) > 1 && !strings.Contains(op.Path, "{") {
			add(resourceTypes[1], confidenceSubset)
		}
	}
}
