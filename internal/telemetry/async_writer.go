package telemetry

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// maxBufferedBytes bounds what waits for a reader: about 30,000 audit records.
	maxBufferedBytes = 8 << 20
	// maxChunkBytes is PIPE_BUF on Linux. Small writes show that a slow reader is making progress.
	maxChunkBytes = 4096
	// Close returns after stallTimeout without progress, or after closeTimeout in all.
	stallTimeout = 2 * time.Second
	closeTimeout = 30 * time.Second
)

// AsyncWriter writes lines to a stream from a bounded buffer, so that a reader that
// has stopped blocks no caller. It drops the writes that do not fit.
type AsyncWriter struct {
	out io.Writer
	// formatDropNotice returns the line that is written in place of lineCount dropped lines.
	formatDropNotice func(lineCount int) []byte
	// wake and progress each hold at most one signal; done is closed when the write loop has ended.
	wake, progress, done chan struct{}

	mu               sync.Mutex
	pending          []byte
	droppedLineCount int
	closed           bool
	err              error
}

func newAsyncWriter(out io.Writer, formatDropNotice func(lineCount int) []byte) *AsyncWriter {
	w := &AsyncWriter{
		out: out, formatDropNotice: formatDropNotice,
		wake: make(chan struct{}, 1), progress: make(chan struct{}, 1), done: make(chan struct{}),
	}
	go w.runWriteLoop()
	return w
}

// CanBlock reports whether w is a pipe, socket or terminal, where a write waits for a reader.
func CanBlock(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && !info.Mode().IsRegular()
}

// Write never blocks. p must be whole lines. Its error is that of an earlier write to the stream.
func (w *AsyncWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// After one drop all writes are dropped until the buffer drains, so that the notice marks a single gap.
	if w.droppedLineCount > 0 || len(w.pending) > 0 && len(w.pending)+len(p) > maxBufferedBytes {
		w.droppedLineCount += bytes.Count(p, []byte("\n"))
	} else {
		w.pending = append(w.pending, p...)
	}
	sendSignal(w.wake)
	return len(p), w.err
}

func (w *AsyncWriter) runWriteLoop() {
	defer close(w.done)
	for range w.wake {
		w.mu.Lock()
		batch, droppedLineCount, closed := w.pending, w.droppedLineCount, w.closed
		w.pending, w.droppedLineCount = nil, 0
		w.mu.Unlock()
		if droppedLineCount > 0 {
			batch = append(batch, w.formatDropNotice(droppedLineCount)...)
		}
		err := w.writeBatch(batch)
		w.mu.Lock()
		w.err = err
		w.mu.Unlock()
		if closed {
			return
		}
	}
}

// writeBatch ends each chunk at a line's end if it can, since other processes may share the stream.
func (w *AsyncWriter) writeBatch(batch []byte) error {
	for len(batch) > 0 {
		chunk := batch[:min(len(batch), maxChunkBytes)]
		if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 {
			chunk = chunk[:i+1]
		}
		if _, err := w.out.Write(chunk); err != nil {
			return err
		}
		batch = batch[len(chunk):]
		sendSignal(w.progress)
	}
	return nil
}

// Close writes what is buffered for as long as the reader makes progress. It leaves the stream open.
func (w *AsyncWriter) Close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	sendSignal(w.wake)
	deadline := time.After(closeTimeout)
	for {
		select {
		case <-w.progress:
			continue
		case <-w.done:
			return
		case <-time.After(stallTimeout):
			return
		case <-deadline:
			return
		}
	}
}

func sendSignal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
