package grant

import "testing"

var refund = Call{Service: "shop", Operation: "refund", Method: "POST", URL: "http://shop.test/a", MessageDigest: "m"}

func TestDenialOverridesApprovals(t *testing.T) {
	var grants Set
	grants.AddChoice(refund, ApproveRest)
	grants.AddChoice(refund, Deny)
	movedURL, otherMessage, unrelated := refund, refund, refund
	movedURL.URL, otherMessage.MessageDigest = "http://moved.test/a", "n"
	unrelated.URL, unrelated.MessageDigest = "http://shop.test/b", "n"
	for name, test := range map[string]struct {
		call     Call
		expected Decision
	}{
		"same call":                     {refund, Denied},
		"same message to another URL":   {movedURL, Denied},
		"same request, another message": {otherMessage, Denied},
		"another call to the operation": {unrelated, Approved},
	} {
		if actual := grants.ConsumeDecision(test.call); actual != test.expected {
			t.Errorf("%s: expected %q, actual %q", name, test.expected, actual)
		}
	}
}

func TestConsumingLeavesCopiesUnchanged(t *testing.T) {
	other := Call{Service: "shop", Operation: "payout"}
	var grants Set
	grants.AddChoice(refund, Approve)
	grants.AddChoice(other, Approve)
	stored := grants
	grants.ConsumeDecision(refund)
	if grants.GetDecision(refund) != Undecided || stored.GetDecision(refund) != Approved {
		t.Errorf("expected only the copy to approve the refund: %+v and %+v", grants, stored)
	}
}
