package config

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
)

// decodeInto checks n against into's type, and then merges it into what is there.
// Its errors quote no value, since any string may be a secret.
func (n node) decodeInto(into any) error {
	if !n.IsPresent() {
		return nil
	}
	if err := n.checkTypeOf(into); err != nil {
		return err
	}
	err := json.Unmarshal([]byte(n.GetRaw()), into)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		n.pointer += semantic.JSONPointer
		return n.newError("this is not a valid value")
	}
	if err != nil {
		return n.newError("%w", err)
	}
	return nil
}

func (n node) checkTypeOf(model any) error { return n.checkType(reflect.TypeOf(model), "") }

// checkType returns the first mismatch between n and a Go type and its tags.
func (n node) checkType(t reflect.Type, tag reflect.StructTag) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[Strategy]() {
		return n.requireKind(jsontree.Object, "an object")
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[json.UnmarshalerFrom]()) {
		return nil
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return n.checkObject(t)
	case reflect.Slice:
		if err := n.requireKind(jsontree.Array, "an array"); err != nil {
			return err
		}
		for _, item := range n.listItems() {
			if err := item.checkType(t.Elem(), tag); err != nil {
				return err
			}
		}
	case reflect.String:
		if err := n.requireKind(jsontree.String, "a string"); err != nil {
			return err
		}
		if enum := tag.Get("enum"); enum != "" {
			return n.wrapError(checkEnum(n.GetText(), strings.Split(enum, ",")))
		}
	case reflect.Bool:
		return n.requireKind(jsontree.Bool, "true or false")
	case reflect.Float64:
		return n.requireKind(jsontree.Number, "a number")
	case reflect.Int, reflect.Int64, reflect.Uint32:
		if err := n.requireKind(jsontree.Number, "a whole number"); err != nil {
			return err
		}
		_, err := parseIntInRange(n.GetRaw(), tag.Get("range"))
		return n.wrapError(err)
	}
	return nil
}

func (n node) checkObject(t reflect.Type) error {
	if err := n.requireKind(jsontree.Object, "an object"); err != nil {
		return err
	}
	seen := map[string]bool{}
	for key, value := range n.IterateMembers() {
		member := n.newChild(key, value)
		if seen[key] {
			return member.newError("this key is given twice")
		}
		seen[key] = true
		var field reflect.StructField
		var known bool
		if t.Kind() == reflect.Map {
			field.Type = t.Elem()
		} else if field, known = getJSONFields(t)[key]; !known {
			return member.newError("unknown key. %s", formatKeyHint(key, slices.Sorted(maps.Keys(getJSONFields(t)))))
		}
		if err := member.checkType(field.Type, field.Tag); err != nil {
			return err
		}
	}
	return nil
}

func (n node) requireKind(kind jsontree.Kind, name string) error {
	if n.GetKind() != kind {
		return n.newError("must be %s, but is a JSON %s", name, n.GetKind())
	}
	return nil
}

func (n node) wrapError(err error) error {
	if err != nil {
		return n.newError("%w", err)
	}
	return nil
}

var fieldCache sync.Map

// getJSONFields maps a struct's JSON keys, embedded ones too, to their fields.
func getJSONFields(t reflect.Type) map[string]reflect.StructField {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func formatKeyHint(name string, known []string) string {
	if suggestion := apierror.FormatSuggestion(name, slices.Values(known)); suggestion != "" {
		return suggestion
	}
	if len(known) == 0 {
		return "Remove it."
	}
	return "Known keys: " + strings.Join(known, ", ") + "."
}

func checkEnum(value string, allowed []string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	suggestion := apierror.FormatSuggestion(value, slices.Values(allowed))
	message := "must be one of " + strings.Join(allowed, ", ") + ". " + suggestion
	return errors.New(strings.TrimSuffix(message, ". "))
}

// parseRangeTag reads a "range" tag: "min,max", either of which may be left out. The
// ceiling keeps a count of milliseconds from overflowing a Duration.
func parseRangeTag(tag string) (low, high int) {
	low, high = math.MinInt32, math.MaxInt32
	from, to, _ := strings.Cut(tag, ",")
	if n, err := strconv.Atoi(from); err == nil {
		low = n
	}
	if n, err := strconv.Atoi(to); err == nil {
		high = n
	}
	return low, high
}

func parseIntInRange(digits, tag string) (int, error) {
	low, high := parseRangeTag(tag)
	n, err := strconv.Atoi(digits)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("must be a whole number from %d to %d", low, high)
	}
	return n, nil
}
