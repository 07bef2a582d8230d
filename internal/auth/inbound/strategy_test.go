package inbound

import (
	"context"
	"strings"
	"testing"

	"harbor/internal/apierror"
	"harbor/internal/config"
)

// ticket accepts "ticket.NAME.<digest of NAME and a key>", which is neither fixed nor a JWT.
type ticket struct {
	Key string `json:"key"`
}

func newTicket(_ *Validators, strategy config.Strategy) (*Authenticator, error) {
	var t ticket
	err := strategy.DecodeSettings(&t)
	return &Authenticator{validator: t, matchesFormat: func(token string) bool {
		return strings.HasPrefix(token, "ticket.")
	}}, err
}

func (t ticket) validateToken(_ context.Context, token string) (*validatedToken, error) {
	name, signature, _ := strings.Cut(strings.TrimPrefix(token, "ticket."), ".")
	if !equalConstantTime(signature, hashToken(name+t.Key)) {
		return nil, newNotAcceptedError()
	}
	return &validatedToken{id: name}, nil
}

func TestStrategyNeedsOneTableEntry(t *testing.T) {
	strategies["ticket"] = newTicket
	defer delete(strategies, "ticket")
	p := newProvider(t, respondWith(200, `{"active":true}`))
	g := newGateway(t, Options{}, `{"type":"ticket","key":"a"}`, `{"type":"ticket","key":"b"}`, "", p.buildConfig(""))
	g.assertServices(newRemoteBearer("ticket.agent."+hashToken("agentb")), "1")
	g.assertServices(newRemoteBearer("ticket.agent.wrong"), apierror.TokenInvalid)
	g.assertServices(newRemoteBearer("gateway"), "2")
	if n := p.requestCount.Load(); n != 0 {
		t.Errorf("%d tokens that are checked locally were introspected", n)
	}
}
