package main

import (
	"fmt"
	"slices"
)

// success is the engine result of a transaction that passes every check.
const success = "tesSUCCESS"

// maxAmount keeps every product of two amounts within an int64.
const maxAmount = 1_000_000_000

// venueTypes gives the type of venue that each type of transaction uses.
var venueTypes = map[string]string{
	"payment": "", "swap": "amm", "offer": "orderbook", "ammDeposit": "amm", "vaultDeposit": "vault",
}

type transaction struct {
	Type        string `json:"type"`
	Account     string `json:"account"`
	Sequence    int64  `json:"sequence"`
	Asset       string `json:"asset"`
	Amount      int64  `json:"amount"`
	Venue       string `json:"venue,omitempty"`
	Destination string `json:"destination,omitempty"`
	MinOut      int64  `json:"minOut,omitzero"`
}

type check struct {
	Check  string `json:"check"`
	Pass   bool   `json:"pass"`
	Detail string `json:"detail,omitempty"`
}

type simulation struct {
	EngineResult string `json:"engine_result"`
	// Changes is what the transaction does to its account's balances, the fee included.
	Changes map[string]int64 `json:"changes"`
}

// plan is what a transaction would do to the ledger as it is now.
type plan struct {
	Tx        transaction `json:"tx"`
	Simulate  simulation  `json:"simulate"`
	Preflight []check     `json:"preflight"`
}

// recordCheck records a check. The first to fail gives the engine result.
func (p *plan) recordCheck(name string, pass bool, result, format string, args ...any) bool {
	c := check{Check: name, Pass: pass}
	if !pass {
		c.Detail = fmt.Sprintf(format, args...)
		if p.Simulate.EngineResult == success {
			p.Simulate.EngineResult = result
		}
	}
	p.Preflight = append(p.Preflight, c)
	return pass
}

// planTransaction simulates tx, and changes nothing.
func (l *ledger) planTransaction(tx transaction) *plan {
	p := &plan{Tx: tx, Simulate: simulation{EngineResult: success}}
	from, v := l.accounts[tx.Account], l.findVenue(tx.Venue)
	venueType, known := venueTypes[tx.Type]
	isValid := p.recordCheck("well-formed", known && tx.Amount > 0 && tx.Amount <= maxAmount, "temMALFORMED",
		"the type must be a builder's name, and the amount from 1 to %d", maxAmount) &&
		p.recordCheck("account-exists", from != nil, "terNO_ACCOUNT", "there is no account %q", tx.Account)
	if !isValid {
		return p
	}
	p.recordCheck("account-linked", from.Linked, "tefBAD_AUTH", "%s is not linked; see the link-account playbook",
		from.ID)
	p.recordCheck("sequence", tx.Sequence == from.Sequence, "tefPAST_SEQ",
		"%s is at sequence %d; build the transaction again", from.ID, from.Sequence)
	if tx.Type == "payment" {
		isValid = p.recordCheck("destination", l.accounts[tx.Destination] != nil, "tecNO_DST", "there is no account %q",
			tx.Destination)
	} else {
		isValid = p.recordCheck("venue", v != nil && v.Type == venueType && slices.Contains(v.Assets, tx.Asset),
			"tecNO_ENTRY",
			"%q is no %s venue for %s", tx.Venue, venueType, tx.Asset)
	}
	if !isValid {
		return p
	}

	changes := map[string]int64{tx.Asset: -tx.Amount}
	reserve := from.getReserve()
	switch tx.Type {
	case "swap":
		// A constant-product pool, rounding in its own favour.
		out := v.Liquidity[v.getCounterAsset(tx.Asset)] * tx.Amount / (v.Liquidity[tx.Asset] + tx.Amount)
		p.recordCheck("slippage", out >= max(tx.MinOut, 1), "tecPATH_PARTIAL", "the swap would give only %d %s", out,
			v.getCounterAsset(tx.Asset))
		changes[v.getCounterAsset(tx.Asset)] = out
	case "offer", "ammDeposit", "vaultDeposit":
		reserve += ownerReserve
	}
	changes[native] -= fee
	p.recordCheck("funds", from.Balances[tx.Asset]+changes[tx.Asset] >= 0, "tecUNFUNDED", "%s holds %d %s", from.ID,
		from.Balances[tx.Asset], tx.Asset)
	p.recordCheck("reserve", from.Balances[native]+changes[native] >= reserve, "tecINSUFFICIENT_RESERVE",
		"%s must keep %d %s", from.ID, reserve, native)
	p.Simulate.Changes = changes
	return p
}

// applyPlan commits a plan whose checks have all passed.
func (l *ledger) applyPlan(p *plan) {
	tx := p.Tx
	from, v := l.accounts[tx.Account], l.findVenue(tx.Venue)
	for asset, change := range p.Simulate.Changes {
		from.Balances[asset] += change
	}
	switch tx.Type {
	case "payment":
		l.accounts[tx.Destination].Balances[tx.Asset] += tx.Amount
	case "swap":
		bought := v.getCounterAsset(tx.Asset)
		v.Liquidity[tx.Asset] += tx.Amount
		v.Liquidity[bought] -= p.Simulate.Changes[bought]
		if bought == native {
			v.Liquidity[native] -= fee // Changes is net of the fee, which the pool does not get.
		}
	default:
		v.Liquidity[tx.Asset] += tx.Amount
		from.Positions = append(from.Positions, tx)
	}
	from.Sequence++
	l.index++
}
