package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"time"

	"harbor/internal/catalog/schema"
)

const eventStreamType = "text/event-stream"

func isEventStream(resp *http.Response) bool {
	return schema.GetMediaTypeEssence(resp.Header.Get("Content-Type")) == eventStreamType
}

// iterateMessages yields a body whole, or the data of each of its server-sent events.
func iterateMessages(body []byte, events bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !events {
			yield(body)
			return
		}
		var data []byte
		for line := range bytes.Lines(body) {
			if more, ok := bytes.CutPrefix(line, []byte("data:")); ok && data == nil {
				data = slices.Clip(more)
			} else if ok {
				data = append(data, more...)
			} else if data != nil && len(bytes.TrimSpace(line)) == 0 {
				if !yield(data) {
					return
				}
				data = nil
			}
		}
		if data != nil {
			yield(data)
		}
	}
}

// recordingBody limits the size of a response as the SDK reads it, and records it in an exchange.
type recordingBody struct {
	io.ReadCloser
	exchange      *exchangeState
	isEventStream bool
	received      []byte
	release       func()
}

// sendExchange sends an exchange's request. A stream ends shortly after its response, when the caller
// has already returned. It gets lingerTimeout to do so, so that the connection can be reused.
func (e *httpTransport) sendExchange(req *http.Request, exchange *exchangeState) (*http.Response, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(req.Context()))
	stop := context.AfterFunc(req.Context(), func() {
		if exchange.hasResponse.Load() {
			sleepContext(ctx, lingerTimeout)
		}
		cancel()
	})
	stopOnClose := context.AfterFunc(e.lifecycle, cancel)
	release := func() { stop(); stopOnClose(); cancel() }
	resp, err := e.sendWithRetries(req.WithContext(ctx), exchange)
	if err != nil {
		release()
		return nil, err
	}
	resp.Body = &recordingBody{
		ReadCloser: resp.Body, exchange: exchange, isEventStream: isEventStream(resp), release: release,
	}
	return resp, nil
}

func (t *recordingBody) Close() error {
	defer t.release()
	return t.ReadCloser.Close()
}

func (t *recordingBody) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	if len(t.received)+n > maxMessageBytes || t.exchange.isTooLarge.Load() {
		t.exchange.isTooLarge.Store(true)
		return 0, errTooLarge
	}
	if n > 0 {
		t.received = append(t.received, p[:n]...)
		t.exchange.recordResponse(t.received, t.isEventStream)
	}
	return n, err
}

// openNotificationStream proxies the stream on which an older server sends change
// notifications. The SDK alone would block the handshake until
// that stream opens, and fail every call once it had dropped a few times.
func (e *httpTransport) openNotificationStream(req *http.Request) *http.Response {
	events, eventWriter := io.Pipe()
	ctx := req.Context() // it ends with the connection
	context.AfterFunc(ctx, func() { eventWriter.Close() })
	go func() {
		var retry time.Duration
		for delay, opened := e.timing.minBackoff, false; ; delay = min(2*delay, e.timing.maxBackoff) {
			resp, err := e.sendWithRetries(req, nil)
			if err == nil && isEventStream(resp) {
				if opened {
					e.session.requestListing()
				}
				opened = true
				retry = copyEvents(eventWriter, resp.Body, retry)
			}
			if err == nil {
				resp.Body.Close()
			}
			rejection, isRejected := errors.AsType[*statusError](err)
			switch {
			case opened && isRejected && rejection.isSessionExpired:
				e.session.cancel(rejection)
				return
			case !opened && (err == nil || isRejected && rejection.status < 500):
				return // the server has no such stream
			case !sleepContext(ctx, max(delay, retry)):
				return
			}
		}
	}()
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStreamType}}, Body: events, Request: req,
	}
}

// copyEvents copies a stream until it ends, in whatever way. It returns the
// reconnection delay in its last "retry" field, or retry if it has none.
func copyEvents(to io.Writer, stream io.Reader, retry time.Duration) time.Duration {
	lines := bufio.NewReader(io.TeeReader(stream, to))
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return retry
		}
		if value, ok := bytes.CutPrefix(line, []byte("retry:")); ok && !continued {
			if ms, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 32); err == nil {
				retry = time.Duration(ms) * time.Millisecond
			}
		}
		continued = more
	}
}
