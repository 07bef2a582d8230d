// Package grant records what approvers have decided about a run's calls.
// Its JSON names and digests are part of the store's format.
package grant

import (
	"encoding/hex"
	"net/http"
	"slices"

	"harbor/internal/apierror"
	"harbor/internal/digest"
)

// Call is a request that needs a decision, without its credential. An approval is bound to all of
// its fields but Rules and MessageDigest.
type Call struct {
	Service string `json:"service"`
	// Operation is the name within the service, and is empty for an undocumented call.
	Operation string          `json:"operation"`
	Method    string          `json:"method"`
	URL       string          `json:"url"`
	Header    http.Header     `json:"header,omitempty"`
	Body      []byte          `json:"body,omitempty"`
	Rules     []apierror.Rule `json:"rules"`
	// MaskedDigest is a keyed hash of the secret path segments that URL masks.
	MaskedDigest string `json:"masked,omitzero"`
	// MessageDigest identifies the call as the script wrote it. A denial is bound to it as well, so
	// that it survives a config change that alters the request, such as a new base URL.
	MessageDigest string `json:"message,omitzero"`
}

func (c Call) computeDigest() string {
	fields := []string{c.Service, c.Operation, c.Method, c.URL + c.MaskedDigest, string(c.Body)}
	return hex.EncodeToString(digest.HashFields(digest.AppendHeader(fields, c.Header)...))
}

// Decision is the state of a call or an approval. The zero value allows nothing.
type Decision string

// The decisions.
const (
	Undecided Decision = ""
	Approved  Decision = "approved"
	Denied    Decision = "denied"
)

// Choice is an approver's input.
type Choice string

// The choices. ApproveRest also covers the run's later calls to the same operations.
const (
	Approve     Choice = "approve"
	ApproveRest Choice = "approve-rest"
	Deny        Choice = "deny"
)

// GetDecision returns the decision that c makes, or Undecided if c is not a valid choice.
func (c Choice) GetDecision() Decision {
	switch c {
	case Approve, ApproveRest:
		return Approved
	case Deny:
		return Denied
	}
	return Undecided
}

// Set is all the decisions on one run. ConsumeDecision leaves earlier copies of a Set unchanged.
type Set struct {
	// ApprovedOnce has a call's digest for each time that it may still be sent.
	ApprovedOnce []string `json:"once,omitempty"`
	// ApprovedOperations has the service and operation pairs approved for the rest of the run.
	ApprovedOperations [][2]string `json:"operations,omitempty"`
	Denied             []string    `json:"denied,omitempty"`
	// DeniedRules has the rules that required approval for each digest in Denied. Format 1 lacks it.
	DeniedRules map[string][]apierror.Rule `json:"deniedRules,omitempty"`
}

// AddChoice records choice for call.
func (s *Set) AddChoice(call Call, choice Choice) {
	if choice == Deny {
		s.addDenial(call.computeDigest(), call.Rules)
		if call.MessageDigest != "" {
			s.addDenial(call.MessageDigest, call.Rules)
		}
		return
	}
	s.ApprovedOnce = append(s.ApprovedOnce, call.computeDigest())
	operation := [2]string{call.Service, call.Operation}
	if choice == ApproveRest && call.Operation != "" && !slices.Contains(s.ApprovedOperations, operation) {
		s.ApprovedOperations = append(s.ApprovedOperations, operation)
	}
}

func (s *Set) addDenial(key string, rules []apierror.Rule) {
	if s.DeniedRules == nil {
		s.DeniedRules = map[string][]apierror.Rule{}
	}
	s.Denied, s.DeniedRules[key] = append(s.Denied, key), rules
}

// GetDecision returns the decision on call. A denial holds for the rest of the run, and overrides any approval.
func (s *Set) GetDecision(call Call) Decision { return s.lookUpDecision(call, call.computeDigest()) }

func (s *Set) lookUpDecision(call Call, key string) Decision {
	switch {
	case slices.Contains(s.Denied, key), slices.Contains(s.Denied, call.MessageDigest):
		return Denied
	case slices.Contains(s.ApprovedOnce, key),
		slices.Contains(s.ApprovedOperations, [2]string{call.Service, call.Operation}):
		return Approved
	}
	return Undecided
}

// ConsumeDecision is GetDecision, and removes the single-use approval that it finds.
func (s *Set) ConsumeDecision(call Call) Decision {
	key := call.computeDigest()
	decision := s.lookUpDecision(call, key)
	if i := slices.Index(s.ApprovedOnce, key); i >= 0 {
		s.ApprovedOnce = slices.Concat(s.ApprovedOnce[:i], s.ApprovedOnce[i+1:])
	}
	return decision
}

// GetDeniedRules returns the rules under which call was denied, which may have left the policy since.
func (s *Set) GetDeniedRules(call Call) []apierror.Rule {
	candidates := [][]apierror.Rule{s.DeniedRules[call.computeDigest()], s.DeniedRules[call.MessageDigest], call.Rules}
	for _, rules := range candidates {
		if len(rules) > 0 {
			return rules
		}
	}
	return []apierror.Rule{{Rule: "denied"}}
}
