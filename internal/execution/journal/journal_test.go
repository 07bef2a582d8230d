package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

func TestLaterFormatIsRejected(t *testing.T) {
	if _, err := DecodeJournal([]byte(`{"version":2}` + "\n")); apierror.GetKind(
		err) != apierror.CheckpointUnreadable || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("actual %v", err)
	}
}

func FuzzReadJournal(f *testing.F) {
	paths, _ := filepath.Glob("../testdata/format-1/*/journal.jsonl")
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(stored)
		f.Add(stored[:len(stored)-1])
	}
	for _, line := range []string{
		``, `null`, `{"clock":1,"times":-1}`, `{"clock":1,"times":2,"delivered":1}`, `{"sending":1}`,
		`{"sending":1,"step":{"i":1,"write":true,"ids":{"id":"\ud800"}}}`,
		`{"finished":{"id":1,"bytes":"!"},"step":{}}`,
	} {
		f.Add([]byte(`{"version":1}` + "\n" + line + "\n"))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		j, err := DecodeJournal(stored)
		if err != nil {
			if apierror.GetKind(err) != apierror.CheckpointUnreadable {
				t.Fatalf("actual %v", err)
			}
			return
		}

		// What is appended to a journal reads back after all that it held.
		message := sandbox.Message{ID: 1, Topic: "call"}
		j.RecordMessage(message, jsontree.MustParse("[\n1]"))
		unsaved, err := j.GetUnsavedBytes()
		if err != nil {
			t.Fatal(err)
		}
		extended, err := DecodeJournal(slices.Concat(stored, unsaved))
		if err != nil || len(extended.observations) != len(j.observations)+1 {
			t.Fatalf("the extended journal does not read back: %v", err)
		}
		extended.observations = extended.observations[len(j.observations):]
		if response, err := extended.ReplayMessage(message); err != nil || response.GetRaw() != "[1]" {
			t.Fatalf("expected the response [1], actual %s, %v", response.GetRaw(), err)
		}
		// Progress encodes every recorded call, and must not panic.
		for _, call := range j.ListRemainingCalls() {
			jsontree.MustEncode(call.State)
		}
	})
}
