// Package apierror defines the errors that reach scripts and clients.
package apierror

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Error says what happened and what to do next. It is immutable: each With method returns a copy.
// Its message and hint reach clients and logs, so they never contain a secret.
type Error struct {
	kind      Kind
	message   string
	hint      string
	retryable bool
	unsent    bool
	rules     []Rule
	cause     error
}

// Rule is a policy rule that decided a call.
type Rule struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// FormatRules lists rules with their reasons.
func FormatRules(rules []Rule) string {
	reasons := make([]string, len(rules))
	for i, rule := range rules {
		reasons[i] = strings.TrimSuffix(rule.Rule+": "+rule.Reason, ": ")
	}
	return strings.Join(reasons, "; ")
}

// New formats a message as fmt.Errorf does, including %w.
func New(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{kind: kind, message: err.Error(), cause: errors.Unwrap(err)}
}

// FromError returns the Error in err's chain, or else wraps err in one of the fallback kind.
func FromError(err error, fallback Kind) *Error {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed
	}
	return New(fallback, "%w", err)
}

// GetKind returns the kind of the Error in err's chain, or zero if there is none.
func GetKind(err error) Kind {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed.kind
	}
	return 0
}

// GetKind returns the cause of e.
func (e *Error) GetKind() Kind { return e.kind }

// GetMessage returns what happened, without the hint.
func (e *Error) GetMessage() string { return e.message }

// GetHint returns the next step, or "".
func (e *Error) GetHint() string { return e.hint }

// GetRules returns the policy rules that blocked the call.
func (e *Error) GetRules() []Rule { return slices.Clone(e.rules) }

// IsRetryable reports whether the same request may succeed later, and is safe to repeat.
func (e *Error) IsRetryable() bool { return e.retryable }

// IsUnsent reports whether the request provably never left the gateway.
func (e *Error) IsUnsent() bool { return e.unsent }

// WithKind returns a copy of e with another kind.
func (e Error) WithKind(kind Kind) *Error {
	e.kind = kind
	return &e
}

// WithMessage returns a copy of e with another message.
func (e Error) WithMessage(format string, args ...any) *Error {
	e.message = fmt.Sprintf(format, args...)
	return &e
}

// WithHint returns a copy of e with another hint.
func (e Error) WithHint(format string, args ...any) *Error {
	e.hint = fmt.Sprintf(format, args...)
	return &e
}

// WithRules returns a copy of e that cites rules.
func (e Error) WithRules(rules []Rule) *Error {
	e.rules = slices.Clone(rules)
	return &e
}

// WithRetryable returns a copy of e for which IsRetryable gives retryable.
func (e Error) WithRetryable(retryable bool) *Error {
	e.retryable = retryable
	return &e
}

// WithUnsent returns a copy of e for which IsUnsent gives unsent.
func (e Error) WithUnsent(unsent bool) *Error {
	e.unsent = unsent
	return &e
}

func (e *Error) Error() string {
	if e.hint == "" {
		return e.message
	}
	return e.message + ". " + e.hint
}

func (e *Error) Unwrap() error { return e.cause }
