package results

import (
	"context"
	"errors"
	"slices"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/storage/store"
)

// maxResultCount is the quota's limit on the number of results. It bounds the size of an index.
const maxResultCount = 500

// index lists one principal's results, oldest first. It changes in the same transaction as they do.
type index []Metadata

// addEntry appends added, and returns the deletions that keep the index within quotaBytes.
func (entries *index) addEntry(added Metadata, quotaBytes int) (evictions []store.Change, err error) {
	counted := slices.DeleteFunc(slices.Clone(*entries), func(m Metadata) bool { return m.IsPinned != added.IsPinned })
	usedBytes := 0
	for _, entry := range counted {
		usedBytes += entry.SizeBytes
	}
	for len(counted) >= maxResultCount || usedBytes+added.SizeBytes > quotaBytes {
		if added.IsPinned {
			return nil, apierror.New(apierror.ResultQuota,
				"the caller has saved %d results of %d bytes, and %d more bytes would exceed the quota of "+
					"%d results or %d bytes", len(counted), usedBytes, added.SizeBytes, maxResultCount, quotaBytes).
				WithHint("Use results.list() and results.delete(id), or wait until the oldest expires at %s.",
					counted[0].ExpiresAt.Format(time.RFC3339))
		}
		deletions, err := entries.removeEntry(counted[0].ID)
		if err != nil {
			return nil, err
		}
		evictions = append(evictions, deletions...)
		usedBytes, counted = usedBytes-counted[0].SizeBytes, counted[1:]
	}
	*entries = append(*entries, added)
	return evictions, nil
}

// removeEntry removes id, and returns the deletion of its value.
func (entries *index) removeEntry(id string) ([]store.Change, error) {
	position := slices.IndexFunc(*entries, func(m Metadata) bool { return m.ID == id })
	if position < 0 {
		return nil, errUnknownID
	}
	*entries = slices.Delete(*entries, position, position+1)
	return []store.Change{{Op: store.OpDelete, Key: resultPrefix + id}}, nil
}

// readIndex returns the unexpired entries, and the Key and Old of a change to them.
func (s *Store) readIndex(ctx context.Context, principalID string) (entries index, swap store.Change, err error) {
	name, err := s.options.Records.HashName([]byte(indexPrefix + principalID))
	if err == nil {
		swap.Key = indexPrefix + name
		swap.Old, err = s.options.Records.ReadValue(ctx, swap.Key, &entries)
	}
	if err != nil {
		return nil, swap, s.wrapStoreError(err)
	}
	now := time.Now()
	return slices.DeleteFunc(entries, func(m Metadata) bool { return now.After(m.ExpiresAt) }), swap, nil
}

// updateIndex commits the edited index with the changes that edit returns, and repeats edit after a conflict.
func (s *Store) updateIndex(ctx context.Context, principalID string, edit func(*index) ([]store.Change, error)) error {
	for {
		entries, swap, err := s.readIndex(ctx, principalID)
		if err != nil {
			return err
		}
		changes, err := edit(&entries)
		if err != nil {
			return err
		}
		ttl := s.options.TTL
		for _, entry := range entries {
			ttl = max(ttl, time.Until(entry.ExpiresAt))
		}
		if swap, err = s.options.Records.EncryptChange(swap.Key, swap.Old, entries, ttl); err == nil {
			err = s.options.Records.ApplyChanges(ctx, append([]store.Change{swap}, changes...)...)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, store.ErrConflict) {
			return s.wrapStoreError(err)
		}
	}
}
