package paging_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"harbor/internal/catalog"
	"harbor/internal/catalog/paging"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream/openapi/spec"
)

// label is a row of testdata/labels.tsv, which is model-labelled. In items, "" is the root, "*" is a member that
// the spec does not declare, and "-" means that the response has no single list.
type label struct{ scheme, parameter, items, next, hasMore string }

const (
	simulatedPageSize = 3
	firstItemID       = 100
	maxSimulatedCalls = 20
)

// TestSampledOperations reads a long and a short list from a simulation of each labelled operation.
func TestSampledOperations(t *testing.T) {
	directory, specs := testenv.GetSpecsDirectory(t), map[string]*spec.Spec{}
	rows := strings.Split(strings.TrimRight(testenv.ReadFile(t, "testdata/labels.tsv"), "\n"), "\n")[1:]
	correctCount, markedCount := 0, 0
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		file, id, l := cells[0], cells[1], label{cells[2], cells[3], cells[4], cells[5], cells[6]}
		if specs[file] == nil {
			specs[file] = testenv.MustValue(spec.LoadSpec(t.Context(), spec.Origin{Dir: directory, File: file}))
		}
		operations := specs[file].Operations
		operation := operations[slices.IndexFunc(operations, func(o *catalog.Operation) bool { return o.ID == id })]
		if paging.IsPaged(operation, schema.BuildArguments(operation)) {
			markedCount++
		}
		isCorrect := true
		for _, length := range []int{8, 2} {
			actual, err := l.readSimulatedList(operation, length)
			if err != nil {
				isCorrect = false
				t.Logf("%s %s, %d items: %v", file, id, length, err)
			} else if expected := listItemIDs(length); !slices.Equal(expected, actual) {
				isCorrect = false
				t.Errorf("%s %s: expected the items %v or an error, actual %v", file, id, expected, actual)
			}
		}
		if isCorrect {
			correctCount++
		}
	}
	t.Logf("of %d operations, %d were read completely and %d are marked as paged", len(rows), correctCount, markedCount)
	if correctCount*10 < len(rows)*9 {
		t.Errorf("expected at least 90%% of %d operations, actual %d", len(rows), correctCount)
	}
}

func listItemIDs(length int) (ids []string) {
	for i := range length {
		ids = append(ids, strconv.Itoa(firstItemID+i))
	}
	return ids
}

func (l label) readSimulatedList(operation *catalog.Operation, length int) (ids []string, err error) {
	exchange := paging.Exchange{
		Name: operation.Name, Path: "/list", Scheme: paging.InferScheme(operation, schema.BuildArguments(operation)),
	}
	page := paging.Page{NextArgs: jsontree.MustParse("{}")}
	for callCount := 0; page.NextArgs.IsPresent(); callCount++ {
		if callCount == maxSimulatedCalls {
			return nil, fmt.Errorf("no last page in %d calls", callCount)
		}
		exchange.Args = page.NextArgs
		exchange.Header, exchange.Data = l.simulateResponse(operation, exchange.Args, length)
		if page, err = paging.ReadPage(exchange, page.State); err != nil {
			return nil, err
		}
		for item := range page.Items.IterateItems() {
			ids = append(ids, item.GetMember("name").GetText())
		}
	}
	return ids, nil
}

// simulateResponse reads only the labelled parameter, and fills the rest of the response from the spec.
func (l label) simulateResponse(
	operation *catalog.Operation, args jsontree.Value, length int,
) (http.Header, jsontree.Value) {
	position := args.GetMember(l.parameter).GetText()
	start, _ := strconv.Atoi(strings.TrimPrefix(position, "token"))
	isNumbered := l.parameter == "page" && l.scheme != "cursor"
	if isNumbered {
		start = max(start-1, 0) * simulatedPageSize
	} else if l.scheme == "lastId" && position != "" {
		start -= firstItemID - 1
	}
	start = min(start, length)
	end := min(start+simulatedPageSize, length)
	var items []string
	for _, id := range listItemIDs(length)[start:end] {
		item := jsontree.MustParse(`{"name":"` + id + `"}`)
		if l.scheme == "lastId" {
			item = paging.SetMember(item, strings.Split(l.next, "."), `"`+id+`"`)
		}
		items = append(items, item.GetRaw())
	}
	header, data := http.Header{}, buildPlaceholder(operation.Result, length, 0)
	setPath := func(path, encoded string) { data = paging.SetMember(data, strings.Split(path, "."), encoded) }
	switch array := "[" + strings.Join(items, ",") + "]"; l.items {
	case "":
		data = jsontree.MustParse(array)
	case "*":
		setPath("rows", array)
	case "-":
		setPath("limit", strconv.Itoa(simulatedPageSize))
	default:
		setPath(l.items, array)
	}
	if l.hasMore != "" {
		setPath(l.hasMore, strconv.FormatBool(end < length))
	}
	token := "token" + strconv.Itoa(end)
	if isNumbered {
		token = strconv.Itoa(end/simulatedPageSize + 1)
	}
	switch nextURL := "https://api.example.test/list?" + l.parameter + "=" + token; {
	case end == length:
		return header, data
	case l.scheme == "link":
		header.Set("Link", "<"+nextURL+`>; rel="next"`)
	case l.scheme == "url":
		setPath(l.next, `"`+nextURL+`"`)
	case l.scheme == "cursor":
		setPath(l.next, `"`+token+`"`)
	}
	return header, data
}

var omittedPlaceholderPattern = regexp.MustCompile(`next|prev|cursor|continue|after|before|last|^error|^messages$`)

// buildPlaceholder returns an object with the arrays, strings, objects and totals that node declares.
func buildPlaceholder(node jsontree.Value, length, depth int) jsontree.Value {
	var budget schema.Budget
	var members jsontree.ObjectBuilder
	for _, property := range budget.FlattenSchema(node).Properties {
		switch types := budget.FlattenSchema(property.Schema).Types; {
		case omittedPlaceholderPattern.MatchString(property.Name):
			continue
		case property.Name == "total" || property.Name == "total_count":
			members.AddMember(property.Name, strconv.Itoa(length))
		case types.HasType(schema.Array):
			members.AddMember(property.Name, `[{"name":"unrelated"}]`)
		case types.HasType(schema.String):
			members.AddMember(property.Name, `"text"`)
		case types.HasType(schema.Object) && depth < 2:
			members.AddMember(property.Name, buildPlaceholder(property.Schema, length, depth+1).GetRaw())
		}
	}
	return jsontree.MustParse(members.String())
}
