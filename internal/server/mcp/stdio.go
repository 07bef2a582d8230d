package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio serves the local user until in or ctx ends, and returns once every request that was read has
// received its response.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := make(chan inputLine)
	stdout := &stdoutWriter{out: out, shutdown: ctx.Done()}
	c := &lineConn{
		out:             stdout,
		lines:           lines,
		stop:            ctx.Done(),
		closed:          make(chan struct{}),
		responseWritten: make(chan struct{}, 1),
		pending:         map[jsonrpc.ID]*pendingResponse{},
	}
	go c.readLines(in, lines)
	err := s.sdkServer.Run(context.WithoutCancel(ctx), c)
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Join(err, stdout.err)
}

// lineConn is the stdio transport. The SDK's transport drops pending responses when its input closes, and
// closes the connection at the first malformed line.
type lineConn struct {
	// Only Read uses these fields.
	lines      <-chan inputLine // closed at the end of the input
	stop       <-chan struct{}
	isDraining bool
	queue      []jsonrpc.Message

	closed          chan struct{}
	closeOnce       sync.Once
	responseWritten chan struct{}

	mu      sync.Mutex // guards the fields below
	out     io.Writer
	pending map[jsonrpc.ID]*pendingResponse
}

type inputLine struct {
	text    []byte
	tooLong bool
}

// responseGroup collects the responses to one input line, which may be a batch.
type responseGroup struct {
	isBatch      bool
	pendingCount int
	responses    [][]byte
}

type pendingResponse struct {
	group     *responseGroup
	cancelled bool
}

func (c *lineConn) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) readLines(in io.Reader, lines chan<- inputLine) {
	defer close(lines)
	reader := bufio.NewReaderSize(in, 64<<10)
	var line inputLine
	for {
		part, err := reader.ReadSlice('\n')
		if line.tooLong = line.tooLong || len(line.text)+len(part) > maxMessageBytes; !line.tooLong {
			line.text = append(line.text, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		select {
		case lines <- line:
			line = inputLine{}
		case <-c.closed:
			return
		}
		if err != nil {
			return
		}
	}
}

// Read delays io.EOF until no response is pending.
func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.queue) == 0 {
		if c.isDraining && c.isIdle() {
			return nil, io.EOF
		}
		select {
		case line, ok := <-c.lines:
			if !ok {
				c.lines, c.isDraining = nil, true
			} else if err := c.enqueueLine(line); err != nil {
				return nil, err
			}
		case <-c.stop:
			c.stop, c.isDraining = nil, true
		case <-c.responseWritten:
		case <-c.closed:
			return nil, io.EOF
		}
	}
	msg := c.queue[0]
	c.queue = c.queue[1:]
	return msg, nil
}

func (c *lineConn) isIdle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.pending) == 0
}

// enqueueLine queues the messages of line, and writes an error response for each invalid one. It fails only if that
// write fails.
func (c *lineConn) enqueueLine(line inputLine) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	group := &responseGroup{}
	text := bytes.TrimSpace(bytes.TrimPrefix(line.text, []byte("\uFEFF")))
	var items []jsontext.Value
	switch {
	case line.tooLong:
		group.addError(jsonrpc.CodeInvalidRequest, errTooLarge.Error())
	case len(text) == 0:
		return nil
	case text[0] == '[' && json.Unmarshal(text, &items, lenientJSON) == nil && len(items) > 0:
		group.isBatch = true
	default:
		items = []jsontext.Value{text}
	}
	for _, item := range items {
		msg, err := jsonrpc.DecodeMessage(item)
		request, _ := msg.(*jsonrpc.Request)
		switch {
		case err != nil && !item.IsValid(lenientJSON):
			group.addError(jsonrpc.CodeParseError, "each line must be one JSON value")
		case err != nil:
			group.addError(jsonrpc.CodeInvalidRequest, "not a JSON-RPC 2.0 message: "+err.Error())
		case request == nil || !request.IsCall():
			c.queue = append(c.queue, msg)
		case c.pending[request.ID] != nil:
			group.addError(jsonrpc.CodeInvalidRequest, "a request with that id is still in progress")
		default:
			c.pending[request.ID] = &pendingResponse{group: group}
			group.pendingCount++
			c.queue = append(c.queue, msg)
		}
	}
	return c.writeIfComplete(group)
}

func (group *responseGroup) addError(code int64, message string) {
	response, _ := json.Marshal(map[string]any{ // Strings and numbers always encode.
		"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": code, "message": message},
	}, lenientJSON, json.Deterministic(true))
	group.responses = append(group.responses, response)
}

// DropResponse is called by the SDK when the client has cancelled request id and expects no response.
func (c *lineConn) DropResponse(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pending := c.pending[id]; pending != nil {
		pending.cancelled = true
	}
}

func (c *lineConn) Write(_ context.Context, msg jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	response, _ := msg.(*jsonrpc.Response)
	if response == nil || c.pending[response.ID] == nil {
		return c.writeIfComplete(&responseGroup{responses: [][]byte{text}})
	}
	pending := c.pending[response.ID]
	delete(c.pending, response.ID)
	select {
	case c.responseWritten <- struct{}{}:
	default:
	}
	pending.group.pendingCount--
	if !pending.cancelled {
		pending.group.responses = append(pending.group.responses, text)
	}
	return c.writeIfComplete(pending.group)
}

// writeIfComplete writes group once all of its responses have arrived.
func (c *lineConn) writeIfComplete(group *responseGroup) error {
	if group.pendingCount > 0 || len(group.responses) == 0 {
		return nil
	}
	line := group.responses[0]
	if group.isBatch {
		line = append(append([]byte("["), bytes.Join(group.responses, []byte(","))...), ']')
	}
	_, err := c.out.Write(append(line, '\n'))
	return err
}
