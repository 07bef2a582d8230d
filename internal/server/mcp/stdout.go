package mcp

import (
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// stdoutStallTimeout is how long one chunk may wait for the client once shutdown has begun.
	stdoutStallTimeout = 2 * time.Second
	stdoutChunkBytes   = 64 << 10
)

var errStdoutStalled = errors.New("stdout was not being read at shutdown, so responses were discarded")

// stdoutWriter waits for its reader without limit until shutdown. Once the reader has stalled after that, it
// discards its input without an error, so that the runs in flight finish. Writes must not overlap.
type stdoutWriter struct {
	out      io.Writer
	shutdown <-chan struct{}
	// err is errStdoutStalled once input is being discarded.
	err error
}

func (w *stdoutWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, stdoutChunkBytes) {
		if w.err != nil {
			break
		}
		if err := w.writeChunk(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *stdoutWriter) writeChunk(chunk []byte) error {
	done := make(chan error, 1)
	go func() {
		_, err := w.out.Write(chunk)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-w.shutdown:
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stdoutStallTimeout):
		w.err = errStdoutStalled
		return nil
	}
}
