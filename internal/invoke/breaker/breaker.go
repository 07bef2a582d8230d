// Package breaker stops calls to an operation that keeps failing.
package breaker

import "harbor/internal/config"

// Outcome is what a call says about the upstream's health.
type Outcome int

const (
	// Neutral says nothing: the call was cancelled, or failed inside the gateway.
	Neutral Outcome = iota
	// Success is any response below 500.
	Success
	// Failure is a 5xx, a timeout or a broken connection.
	Failure
)

// Breaker guards one service. It is safe for concurrent use.
type Breaker interface {
	// AllowCall admits a call, whose outcome must be given to done exactly once, or
	// rejects it with an unsent apierror.CircuitOpen.
	AllowCall(operation string) (done func(Outcome), err error)
	// ListOpenCircuits lists, in order, the operations that are being rejected.
	ListOpenCircuits() []string
}

var strategies = map[string]func(config.Strategy) (Breaker, error){
	"noop":        newNoop,
	"count-based": newCountBased,
}

// NewBreaker builds the breaker that a "circuitBreaker" block describes.
func NewBreaker(strategy config.Strategy) (Breaker, error) {
	construct, err := config.SelectStrategy(strategy, strategies)
	if err != nil {
		return nil, err
	}
	return construct(strategy)
}

type noop struct{}

func newNoop(strategy config.Strategy) (Breaker, error) { //nolint:unparam // the table sets the signature
	// The keys of count-based may stay in the file while it is switched off.
	return noop{}, strategy.DecodeSettings(&countSettings{})
}

func (noop) AllowCall(string) (func(Outcome), error) { return func(Outcome) {}, nil }

func (noop) ListOpenCircuits() []string { return nil }
