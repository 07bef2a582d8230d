package telemetry

import (
	"encoding/json/jsontext"
	"io"
	"strconv"
	"sync"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
)

const (
	auditFlushDelay = 20 * time.Millisecond
	auditFlushBytes = 64 << 10
)

// auditLog writes JSON lines in the shape of the JSON log. It formats them itself and
// writes them in batches, because every call writes one. Callers wait for out, so a
// server gives it an AsyncWriter.
type auditLog struct {
	out   io.Writer
	timer *time.Timer

	mu      sync.Mutex
	pending []byte
	closed  bool

	writeMu sync.Mutex // keeps batches in order, and guards the fields below
	spare   []byte
	err     error
}

func newAuditLog(out io.Writer) *auditLog {
	a := &auditLog{out: out}
	a.timer = time.AfterFunc(auditFlushDelay, a.flushRecords)
	return a
}

func (a *auditLog) recordRun(now time.Time, r *RunRecord) {
	a.writeRecord(now, "run", func(l auditLine) auditLine {
		return l.addString("run", r.ID).addString("caller", r.Caller).
			addString("tool", r.Tool).addString("service", r.Service).
			addString("outcome", r.Status).addString("code", string(r.ErrorCode)).
			addInt("calls", r.CallCount).addDuration(r.Duration)
	})
}

func (a *auditLog) recordCall(now time.Time, c *Call, rules []apierror.Rule) {
	a.writeRecord(now, "call", func(l auditLine) auditLine {
		r, outcome := &c.record, StatusOK
		if r.ErrorCode != "" {
			outcome = StatusError
		}
		l = l.addString("run", c.run.record.ID).addString("caller", c.caller).addString("tool", c.run.record.Tool).
			addInt("i", r.Index).addString("service", r.Service).addString("operation", r.Operation).
			addString("method", r.Method).addString("path", r.Path).
			addFlag("write", r.Write).addFlag("replayed", r.Replayed).
			addString("outcome", outcome).addString("code", string(r.ErrorCode)).addRules(rules)
		if r.Status != 0 {
			l = l.addInt("status", r.Status)
		}
		return l.addDuration(r.Duration)
	})
}

func (a *auditLog) recordRejection(now time.Time, peer string, code wire.Code) {
	a.writeRecord(now, "refusal", func(l auditLine) auditLine {
		return l.addString("peer", peer).addString("code", string(code))
	})
}

func (a *auditLog) writeRecord(now time.Time, event string, addFields func(auditLine) auditLine) {
	a.mu.Lock()
	isFirst := len(a.pending) == 0
	b := now.UTC().AppendFormat(append(a.pending, `{"time":"`...), time.RFC3339Nano)
	b = append(b, `","level":"INFO","msg":"audit","v":1`...)
	a.pending = append(addFields(auditLine(b).addString("event", event)), "}\n"...)
	shouldFlush := a.closed || len(a.pending) >= auditFlushBytes
	a.mu.Unlock()

	switch {
	case shouldFlush:
		a.flushRecords()
	case isFirst:
		a.timer.Reset(auditFlushDelay)
	}
}

func (a *auditLog) flushRecords() {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	a.mu.Lock()
	batch := a.pending
	a.pending = a.spare[:0]
	a.mu.Unlock()
	a.spare = batch
	if len(batch) > 0 {
		if _, err := a.out.Write(batch); err != nil {
			a.err = err
		}
	}
}

// Close flushes, after which records are written unbuffered. It returns the last failure to write.
func (a *auditLog) Close() error {
	a.mu.Lock()
	a.closed = true
	a.mu.Unlock()
	a.timer.Stop()
	a.flushRecords()
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	return a.err
}

// auditLine is a JSON object being written, with at least one member so far.
type auditLine []byte

func (l auditLine) appendKey(name string) auditLine {
	return append(append(append(l, `,"`...), name...), `":`...)
}

func (l auditLine) appendQuoted(s string) auditLine {
	l, _ = jsontext.AppendQuote(l, s) // The error only says that invalid UTF-8 was replaced.
	return l
}

func (l auditLine) addString(name, value string) auditLine {
	if value == "" {
		return l
	}
	return l.appendKey(name).appendQuoted(value)
}

func (l auditLine) addInt(name string, value int) auditLine {
	return strconv.AppendInt(l.appendKey(name), int64(value), 10)
}

func (l auditLine) addFlag(name string, set bool) auditLine {
	if !set {
		return l
	}
	return append(l.appendKey(name), "true"...)
}

func (l auditLine) addDuration(d time.Duration) auditLine {
	return strconv.AppendFloat(l.appendKey("ms"), float64(d.Microseconds())/1000, 'f', -1, 64)
}

func (l auditLine) addRules(rules []apierror.Rule) auditLine {
	if len(rules) == 0 {
		return l
	}
	l = append(l.appendKey("rules"), '[')
	for _, rule := range rules {
		l = append(l.appendQuoted(rule.Rule), ',')
	}
	l[len(l)-1] = ']'
	return l
}
