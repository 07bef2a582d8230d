package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Each comparison is part of the statement that writes, so it holds at any isolation level.
const (
	selectValueSQL = `SELECT value FROM records_v1 WHERE key = $1 AND expires > {now}`
	selectKeysSQL  = `SELECT key FROM records_v1
		WHERE key >= $1 AND key < $2 AND key <> $3 AND expires > {now} ORDER BY key LIMIT $4`
	putSQL = `INSERT INTO records_v1 (key, expires, value) VALUES ($1, {now} + $2, $3)
		ON CONFLICT (key) DO UPDATE SET expires = excluded.expires, value = excluded.value`
	createSQL = putSQL + ` WHERE records_v1.expires <= {now}`
	swapSQL   = `UPDATE records_v1 SET expires = {now} + $2, value = $3
		WHERE key = $1 AND value = $4 AND expires > {now}`
	extendSQL           = `UPDATE records_v1 SET expires = {now} + $2 WHERE key = $1 AND expires > {now}`
	deleteSQL           = `DELETE FROM records_v1 WHERE key = $1`
	compareAndDeleteSQL = deleteSQL + ` AND value = $2 AND expires > {now}`
	purgeRecordsSQL     = `DELETE FROM records_v1
		WHERE key IN (SELECT key FROM records_v1 WHERE expires <= {now} ORDER BY expires LIMIT $1 {skip locked})`
)

func (s *sqlStore) GetRecord(ctx context.Context, key string) ([]byte, error) {
	if !isValidText(key) { // a client can choose part of a key, such as a checkpoint's id
		return nil, nil
	}
	var value []byte
	err := s.runOperation(ctx, func(ctx context.Context, db *database) error {
		return db.selectValue.QueryRowContext(ctx, key).Scan(&value)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return value, err
}

func (s *sqlStore) ListKeys(ctx context.Context, query KeyQuery) ([]string, error) {
	lowerBound, upperBound := max(query.Prefix, query.After), query.Prefix+"\U0010FFFF"
	args := []any{lowerBound, upperBound, query.After, cmp.Or(query.Limit, math.MaxInt32)}
	return s.queryRows(ctx, selectKeysSQL, args, func(rows *sql.Rows, key *string) error { return rows.Scan(key) })
}

func (s *sqlStore) ApplyChanges(ctx context.Context, changes ...Change) error {
	// Transactions that lock their rows in the same order cannot deadlock.
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Key, b.Key) })
	return s.runTransaction(ctx, func(tx transaction) error {
		for _, change := range changes {
			if err := applyChange(tx, change); err != nil {
				return err
			}
		}
		_, err := tx.execStatement(purgeRecordsSQL, purgeBatchSize+len(changes))
		return err
	})
}

func applyChange(tx transaction, change Change) (err error) {
	key, ttl := change.Key, change.TTL.Milliseconds()
	switch change.Op {
	case OpSwap:
		if len(change.Old) == 0 {
			return requireMatch(tx.execStatement(createSQL, key, ttl, change.New))
		}
		return requireMatch(tx.execStatement(swapSQL, key, ttl, change.New, change.Old))
	case OpCompareAndDelete:
		return requireMatch(tx.execStatement(compareAndDeleteSQL, key, change.Old))
	case OpPut:
		_, err = tx.execStatement(putSQL, key, ttl, change.New)
	case OpExtend:
		_, err = tx.execStatement(extendSQL, key, ttl)
	case OpDelete:
		_, err = tx.execStatement(deleteSQL, key)
	default:
		err = fmt.Errorf("the change of key %q has the unknown Op %d", key, change.Op)
	}
	return err
}

// requireMatch returns ErrConflict for a conditional statement that changed no row.
func requireMatch(rowCount int64, err error) error {
	if err == nil && rowCount == 0 {
		return ErrConflict
	}
	return err
}
