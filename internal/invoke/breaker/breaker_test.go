package breaker

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func buildBreaker(text string) (Breaker, error) {
	return NewBreaker(testenv.MustDecodeJSON[config.Strategy](text))
}

func recordOutcomes(t *testing.T, b Breaker, operation string, outcomes ...Outcome) {
	t.Helper()
	for _, outcome := range outcomes {
		done, err := b.AllowCall(operation)
		if err != nil {
			t.Fatal(err)
		}
		done(outcome)
	}
}

func TestOpensProbesAndCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := buildBreaker(`{"type":"count-based","failureThreshold":2}`)
		requireRejection := func() {
			t.Helper()
			_, err := b.AllowCall("a")
			if apierror.GetKind(err) != apierror.CircuitOpen || !apierror.FromError(err, 0).IsUnsent() ||
				!apierror.FromError(err, 0).IsRetryable() {
				t.Fatalf("actual %v", err)
			}
		}
		recordOutcomes(t, b, "a", Failure, Success, Failure, Neutral, Failure)
		requireRejection()
		recordOutcomes(t, b, "b", Success)
		if open := b.ListOpenCircuits(); !slices.Equal(open, []string{"a"}) {
			t.Fatal(open)
		}
		time.Sleep(31 * time.Second)
		recordOutcomes(t, b, "a", Neutral, Failure)
		requireRejection()
		time.Sleep(31 * time.Second)
		probe, _ := b.AllowCall("a")
		requireRejection()
		probe(Success)
		recordOutcomes(t, b, "a", Failure, Success)
	})
}

func TestEvictionKeepsOpenCircuits(t *testing.T) {
	b, _ := buildBreaker(`{"type":"count-based","failureThreshold":1}`)
	recordOutcomes(t, b, "broken", Failure)
	for i := range 3 * maxCircuits {
		recordOutcomes(t, b, strconv.Itoa(i), Success)
	}
	if n := len(b.(*countBased).circuits); n > maxCircuits || len(b.ListOpenCircuits()) != 1 {
		t.Fatalf("%d circuits, open: %v", n, b.ListOpenCircuits())
	}
}

func TestConfig(t *testing.T) {
	b, _ := buildBreaker(`{"type":"noop"}`)
	recordOutcomes(t, b, "a", slices.Repeat([]Outcome{Failure}, 20)...)
	for _, bad := range []string{`{"type":"count"}`, `{"type":"count-based","failureThreshold":0}`,
		`{"type":"noop","x":1}`} {
		if _, err := buildBreaker(bad); err == nil {
			t.Errorf("accepted %s", bad)
		}
	}
}
