package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// redisHistoryPrefix is within redisPrefix, so that one ACL key pattern covers both.
	redisHistoryPrefix = redisPrefix + "history/"
	// redisMaxEvents caps each kind's stream, since a query may scan all of it and Redis keeps it in memory.
	redisMaxEvents = 10_000
	redisScanSize  = 250
)

// appendEventsScript takes the stream's cap and TTL, and then a time in milliseconds and 8 fields for each
// event. An entry's ID is never before its event's time, which lets a query stop scanning early.
const appendEventsScript = `
local names = {'time', 'id', 'expires', 'principal', 'service', 'operation', 'outcome', 'payload'}
for i = 3, #ARGV, #names + 1 do
	local fields = {}
	for j, name in ipairs(names) do
		fields[2*j-1], fields[2*j] = name, ARGV[i+j]
	end
	-- XADD rejects an ID that is not after the last one. A generated ID is then later than the event too.
	if type(redis.pcall('XADD', KEYS[1], ARGV[i] .. '-1', unpack(fields))) ~= 'string' then
		redis.call('XADD', KEYS[1], '*', unpack(fields))
	end
end
redis.call('XTRIM', KEYS[1], 'MAXLEN', ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`

func (r redisStore) AppendEvents(ctx context.Context, kind string, retention Retention, events []Event) error {
	maxCount := min(cmp.Or(retention.MaxCount, redisMaxEvents), redisMaxEvents)
	args := []any{maxCount, cmp.Or(retention.MaxAge, NoExpiry).Milliseconds()}
	// The cap drops the entries that were appended first.
	for _, event := range slices.Backward(slices.SortedFunc(slices.Values(events), compareNewestFirst)) {
		args = append(args, event.Time.UnixMilli(), event.Time.UnixMicro(), event.ID, retention.getExpiry(event.Time),
			event.Principal, event.Service, event.Operation, event.Outcome, event.Payload)
	}
	return r.runWithRetry(func() error { // QueryEvents drops duplicates
		return r.client.Eval(ctx, appendEventsScript, []string{redisHistoryPrefix + kind}, args...).Err()
	})
}

// QueryEvents scans the stream backward. Replicas append out of time order, so it sorts the matches.
func (r redisStore) QueryEvents(ctx context.Context, query EventQuery) (Page[Event], error) {
	bound, err := query.getUpperBound()
	if err != nil {
		return Page[Event]{}, err
	}
	pageSize := query.getPageSize()
	streamKey := redisHistoryPrefix + query.Kind
	var matches []Event
	oldestTime := query.Since // no earlier event can be on the page
	for endID := "+"; ; {
		startID := strconv.FormatInt(max(oldestTime.UnixMilli(), 0), 10)
		var entries []redis.XMessage
		err := r.runWithRetry(func() (err error) {
			entries, err = r.client.XRevRangeN(ctx, streamKey, endID, startID, redisScanSize).Result()
			return err
		})
		if err != nil {
			return Page[Event]{}, err
		}
		for _, entry := range entries {
			if event, isExpired := parseStreamEntry(entry); !isExpired && matchEvent(query, bound, event) {
				matches = append(matches, event)
			}
		}
		slices.SortStableFunc(matches, compareNewestFirst)
		matches = slices.CompactFunc(matches, func(a, b Event) bool { return compareNewestFirst(a, b) == 0 })
		if len(matches) > pageSize {
			matches, oldestTime = matches[:pageSize+1], matches[pageSize].Time
		}
		if len(entries) < redisScanSize {
			return newPage(matches, pageSize), nil
		}
		endID = entries[len(entries)-1].ID // inclusive, since an exclusive range needs Redis 6.2
	}
}

func compareNewestFirst(a, b Event) int { return comparePositions(b.getPosition(), a.getPosition()) }

func matchEvent(query EventQuery, bound position, event Event) bool {
	actual := event.listValues()
	for i, expected := range query.listValues() {
		if expected != "" && expected != actual[i] {
			return false
		}
	}
	return event.Time.UnixMicro() >= query.Since.UnixMicro() && comparePositions(event.getPosition(), bound) < 0
}

// parseStreamEntry reports a malformed entry as expired.
func parseStreamEntry(entry redis.XMessage) (_ Event, isExpired bool) {
	getField := func(name string) string {
		value, _ := entry.Values[name].(string)
		return value
	}
	unixMicro, _ := strconv.ParseInt(getField("time"), 10, 64)
	expiry, _ := strconv.ParseInt(getField("expires"), 10, 64)
	return Event{
		Time: time.UnixMicro(unixMicro), ID: getField("id"), Payload: []byte(getField("payload")),
		Labels: Labels{getField("principal"), getField("service"), getField("operation"), getField("outcome")},
	}, expiry <= time.Now().UnixMicro()
}
