package main

import (
	_ "embed"
	"encoding/json/v2"
	"fmt"
)

// entriesJSON is the one list of venues and merchants: search indexes the same file.
//
//go:embed services/venues/entries.json
var entriesJSON []byte

// Amounts are whole units.
const (
	native      = "COIN"
	fee         = 1
	baseReserve = 10
	// ownerReserve is reserved for each offer or deposit that an account owns.
	ownerReserve = 2
	poolDepth    = 100_000
)

type account struct {
	ID       string           `json:"id"`
	Linked   bool             `json:"linked"`
	Sequence int64            `json:"sequence"`
	Balances map[string]int64 `json:"balances"`
	// Positions are the account's offers and deposits.
	Positions []transaction `json:"positions"`
}

// getReserve returns how much of the native asset the account may not spend.
func (a *account) getReserve() int64 { return baseReserve + ownerReserve*int64(len(a.Positions)) }

type venue struct {
	ID     string   `json:"id"`
	Type   string   `json:"type"`
	Assets []string `json:"assets"`
	// Liquidity is how much of each asset the venue holds.
	Liquidity map[string]int64 `json:"liquidity"`
}

// getCounterAsset returns the asset that the venue trades against asset.
func (v *venue) getCounterAsset(asset string) string {
	if v.Assets[0] == asset {
		return v.Assets[len(v.Assets)-1]
	}
	return v.Assets[0]
}

// ledger is the state of one simulated network.
type ledger struct {
	index    int64
	accounts map[string]*account
	venues   []*venue
}

func newLedger() (*ledger, error) {
	var entries []struct {
		Kind string   `json:"kind"`
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}
	if err := json.Unmarshal(entriesJSON, &entries); err != nil {
		return nil, fmt.Errorf("reading entries.json: %w", err)
	}
	l := &ledger{index: 1, accounts: map[string]*account{
		"treasury": {
			ID:       "treasury",
			Linked:   true,
			Sequence: 1,
			Balances: map[string]int64{native: 5000, "USD": 2000, "EUR": 500, "GBP": 500, "GOLD": 50},
		},
		"savings": {ID: "savings", Sequence: 1, Balances: map[string]int64{native: 300}},
	}}
	for _, entry := range entries {
		if entry.Kind == "merchant" {
			l.accounts[entry.Name] = &account{
				ID: entry.Name, Sequence: 1, Balances: map[string]int64{native: baseReserve},
			}
			continue
		}
		// A venue's tags are its type and then its assets.
		v := &venue{ID: entry.Name, Type: entry.Tags[0], Assets: entry.Tags[1:], Liquidity: map[string]int64{}}
		if v.Type == "amm" {
			for _, asset := range v.Assets {
				v.Liquidity[asset] = poolDepth
			}
		}
		l.venues = append(l.venues, v)
	}
	return l, nil
}

func (l *ledger) findVenue(id string) *venue {
	for _, v := range l.venues {
		if v.ID == id {
			return v
		}
	}
	return nil
}
