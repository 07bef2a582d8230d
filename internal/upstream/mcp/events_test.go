package mcp

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRetryFieldSetsReconnectDelay(t *testing.T) {
	for stream, expected := range map[string]time.Duration{
		"data: {}\n\n":                   time.Second,
		"retry: 5\n\nretry:2500\r\n\r\n": 2500 * time.Millisecond,
		"retry: soon\n\n":                time.Second,
		"data: " + strings.Repeat("x", 4090) + "retry: 5\n\n": time.Second,
	} {
		var copied strings.Builder
		actual := copyEvents(&copied, strings.NewReader(stream), time.Second)
		if actual != expected || copied.String() != stream {
			t.Errorf("%.40q: actual %s, expected %s", stream, actual, expected)
		}
	}
}

// FuzzMessages checks that any text comes back out of a stream of events.
func FuzzMessages(f *testing.F) {
	f.Add(`{"a":1}`, true)
	f.Add("{\n\ndata: \n}", false)
	f.Fuzz(func(t *testing.T, text string, crlf bool) {
		text, end := strings.ReplaceAll(text, "\r", "")+"\n", "\n"
		if crlf {
			end = "\r\n"
		}
		event := ": comment" + end + "id: 1" + end
		for line := range strings.Lines(text) {
			event += "data:" + strings.TrimSuffix(line, "\n") + end
		}
		stream := []byte(event + end + event + end)
		before := string(stream)
		var actual []string
		for data := range iterateMessages(stream, true) {
			actual = append(actual, strings.ReplaceAll(string(data), "\r", ""))
		}
		if !slices.Equal(actual, []string{text, text}) || string(stream) != before {
			t.Errorf("actual %q from %q", actual, before)
		}
	})
}
