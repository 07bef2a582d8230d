package breaker

import (
	"errors"
	"slices"
	"sync"

	"github.com/sony/gobreaker/v2"

	"harbor/internal/apierror"
	"harbor/internal/config"
)

// maxCircuits bounds a service, whose undocumented calls can have any number of names.
const maxCircuits = 4096

var (
	errFailure = errors.New("failure")
	errNeutral = errors.New("neutral")
	// outcomeErrors are the outcomes as gobreaker takes them.
	outcomeErrors = [...]error{Neutral: errNeutral, Success: nil, Failure: errFailure}
)

type countSettings struct {
	FailureThreshold int `json:"failureThreshold" range:"1,"`
	RecoveryTimeMS   int `json:"recoveryTimeMs" range:"1,"`
}

type circuit = gobreaker.TwoStepCircuitBreaker[struct{}]

// countBased opens a circuit after so many failures in a row, and after the
// recovery time lets one call through to decide whether to close it.
type countBased struct {
	countSettings

	mu       sync.Mutex
	circuits map[string]*circuit
}

func newCountBased(strategy config.Strategy) (Breaker, error) {
	b := &countBased{FailureThreshold: 5, RecoveryTimeMS: 30_000, circuits: map[string]*circuit{}}
	return b, strategy.DecodeSettings(&b.countSettings)
}

func (b *countBased) AllowCall(operation string) (func(Outcome), error) {
	done, err := b.getCircuit(operation).Allow()
	if err != nil {
		rejection := apierror.New(apierror.CircuitOpen, "%s failed %d times in a row, so calls to it are paused",
			operation, b.FailureThreshold).
			WithHint("Try again within %s; other operations still work", config.FromMilliseconds(b.RecoveryTimeMS)).
			WithRetryable(true)
		return nil, rejection.WithUnsent(true)
	}
	return func(outcome Outcome) { done(outcomeErrors[outcome]) }, nil
}

func (b *countBased) ListOpenCircuits() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var open []string
	for operation, c := range b.circuits {
		if c.State() == gobreaker.StateOpen {
			open = append(open, operation)
		}
	}
	slices.Sort(open)
	return open
}

func (b *countBased) getCircuit(operation string) *circuit {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.circuits[operation]; c != nil {
		return c
	}
	if len(b.circuits) >= maxCircuits {
		b.evictCircuits()
	}
	c := gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: config.FromMilliseconds(b.RecoveryTimeMS),
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return int(
				counts.ConsecutiveFailures) >= b.FailureThreshold
		},
		IsExcluded: func(err error) bool { return errors.Is(err, errNeutral) },
	})
	b.circuits[operation] = c
	return c
}

// evictCircuits deletes the healthy circuits, which loses nothing, and others only
// while more than half of maxCircuits remain.
func (b *countBased) evictCircuits() {
	for operation, c := range b.circuits {
		if c.State() == gobreaker.StateClosed && c.Counts().ConsecutiveFailures == 0 {
			delete(b.circuits, operation)
		}
	}
	for operation := range b.circuits {
		if len(b.circuits) <= maxCircuits/2 {
			return
		}
		delete(b.circuits, operation)
	}
}
