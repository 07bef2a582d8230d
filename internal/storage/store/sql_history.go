package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// insertBatchSize is the number of rows in one INSERT. It trades round trips against parameter binding.
	insertBatchSize = 25

	insertEventsSQL = `INSERT INTO history (kind, time, id, expires, principal, service, operation, outcome, payload)
		VALUES %s ON CONFLICT DO NOTHING`
	selectEventsSQL = `SELECT time, id, principal, service, operation, outcome, payload FROM history %s
		WHERE kind = $1 AND time >= $2 AND (time, id) < ($3, $4) AND expires > $5 %s
		ORDER BY time DESC, id DESC LIMIT %d`
	purgeEventsSQL = `DELETE FROM history WHERE kind = $1 AND (time, id) IN (
		SELECT time, id FROM history WHERE kind = $1 AND %s ORDER BY time, id LIMIT $3 {skip locked})`
	exceedsMaxAgeSQL   = `time <= $2`
	exceedsMaxCountSQL = `(time, id) <= (
		SELECT time, id FROM history WHERE kind = $1 ORDER BY time DESC, id DESC LIMIT 1 OFFSET $2)`
)

func (s *sqlStore) AppendEvents(ctx context.Context, kind string, retention Retention, events []Event) error {
	return s.runTransaction(ctx, func(tx transaction) error {
		for batch := range slices.Chunk(events, insertBatchSize) {
			if err := insertEvents(tx, kind, retention, batch); err != nil {
				return err
			}
		}
		return purgeEvents(tx, kind, retention, purgeBatchSize+len(events))
	})
}

func insertEvents(tx transaction, kind string, retention Retention, events []Event) error {
	var rows []string
	var args []any
	for _, event := range events {
		var placeholders []string
		for _, value := range []any{
			kind, event.Time.UnixMicro(), event.ID, retention.getExpiry(event.Time),
			event.Principal, event.Service, event.Operation, event.Outcome,
			append([]byte{}, event.Payload...), // a nil slice would be NULL
		} {
			args = append(args, value)
			placeholders = append(placeholders, fmt.Sprintf("$%d", len(args)))
		}
		rows = append(rows, "("+strings.Join(placeholders, ", ")+")")
	}
	_, err := tx.execStatement(fmt.Sprintf(insertEventsSQL, strings.Join(rows, ", ")), args...)
	return err
}

func purgeEvents(tx transaction, kind string, retention Retention, rowLimit int) (err error) {
	if retention.MaxAge > 0 {
		cutoff := time.Now().Add(-retention.MaxAge).UnixMicro()
		_, err = tx.execStatement(fmt.Sprintf(purgeEventsSQL, exceedsMaxAgeSQL), kind, cutoff, rowLimit)
	}
	if err == nil && retention.MaxCount > 0 {
		_, err = tx.execStatement(fmt.Sprintf(purgeEventsSQL, exceedsMaxCountSQL), kind, retention.MaxCount, rowLimit)
	}
	return err
}

func (s *sqlStore) QueryEvents(ctx context.Context, query EventQuery) (Page[Event], error) {
	bound, err := query.getUpperBound()
	if err != nil {
		return Page[Event]{}, err
	}
	args := []any{query.Kind, query.Since.UnixMicro(), bound.unixMicro, bound.id, time.Now().UnixMicro()}
	var filters strings.Builder
	indexHint := ""
	for i, value := range query.listValues() {
		if value == "" {
			continue
		}
		args = append(args, value)
		fmt.Fprintf(&filters, " AND %s = $%d", labelNames[i], len(args))
		if s.dialect.needsIndexHint && indexHint == "" {
			indexHint = "INDEXED BY history_" + labelNames[i]
		}
	}
	statement := fmt.Sprintf(selectEventsSQL, indexHint, filters.String(), query.getPageSize()+1)
	events, err := s.queryRows(ctx, statement, args, scanEvent)
	if err != nil {
		return Page[Event]{}, err
	}
	return newPage(events, query.getPageSize()), nil
}

func scanEvent(rows *sql.Rows, e *Event) error {
	var unixMicro int64
	err := rows.Scan(&unixMicro, &e.ID, &e.Principal, &e.Service, &e.Operation, &e.Outcome, &e.Payload)
	e.Time = time.UnixMicro(unixMicro)
	return err
}
