package checkpoint

import (
	"context"
	"strconv"

	"harbor/internal/storage/store"
)

func (r *runRecord) getChunkKey(offset int) string {
	return chunkPrefix + r.id + "/" + strconv.Itoa(offset)
}

// appendChunk extends the journal of r by data, and returns the write that stores it, if there is any.
// That write replaces a chunk that an unacknowledged write left at the same offset.
func (r *runRecord) appendChunk(data []byte) []relatedWrite {
	if len(data) == 0 {
		return nil
	}
	key := r.getChunkKey(r.JournalBytes)
	r.JournalBytes += len(data)
	return []relatedWrite{{op: store.OpPut, key: key, value: data}}
}

// readJournal returns the journal of record, and the keys that hold it.
func (s *Store) readJournal(ctx context.Context, record *runRecord) (journal []byte, keys []string, err error) {
	for len(keys) < len(record.JournalParts) || len(journal) < record.JournalBytes {
		key := record.getChunkKey(len(journal))
		if len(keys) < len(record.JournalParts) {
			key = partPrefix + record.JournalParts[len(keys)].PartID
		}
		var data []byte
		if err := s.readRequired(ctx, key, &data); err != nil {
			return nil, nil, err
		}
		journal, keys = append(journal, data...), append(keys, key)
	}
	return journal, keys, nil
}
