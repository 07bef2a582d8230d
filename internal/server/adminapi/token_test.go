package adminapi

import (
	"strings"
	"testing"
	"time"
)

func TestVerifyTicket(t *testing.T) {
	token := Token("right")
	ticket := token.IssueTicket(PurposeLink, time.Minute)
	if !token.VerifyTicket(PurposeLink, ticket) {
		t.Fatal("a valid ticket was rejected")
	}
	for name, accepted := range map[string]bool{
		"another purpose": token.VerifyTicket(PurposeSession, ticket),
		"another token":   Token("wrong").VerifyTicket(PurposeLink, ticket),
		"expired":         token.VerifyTicket(PurposeLink, token.IssueTicket(PurposeLink, -time.Second)),
		"a later expiry":  token.VerifyTicket(PurposeLink, strings.Replace(ticket, ".", ".9", 1)),
		"empty":           token.VerifyTicket(PurposeLink, ""),
	} {
		if accepted {
			t.Errorf("accepted: %s", name)
		}
	}
}
