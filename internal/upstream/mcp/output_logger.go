package mcp

import (
	"bufio"
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"

	"golang.org/x/time/rate"

	"harbor/internal/redact"
)

// How much of a subprocess's output reaches the log.
const (
	burstLines         = 100
	linesPerSecond     = 5
	maxLoggedLineBytes = 2000
	// maxRedactedLineBytes of a line are redacted before it is truncated, so that no secret is split.
	maxRedactedLineBytes = 64 << 10
)

// outputLogger logs the output of a subprocess, with a rate limit.
type outputLogger struct {
	logger       *slog.Logger
	redactor     redact.Redactor
	limiter      *rate.Limiter
	droppedCount atomic.Int64
}

func newOutputLogger(log *slog.Logger, redactor redact.Redactor) *outputLogger {
	return &outputLogger{logger: log, redactor: redactor, limiter: rate.NewLimiter(linesPerSecond, burstLines)}
}

// logStream logs stderr until it ends.
func (o *outputLogger) logStream(stderr io.Reader) {
	lines := bufio.NewReaderSize(stderr, maxRedactedLineBytes)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			o.reportDropped()
			return
		}
		if !continued {
			o.logLine("the MCP server wrote to stderr", line)
		}
		continued = more
	}
}

func (o *outputLogger) logLine(message string, line []byte) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	if !o.limiter.Allow() {
		o.droppedCount.Add(1)
		return
	}
	o.reportDropped()
	line, _ = o.redactor.Redact(line[:min(len(line), maxRedactedLineBytes)])
	o.logger.Info(message, "line", string(line[:min(len(line), maxLoggedLineBytes)]))
}

func (o *outputLogger) reportDropped() {
	if n := o.droppedCount.Swap(0); n > 0 {
		o.logger.Info("left some of the MCP server's output out of the log", "lines", n)
	}
}
