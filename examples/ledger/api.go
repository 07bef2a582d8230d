package main

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

const maxBodyBytes = 64 << 10

type object = map[string]any

// newHandler serves two simulated networks, testnet and mainnet, that start out alike.
func newHandler() (http.Handler, error) {
	networks := map[string]*ledger{}
	for _, name := range []string{"testnet", "mainnet"} {
		l, err := newLedger()
		if err != nil {
			return nil, err
		}
		networks[name] = l
	}
	routes := map[string]func(*ledger, *http.Request) (int, any){
		"GET /fee":                        (*ledger).getFee,
		"GET /reserves":                   (*ledger).getReserves,
		"GET /accounts":                   (*ledger).listAccounts,
		"GET /accounts/{account}":         (*ledger).getAccount,
		"PUT /accounts/{account}/link":    (*ledger).setLink,
		"DELETE /accounts/{account}/link": (*ledger).setLink,
		"GET /venues":                     (*ledger).listVenues,
		"GET /build/{type}":               (*ledger).buildTransaction,
		"POST /execute":                   (*ledger).executeTransaction,
	}
	var lock sync.Mutex
	mux := http.NewServeMux()
	for pattern, handle := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			lock.Lock()
			defer lock.Unlock()
			status, body := newErrorResponse(http.StatusBadRequest, "network must be testnet or mainnet")
			if l := networks[cmp.Or(r.URL.Query().Get("network"), "testnet")]; l != nil {
				status, body = handle(l, r)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.MarshalWrite(w, body, json.Deterministic(true)) // It fails only if the client has gone.
		})
	}
	return http.MaxBytesHandler(mux, maxBodyBytes), nil
}

func newErrorResponse(status int, format string, args ...any) (int, any) {
	return status, object{"message": fmt.Sprintf(format, args...)}
}

func (l *ledger) getFee(*http.Request) (int, any) {
	return http.StatusOK, object{"simulated": true, "asset": native, "fee": fee, "ledger_index": l.index}
}

func (l *ledger) getReserves(*http.Request) (int, any) {
	return http.StatusOK, object{"simulated": true, "asset": native, "base": baseReserve, "owner": ownerReserve}
}

func (l *ledger) listAccounts(*http.Request) (int, any) {
	return http.StatusOK, slices.Sorted(maps.Keys(l.accounts))
}

func (l *ledger) getAccount(r *http.Request) (int, any) {
	if a := l.accounts[r.PathValue("account")]; a != nil {
		return http.StatusOK, a
	}
	return newErrorResponse(http.StatusNotFound, "there is no account %q", r.PathValue("account"))
}

func (l *ledger) setLink(r *http.Request) (int, any) {
	if a := l.accounts[r.PathValue("account")]; a != nil {
		a.Linked = r.Method == http.MethodPut
	}
	return l.getAccount(r)
}

func (l *ledger) listVenues(r *http.Request) (int, any) {
	expected := r.URL.Query().Get("type")
	return http.StatusOK, slices.DeleteFunc(slices.Clone(l.venues), func(v *venue) bool {
		return expected != "" && v.Type != expected
	})
}

func (l *ledger) buildTransaction(r *http.Request) (int, any) {
	query := r.URL.Query()
	tx := transaction{
		Type: r.PathValue("type"), Account: query.Get("account"), Asset: query.Get("asset"),
		Venue: query.Get("venue"), Destination: query.Get("destination"),
	}
	for name, field := range map[string]*int64{"amount": &tx.Amount, "minOut": &tx.MinOut} {
		var err error
		if *field, err = strconv.ParseInt(cmp.Or(query.Get(name), "0"), 10, 64); err != nil {
			return newErrorResponse(http.StatusBadRequest, "%s must be a whole number", name)
		}
	}
	if a := l.accounts[tx.Account]; a != nil {
		tx.Sequence = a.Sequence
	}
	return http.StatusOK, l.planTransaction(tx)
}

func (l *ledger) executeTransaction(r *http.Request) (int, any) {
	var body struct {
		Tx transaction `json:"tx"`
	}
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		return newErrorResponse(http.StatusBadRequest, "the body must be {tx} from a builder: %v", err)
	}
	p := l.planTransaction(body.Tx)
	if p.Simulate.EngineResult != success {
		return http.StatusUnprocessableEntity, object{
			"engine_result": p.Simulate.EngineResult, "preflight": p.Preflight,
		}
	}
	l.applyPlan(p)
	return http.StatusOK, object{
		"simulated": true, "id": fmt.Sprintf("tx_%d", l.index), "engine_result": success, "changes": p.Simulate.Changes,
	}
}
