package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

const handshake = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26",` +
	`"capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// startStdio serves on a pair of pipes, and closes the output when it is done.
func (f *fixture) startStdio(ctx context.Context, t *testing.T) (io.WriteCloser, io.Reader) {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	go func() { stdout.CloseWithError(f.mcpServer.ServeStdio(ctx, stdin, stdout)) }()
	t.Cleanup(func() { in.Close(); out.Close() })
	return in, out
}

type stdioClient struct {
	t   *testing.T
	in  io.WriteCloser
	out *bufio.Reader
}

func (f *fixture) connectStdioClient(ctx context.Context, t *testing.T) stdioClient {
	t.Parallel()
	in, out := f.startStdio(ctx, t)
	c := stdioClient{t, in, bufio.NewReader(out)}
	c.writeInput("\uFEFF" + handshake)
	c.assertNextLine(`"harbor"`)
	return c
}

func (c stdioClient) writeInput(text string) {
	c.t.Helper()
	_, err := fmt.Fprint(c.in, text)
	testenv.RequireNoError(c.t, err)
}

func (c stdioClient) assertNextLine(parts ...string) {
	c.t.Helper()
	line, err := c.out.ReadString('\n')
	testenv.RequireNoError(c.t, err)
	response{body: line}.assertResponse(c.t, 0, parts...)
}

func (c stdioClient) assertEOF() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.out); len(rest) > 0 || err != nil {
		c.t.Errorf("the output ended with %q, %v", rest, err)
	}
}

func TestStdioListsToolsBeforeServicesLoad(t *testing.T) {
	f := newFixture(t, "", nil)
	c := f.connectStdioClient(t.Context(), t)
	c.writeInput(formatToolCall(1, "echo", "") + "\r\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}` + "\n")
	c.assertNextLine(`"id":2`, `"echo"`)
	f.loadServices()
	c.assertNextLine(`"id":1`, `"result"`)
}

func TestStdioWritesPendingResponsesAtShutdown(t *testing.T) {
	for _, shutdownCause := range []string{"closed", "signalled"} {
		t.Run(shutdownCause, func(t *testing.T) {
			f := newFixture(t, "", nil).loadServices()
			ctx, signal := context.WithCancel(t.Context())
			defer signal()
			c := f.connectStdioClient(ctx, t)
			c.writeInput(formatToolCall(1, "wait", "") + "\n" + formatToolCall(2, "wait", "") + "\n")
			receiveValue(t, "one run", f.tools.started)
			receiveValue(t, "a concurrent run", f.tools.started)
			if shutdownCause == "closed" {
				c.writeInput(formatToolCall(3, "echo", "")) // A last line needs no newline.
				c.in.Close()
				c.assertNextLine(`"id":3`)
			} else {
				signal()
			}
			close(f.tools.release)
			c.assertNextLine("released")
			c.assertNextLine("released")
			c.assertEOF()
		})
	}
}

func TestStdioContinuesAfterMalformedLines(t *testing.T) {
	f := newFixture(t, "", nil).loadServices()
	c := f.connectStdioClient(t.Context(), t)
	for line, expected := range map[string]string{
		"hello":                                "-32700",
		`{"id":1}`:                             "-32600",
		"[]":                                   "-32600",
		strings.Repeat("x", maxMessageBytes+1): "4 MiB",
	} {
		c.writeInput("\n" + line + "\n")
		c.assertNextLine(expected, `"id":null`)
	}
	c.writeInput("[" + formatToolCall(1, "echo", "") + ",7," + formatToolCall("1", "rich", "") + "]\n")
	c.assertNextLine(`[{`, `"id":1,`, `"id":"1"`, "-32600", "image/png")

	c.writeInput(formatToolCall(5, "wait", "") + "\n" + formatToolCall(5, "echo", "") + "\n")
	c.assertNextLine("still in progress")
	receiveValue(t, "the run", f.tools.started)
	c.writeInput(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5}}` + "\n")
	c.in.Close()
	c.assertEOF()
}
