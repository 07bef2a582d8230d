package telemetry

import (
	"bytes"
	"io"
	"log/slog"
	"os"

	"golang.org/x/term"
)

// NewLogger logs text to a terminal, and JSON lines to anything else.
func NewLogger(w io.Writer, level slog.Leveler) *slog.Logger {
	opts := &slog.HandlerOptions{Level: level}
	if !IsTerminal(w) {
		return slog.New(slog.NewJSONHandler(w, opts))
	}
	opts.ReplaceAttr = func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
			return slog.String(a.Key, a.Value.Time().Format("15:04:05"))
		}
		return a
	}
	return slog.New(slog.NewTextHandler(w, opts))
}

// NewAsyncLogWriter returns an AsyncWriter for the log and the audit log. It reports dropped records at any LOG_LEVEL.
func NewAsyncLogWriter(out io.Writer) *AsyncWriter {
	return newAsyncWriter(out, func(lineCount int) []byte {
		var notice bytes.Buffer
		slog.New(slog.NewJSONHandler(&notice, nil)).
			Warn("log and audit records were dropped because stderr was not being read", "dropped", lineCount)
		return notice.Bytes()
	})
}

// IsTerminal reports whether w writes to a terminal.
func IsTerminal(w io.Writer) bool {
	if async, ok := w.(*AsyncWriter); ok {
		w = async.out
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
