package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"harbor/internal/apierror"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
	"harbor/internal/upstream"
)

func TestCatalogAndResponses(t *testing.T) {
	runOnEveryTransport(t, slowBackoff, func(t *testing.T, c *testClient) {
		tools := c.requireCatalog()
		if len(tools.Operations) != 11 || tools.Description != "Tools for tests." || len(tools.Warnings) > 0 {
			t.Errorf("%d tools, description %q, warnings %q", len(tools.Operations), tools.Description, tools.Warnings)
		}
		for name, expected := range map[string][2]bool{
			"echo": {false, false}, "picture": {true, false}, "record": {true, true},
		} {
			if op := tools.GetOperation(name); [2]bool{op.Write, op.Destructive} != expected {
				t.Errorf("%s: write %t, destructive %t", name, op.Write, op.Destructive)
			}
		}

		const exact = `{"z":9007199254740993,"a":[-123456789012345678901234567890,21000000,1.10]}`
		response := c.callTool("echo", exact)
		if response.Data.GetRaw() != exact || response.Failed || response.Status != 200 {
			t.Errorf("echo gave %+v", response)
		}

		for _, name := range []string{"list-issues", "listIssues"} {
			if actual := c.callTool(name, `{"repo":"harbor"}`).Data.GetRaw(); actual != `{"repo":"harbor"}` {
				t.Errorf("%s gave %s", name, actual)
			}
		}

		response = c.callTool("picture", `null`)
		assertContains(t, response.Result.GetRaw(), `"mimeType":"image/png"`, `"data":"cG5n"`, `"isError":true`)
		if !response.Failed || response.Data.GetText() != "a \"b\"\nc" {
			t.Errorf("picture gave %s", response.Data.GetRaw())
		}
	})
}

func TestArgumentsAreValidatedAndEncoded(t *testing.T) {
	t.Parallel()
	c := connectClient(t, newFakeServerConfig("server"), slowBackoff)
	_, err := c.tryCallTool("list-issues", `{"limit":"many","rpo":"x"}`)
	_ = requireAPIError(t, err, apierror.InvalidArguments, "limit", "rpo", "repo")

	req, err := c.PrepareRequest(c.requireCatalog().GetOperation("list-issues"),
		jsontree.MustParse(`{"repo":{"$harborBytes":"cG5n","name":"a.png"}}`), "")
	if err != nil {
		t.Fatal(err)
	}
	values, err := req.Values()
	diff := cmp.Diff(map[string]any{"repo": "cG5n", "limit": int64(30)}, values.Args)
	if err != nil || diff != "" || string(req.Body) != `{"repo":"cG5n"}` {
		t.Errorf("body %s, %v\n%s", req.Body, err, diff)
	}
}

func TestAllowTools(t *testing.T) {
	t.Parallel()
	service := newFakeServerConfig("server")
	service.MCP.AllowTools = []string{"echo", "list_issues"}
	tools := connectClient(t, service, slowBackoff).requireCatalog()
	if len(tools.Operations) != 1 || tools.GetOperation("echo") == nil {
		t.Errorf("%d tools", len(tools.Operations))
	}
	assertContains(t, strings.Join(tools.Warnings, "\n"), `"list_issues"`, "Did you mean list-issues?")
}

func TestCallsRunConcurrently(t *testing.T) {
	runOnEveryTransport(t, slowBackoff, func(t *testing.T, c *testClient) {
		var calls sync.WaitGroup
		for i := range 8 { // No call completes until all have arrived.
			calls.Go(func() {
				args := fmt.Sprintf(`{"i":%d}`, i)
				if response, err := c.tryCallTool("meet", args); err != nil || response.Data.GetRaw() != args {
					t.Errorf("call %d gave %v, %v", i, response, err)
				}
			})
		}
		calls.Wait()
	})
}

func TestListChangeGivesANewCatalog(t *testing.T) {
	runOnEveryTransport(t, fastBackoff, func(t *testing.T, c *testClient) {
		before := c.requireCatalog()
		// The stream of changes opens in the background, so the first may be missed.
		testenv.WaitUntil(t, "the new tool is listed", func() bool {
			c.callTool("grow", `{}`)
			time.Sleep(30 * time.Millisecond)
			return c.requireCatalog().GetOperation("grown") != nil
		})
		if c.callTool("grown", `{}`); before.GetOperation("grown") != nil {
			t.Error("the old catalog changed")
		}
	})
}

func TestLostWriteIsNotSentAgain(t *testing.T) {
	runOnEveryTransport(t, slowBackoff, func(t *testing.T, c *testClient) {
		c.header = map[string][]string{"Idempotency-Key": {"k"}}
		args, count := newCallRecorder(t, true)
		_, err := c.tryCallTool("record", args)
		apiErr := requireAPIError(t, err, apierror.OutcomeUnknown, "record")
		if apiErr.IsRetryable() || apiErr.IsUnsent() {
			t.Errorf("error = %+v", apiErr)
		}
		if c.callTool("echo", `{}`); count() != 1 {
			t.Errorf("the write arrived %d times", count())
		}

		args, count = newCallRecorder(t, true)
		if c.callTool("peek", args); count() != 2 {
			t.Errorf("a lost read arrived %d times, expected a retry", count())
		}
	})
}

func TestTimeoutDistinguishesSentFromUnsent(t *testing.T) {
	runOnEveryTransport(t, slowBackoff, func(t *testing.T, c *testClient) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 300*time.Millisecond, errRequestTimeout)
		defer cancel()
		_, err := callUpstream(ctx, c, "hang", `{}`, nil)
		_ = requireAPIError(t, err, apierror.OutcomeUnknown, "did not respond within")

		args, count := newCallRecorder(t, false)
		_, err = callUpstream(ctx, c, "record", args, nil)
		if !requireAPIError(t, err, apierror.UpstreamFailure).IsUnsent() {
			t.Error("a call that began too late is not marked unsent")
		}
		if c.callTool("echo", `{}`); count() > 0 || strings.Contains(c.readLog(), "lost") {
			t.Errorf("%d late writes; log:\n%s", count(), c.readLog())
		}
	})
}

func TestRequestsAreBounded(t *testing.T) {
	t.Parallel()
	timeouts := slowBackoff
	timeouts.requestTimeout = 100 * time.Millisecond
	_, err := connectClient(t, newFakeServerConfig("server"), timeouts).tryCallTool("hang", `{}`)
	_ = requireAPIError(t, err, apierror.OutcomeUnknown, "within 100ms")
}

func TestResponseOverSizeLimitFails(t *testing.T) {
	runOnEveryTransport(t, slowBackoff, func(t *testing.T, c *testClient) {
		_, err := c.tryCallTool("huge", `{}`)
		_ = requireAPIError(t, err, apierror.UpstreamFailure, "16 MiB")
		if !errors.Is(err, upstream.ErrTooLarge) {
			t.Errorf("the breaker would count %v", err)
		}
		c.callTool("echo", `{}`)
	})
}

func TestCloseEndsCalls(t *testing.T) {
	runOnEveryTransport(t, slowBackoff, func(t *testing.T, c *testClient) {
		time.AfterFunc(300*time.Millisecond, func() { c.Close() })
		_, err := c.tryCallTool("hang", `{}`)
		_ = requireAPIError(t, err, apierror.OutcomeUnknown)
		if strings.Contains(err.Error(), "did not respond within") {
			t.Error("the call ran on to its deadline")
		}
		_, err = c.tryCallTool("echo", `{}`)
		_ = requireAPIError(t, err, apierror.UpstreamFailure, "shut down")
	})
}
