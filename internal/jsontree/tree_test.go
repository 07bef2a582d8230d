package jsontree

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func convertToGoValue(v Value) any {
	switch v.GetKind() {
	case Object:
		members := map[string]any{}
		for key := range v.IterateMembers() {
			members[key] = convertToGoValue(v.GetMember(key))
		}
		return members
	case Array:
		items := make([]any, 0, v.CountElements())
		for item := range v.IterateItems() {
			items = append(items, convertToGoValue(item))
		}
		return items
	case String:
		return v.GetText()
	case Number:
		return json.Number(v.GetText())
	case Bool:
		return v.IsTrue()
	default:
		return nil
	}
}

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	var wide []string
	for i := range 2 * indexThreshold {
		wide = append(wide, fmt.Sprintf(`"k%d":%d`, i%70, i))
	}
	for _, seed := range []string{
		` {"a" : [1, -2.5e3 ,true,null], "a\"\\":"\\", "":{}, "a":9007199254740993} `, "7", `"\u00e9"`, "[1,]", "",
		"{} {}",
		"{" + strings.Join(wide, ",") + "}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > MaxDepth || !utf8.ValidString(text) {
			return
		}
		v, err := ParseJSON([]byte(text))
		if json.Valid([]byte(text)) != (err == nil) {
			t.Fatalf("ParseJSON disagrees with json.Valid: %v", err)
		}
		var expected any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err == nil && (decoder.Decode(&expected) != nil || !reflect.DeepEqual(convertToGoValue(v), expected)) {
			t.Errorf("actual %#v, expected %#v", convertToGoValue(v), expected)
		}
	})
}

func TestSyntaxErrorsReportTheirPosition(t *testing.T) {
	for text, expected := range map[string]string{
		"{\n \"a\": tru\n}": "line 2, column",
		"{}\n{}":            "more text follows",
		" ":                 "no JSON value",
		strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1): "more than 1000 levels",
	} {
		if _, err := ParseJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.20q: actual %v, expected %q", text, err, expected)
		}
	}
	if _, err := ParseJSON([]byte(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))); err != nil {
		t.Error(err)
	}
}

func TestResolveRefFollowsLocalReferences(t *testing.T) {
	doc := MustParse(`{"a/b":{"~ c":[0,{"$ref":"#/n"}]},"n":5,"refs":{
		"chain":{"$ref":"#/a~1b/~0%20c/1"},"loop":{"$ref":"#/refs/loop"},"gone":{"$ref":"#/a~1b/~0 c/2"},
			"far":{"$ref":"x.json#/n"},"key":{"$ref":1}}}`)
	for name, expected := range map[string]string{
		"chain": "5", "loop": "", "gone": "", "far": "", "key": `{"$ref":1}`,
	} {
		if actual := doc.GetMember("refs", name).ResolveRef().GetRaw(); actual != expected {
			t.Errorf("%s: actual %q, expected %q", name, actual, expected)
		}
	}
}

func TestGetByPointerFindsEveryItemOfALongArray(t *testing.T) {
	const length = 100
	v := MustParse("[" + strings.Repeat("[0,{}],", length-1) + "[]]")
	i := 0
	for item := range v.IterateItems() {
		if v.GetByPointer(fmt.Sprint("/", i)) != item {
			t.Errorf("/%d is another item", i)
		}
		i++
	}
	if v.GetByPointer("/100").IsPresent() || v.GetByPointer("/-1").IsPresent() {
		t.Error("an item was found outside the array")
	}
}
