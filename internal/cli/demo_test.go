package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	usersState := t.TempDir()
	variables := map[string]string{
		"MCP_PORT": fmt.Sprint(taken.Addr().(*net.TCPAddr).Port), "HARBOR_STATE_DIR": usersState,
		"HARBOR_TOKEN": "the-users-own-token",
	}
	printed, stdout := io.Pipe()
	e := &environment{stdout: stdout, stderr: t.Output(), lookupEnv: func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	}}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		defer stdout.Close()
		cmd := newDemoCommand(e)
		cmd.SetArgs([]string{})
		ended <- cmd.ExecuteContext(ctx)
	}()

	var shown string
	for lines := bufio.NewScanner(printed); !strings.Contains(shown, "plain directories") && lines.Scan(); {
		shown += lines.Text() + "\n"
	}
	find := func(pattern string) string {
		t.Helper()
		match := regexp.MustCompile(pattern).FindStringSubmatch(shown)
		if match == nil {
			t.Fatalf("nothing matches %s in:\n%s", pattern, shown)
		}
		return match[len(match)-1]
	}
	find(`types\.\s+shop\.refundOrder \(op\)`)
	find(`needs an id from shop\.listOrders`)
	find(`=> \[{"order":"ord_1003","sku":"lantern","short":3},{"order":"ord_1005","sku":"compass","short":3}\]`)
	find(`(?s)Paused .*/refunds.*large-refund.*Approved .*Resumed .*` +
		`=> {"refund":{"id":"ref_1","orderId":"ord_1002","amountCents":18900},"ticket":"closed"}`)
	if strings.Contains(shown, variables["HARBOR_TOKEN"]) {
		t.Errorf("the user's token is shown:\n%s", shown)
	}

	// A client that follows the printed instructions sees the one refund.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, find(`MCP endpoint +(\S+)`), strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute","arguments":
		{"code":"return 'refunded ' + (await harbor.shop.getOrder({orderId: 'ord_1002'})).data.refundedCents"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{
		"Authorization": {find(`Header +Authorization: (.+)`)}, "Content-Type": {"application/json"},
		"Accept": {"application/json"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(response.Body)
	response.Body.Close()
	if !strings.Contains(string(body), `"refunded 18900"`) {
		t.Errorf("actual %s: %s", response.Status, body)
	}

	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(find(`at once: (.+)`)); !os.IsNotExist(err) {
		t.Errorf("the temporary directory is left: %v", err)
	}
	if left, _ := os.ReadDir(usersState); len(left) > 0 {
		t.Errorf("the user's state directory has %v", left)
	}
}
