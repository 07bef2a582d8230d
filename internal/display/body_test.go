package display

import (
	"strings"
	"testing"
)

func TestDescribeBody(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for body, expected := range map[string]string{
		`{"b":9007199254740993,"a":1.50}`: "{\n  \"b\": 9007199254740993,\n  \"a\": 1.50\n}",
		`{"a":1,"a":2}`:                   `{"a":1,"a":2}`,
		"a=x+y&b=\x1b":                    `a=x+y&b=\x1b`,
		deep:                              deep,
	} {
		if actual := DescribeBody([]byte(body)); actual != expected {
			t.Errorf("%.40q: actual %.80q", body, actual)
		}
	}
	for body, expected := range map[string]string{
		"\x89PNG": "4 bytes", strings.Repeat("a", maxTextBytes+1): "Only the first",
	} {
		if actual := DescribeBody([]byte(body)); !strings.HasPrefix(actual, expected) {
			t.Errorf("%.40q: actual %.80q", body, actual)
		}
	}
}
