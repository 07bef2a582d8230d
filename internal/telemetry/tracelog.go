package telemetry

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
)

// traceLog is formatted for tail -F: each record is a heading, then its texts,
// indented so that none of them can be mistaken for a heading.
type traceLog struct {
	file *os.File
	// out is file, behind an AsyncWriter if it can block.
	out      io.Writer
	log      *slog.Logger
	warnOnce sync.Once
}

func openTraceLog(path string, log *slog.Logger) (*traceLog, error) {
	access := os.O_WRONLY
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeNamedPipe {
		access = os.O_RDWR // Opening it only to write would block until it has a reader.
	}
	file, err := os.OpenFile(path, access|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("traceLogPath: %w", err)
	}
	// A file that was already there keeps its mode unless it is set again.
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = file.Chmod(0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("traceLogPath must be a file that only you can read: %w", err), file.Close())
	}
	l := &traceLog{file: file, out: file, log: log}
	if CanBlock(file) {
		l.out = newAsyncWriter(file, func(lineCount int) []byte {
			return fmt.Appendf(nil, "%s dropped %d lines because the trace log was not being read\n",
				formatTraceTime(), lineCount)
		})
	}
	return l, nil
}

func (l *traceLog) Close() error {
	if async, ok := l.out.(*AsyncWriter); ok {
		async.Close()
	}
	return l.file.Close()
}

func formatTraceTime() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

type section struct{ label, text string }

func (l *traceLog) startRun(r *Run, info RunInfo) {
	heading := fmt.Sprintf("run %s caller=%s", strings.TrimSpace(info.Tool+" "+info.Service), info.Caller)
	l.writeRecord(r, heading, section{"code", info.Code}, section{"input", info.Input})
}

func (l *traceLog) startCall(r *Run, info CallInfo) {
	heading := fmt.Sprintf("call %d %s.%s %s %s", info.Index, info.Service, info.Operation, info.Method, info.Path)
	l.writeRecord(r, strings.TrimSpace(heading), section{"arguments", info.Args})
}

func (l *traceLog) endCall(r *Run, c *CallRecord, outcome CallOutcome) {
	heading := fmt.Sprintf("response %d status=%d replayed=%t duration=%s",
		c.Index, c.Status, c.Replayed, c.Duration.Round(time.Microsecond))
	l.writeRecord(r, heading,
		section{"raw", outcome.Raw}, section{"visible", outcome.Visible}, newErrorSection(outcome.Err))
}

func (l *traceLog) endRun(r *Run, outcome RunOutcome) {
	l.writeRecord(r, "outcome "+outcome.Status, section{"result", outcome.Result}, newErrorSection(outcome.Err))
}

func newErrorSection(err *apierror.Error) section {
	if err == nil {
		return section{}
	}
	return section{"error", string(wire.GetCode(err.GetKind())) + ": " + err.Error()}
}

func (l *traceLog) writeRecord(r *Run, heading string, sections ...section) {
	b := fmt.Appendf(nil, "%s trace=%s ", formatTraceTime(), r.GetID())
	b = append(appendEscaped(b, heading), '\n')
	for _, s := range sections {
		if s.text == "" {
			continue
		}
		b = fmt.Appendf(b, "  %s:\n", s.label)
		for text := range strings.SplitSeq(strings.ReplaceAll(s.text, "\r\n", "\n"), "\n") {
			b = append(appendEscaped(append(b, "    "...), text), '\n')
		}
	}
	if _, err := l.out.Write(b); err != nil {
		l.warnOnce.Do(func() { l.log.Warn("the trace log is missing records", "error", err) })
	}
}

// EscapeUnprintable returns one line of text with its control and bidirectional characters escaped.
func EscapeUnprintable(s string) string { return string(appendEscaped(nil, s)) }

func appendEscaped(b []byte, s string) []byte {
	for _, r := range s {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			quoted := strconv.QuoteRuneToASCII(r)
			b = append(b, quoted[1:len(quoted)-1]...)
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}
