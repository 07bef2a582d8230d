package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// frame is a line to be written to a subprocess.
type frame struct {
	text []byte
	// written gets the number of bytes that the pipe took.
	written chan int
}

func (c *subprocess) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *subprocess) SessionID() string { return "" }

// Write hands a message to the writing goroutine, so that a subprocess which has
// stopped reading blocks no caller past its deadline, and no line is left half written.
func (c *subprocess) Write(ctx context.Context, message jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(message)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	exchange := c.pendingRequests.trackRequest(ctx, message)
	f := frame{append(text, '\n'), make(chan int, 1)}
	select {
	case c.frames <- f:
		exchange.addSentCount(1)
	case <-c.exited:
		return c.reportClosedPipe()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case n := <-f.written:
		if n == len(f.text) {
			return nil
		}
		if n == 0 {
			exchange.addSentCount(-1)
		}
		return c.reportClosedPipe()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *subprocess) writeFrames() {
	for {
		select {
		case f := <-c.frames:
			n, _ := c.stdin.Write(f.text) // A short write reports the failure.
			f.written <- n
		case <-c.exited:
			return
		}
	}
}

// Read returns the next message. Any other line, such as a banner, is logged.
func (c *subprocess) Read(context.Context) (jsonrpc.Message, error) {
	for c.lines.Scan() {
		line := bytes.TrimPrefix(c.lines.Bytes(), []byte("\ufeff"))
		message, err := jsonrpc.DecodeMessage(line)
		if err != nil {
			c.stdoutLogger.logLine("skipped a line on the MCP server's stdout that is not a message", line)
			continue
		}
		if exchange := c.pendingRequests.takeExchange(message); exchange != nil {
			exchange.recordResponse(slices.Clone(line), false)
		}
		return message, nil
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		c.onFailure(errTooLarge)
		return nil, errTooLarge
	}
	return nil, c.reportClosedPipe()
}
