package console

import (
	"context"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/telemetry"
)

// Finished runs are appended to the store's history in batches, off the request path, so that the consoles
// of other processes show them. Telemetry's ring buffer holds them between flushes.
const (
	runEventKind = "run"
	// runListPrefix is the prefix of the records with one process's runs, from a Harbor without history.
	runListPrefix   = "recent/"
	flushInterval   = 2 * time.Second
	maxRunsPerFlush = 50
	maxShownRuns    = 200
)

var runRetention = store.Retention{MaxAge: 24 * time.Hour, MaxCount: maxShownRuns}

// storedRun is the stored form of a run. Its durations are in nanoseconds.
type storedRun telemetry.RunRecord

func (r storedRun) MarshalJSON() ([]byte, error) {
	return json.Marshal(telemetry.RunRecord(r), jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true))
}

func (r *storedRun) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, (*telemetry.RunRecord)(r), jsonv1.FormatDurationAsNano(true))
}

// runHistoryLoop flushes new runs at each flushInterval, and once more when ctx ends.
func (c *Console) runHistoryLoop(ctx context.Context) {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	lastFlushedID := ""
	for isStopping := false; !isStopping; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			isStopping = true
		}
		runs := c.opts.Telemetry.ListRecentRuns()
		if i := slices.IndexFunc(runs, func(r telemetry.RunRecord) bool { return r.ID == lastFlushedID }); i >= 0 {
			runs = runs[:i]
		}
		if len(runs) == 0 {
			continue
		}
		if err := appendRuns(c.opts.Records, runs[:min(len(runs), maxRunsPerFlush)]); err != nil {
			c.opts.Log.Debug("recent runs could not be appended to the history", "error", err)
			continue
		}
		lastFlushedID = runs[0].ID
	}
}

func appendRuns(records *store.EncryptedStore, runs []telemetry.RunRecord) (err error) {
	events := make([]store.Event, len(runs))
	for i, record := range runs {
		event := store.Event{
			Time: record.Start.Add(record.Duration), ID: record.ID,
			Labels: store.Labels{
				Principal: record.Caller, Service: record.Service, Operation: record.Tool, Outcome: record.Status,
			},
		}
		if events[i], err = records.EncryptEvent(runEventKind, event, storedRun(record)); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushInterval)
	defer cancel()
	return records.AppendEvents(ctx, runEventKind, runRetention, events)
}

// listRecentRuns returns this process's runs and the stored ones, newest first.
// With an error, it returns those that it could read.
func (c *Console) listRecentRuns(ctx context.Context) ([]runView, error) {
	records := c.opts.Telemetry.ListRecentRuns()
	storedRuns, err := readStoredRuns(ctx, c.opts.Records)
	for _, stored := range storedRuns {
		records = append(records, telemetry.RunRecord(stored))
	}
	var runs []runView
	seenIDs := map[string]bool{}
	for _, record := range records {
		if !seenIDs[record.ID] {
			seenIDs[record.ID] = true
			runs = append(runs, runView{record})
		}
	}
	slices.SortStableFunc(runs, func(a, b runView) int { return b.Start.Compare(a.Start) })
	return runs[:min(len(runs), maxShownRuns)], err
}

func readStoredRuns(ctx context.Context, records *store.EncryptedStore) ([]storedRun, error) {
	page, err := records.QueryValues[storedRun](ctx, store.EventQuery{Kind: runEventKind, Limit: maxShownRuns})
	if err != nil {
		return nil, err
	}
	runs := page.Items
	keys, err := records.ListKeys(ctx, store.KeyQuery{Prefix: runListPrefix})
	for _, key := range keys {
		var runList []storedRun
		if _, err := records.ReadValue(ctx, key, &runList); err != nil && !errors.Is(err, store.ErrUnreadable) {
			return runs, err
		}
		runs = append(runs, runList...)
	}
	return runs, err
}
