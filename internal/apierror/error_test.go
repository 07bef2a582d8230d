package apierror

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"
)

func TestCodesAndCausesSurviveWrapping(t *testing.T) {
	err := fmt.Errorf("outer: %w", New(UpstreamFailure, "reading: %w", io.EOF).WithHint("Try %s.", "again"))
	if actual := FromError(err, ScriptRuntime); actual.GetKind() != UpstreamFailure ||
		actual.Error() != "reading: EOF. Try again." || !errors.Is(err, io.EOF) {
		t.Errorf("actual %#v", actual)
	}
	if GetKind(io.EOF) != 0 || FromError(io.EOF, ScriptRuntime).GetKind() != ScriptRuntime {
		t.Error("a plain error has no code until it is given one")
	}
}

func TestNearest(t *testing.T) {
	known := []string{"repos.listForOrg", "repos.get", "issues.create", "pulls.merge"}
	for name, expected := range map[string][]string{
		"repos.list_for_org": {"repos.listForOrg"},
		"isues.create":       {"issues.create"},
		"merge":              {"pulls.merge"},
		"zebra":              nil,
	} {
		if actual := FindNearestNames(name, slices.Values(known)); !slices.Equal(actual, expected) {
			t.Errorf("%s: actual %v, expected %v", name, actual, expected)
		}
	}
}

func TestWithMethodsLeaveTheOriginalUnchanged(t *testing.T) {
	original := New(UpstreamFailure, "failed")
	derived := original.WithKind(OutcomeUnknown).WithMessage("lost").WithHint("Check").WithRetryable(true).
		WithUnsent(true).WithRules([]Rule{{Rule: "a"}})
	derived.GetRules()[0].Rule = "b"
	if derived.Error() != "lost. Check" || derived.GetRules()[0].Rule != "a" || !derived.IsUnsent() {
		t.Errorf("the derived error is %#v", derived)
	}
	if !reflect.DeepEqual(original, New(UpstreamFailure, "failed")) {
		t.Errorf("the original became %#v", original)
	}
}
