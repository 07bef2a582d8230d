//go:build unix

package replicas

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/testenv"
)

const secretKey = "HARBOR_SECRET_KEY=test-secret-key-0123456789-0123456789abc"

// replica is a gateway behind a load balancer, which sends it no requests once it is deregistered.
type replica struct {
	*harness.Gateway
	cmd          *exec.Cmd
	deregistered atomic.Bool
}

type cluster []*replica

// startCluster starts three replicas that share a Redis and no state directory.
func startCluster(t *testing.T, files map[string]string, flags []string, env ...string) (c cluster) {
	// The long timeout keeps a loaded machine from being treated as an outage.
	url := "redis://" + testenv.StartRedis(t).Addr + "?read_timeout=30s"
	env = append(env, secretKey, "REDIS_URL="+url, "HARBOR_STORE="+url, "TOKEN_CACHE_TYPE=redis",
		"IDEMPOTENCY_TYPE=redis")
	for range 3 {
		workspace := harness.NewWorkspace(t, files, env...)
		cmd := workspace.NewCommand(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
		c = append(c, &replica{Gateway: workspace.StartGateway(cmd), cmd: cmd})
	}
	return c
}

// selectReplica is round robin over the registered replicas.
func (c cluster) selectReplica(n int) *replica {
	for c[n%len(c)].deregistered.Load() {
		n++
	}
	return c[n%len(c)]
}

// shop is a cluster with one service, whose callers are introspected and whose writes are keyed.
type shop struct {
	cluster
	api *upstream
	idp *provider
}

func startShop(t *testing.T) shop {
	s := shop{api: newUpstream(t), idp: newProvider(t)}
	s.cluster = startCluster(t, s.api.addService(nil, "shop", object{"auth": s.idp.buildIntrospectionConfig()}), nil)
	for _, r := range s.cluster {
		testenv.MustValue(executeScript(t.Context(), r.Gateway, "warm-up", "shop", buildRequestScript("GET", "/ping")))
	}
	return s
}

// sendOrder uses a separate caller for each id, since a caller's later write invalidates earlier idempotency records.
func sendOrder(t testing.TB, g *harness.Gateway, id string) (harness.Result, error) {
	return executeScript(t.Context(), g, "buyer-"+id, "shop", buildRequestScript("POST", "/orders/"+id))
}

func TestReplicasShareValidationsAndClaims(t *testing.T) {
	s := startShop(t)
	for round := range 15 {
		id := fmt.Sprint(round)
		var replays atomic.Int64
		placeOrder := func(n int) {
			result, err := sendOrder(t, s.selectReplica(n).Gateway, id)
			if err != nil || result.Text != `{"count":1}` {
				t.Errorf("order %s: unexpected result %s, %v", id, result.Text, err)
			}
			if strings.Contains(result.Notes, "replay") {
				replays.Add(1)
			}
		}
		var senders sync.WaitGroup
		expected := int64(9 + 3 - 1)
		// Every third round starts with one request alone.
		if round%3 == 0 {
			placeOrder(round / 3)
			expected++
		}
		for n := range 9 {
			senders.Go(func() { placeOrder(n) })
		}
		senders.Wait()
		for n := range 3 {
			placeOrder(n)
		}
		sent, introspectionCount := s.api.countRequests("/orders/"+id), s.idp.countRequests("buyer-"+id)
		if sent != 1 || introspectionCount != 1 || replays.Load() != expected {
			t.Errorf("order %s was sent %d times and replayed %d times, and its token was introspected %d times", id,
				sent, replays.Load(), introspectionCount)
		}
	}
}

func TestKilledReplicaLosesOnlyInFlightRequests(t *testing.T) {
	s := startShop(t)
	killedReplica := s.cluster[0]
	var killed atomic.Bool
	var lost sync.Map
	placeOrder := func(r *replica, id string) error {
		result, err := sendOrder(t, r.Gateway, id)
		switch {
		case err != nil && r == killedReplica && killed.Load():
			killedReplica.deregistered.Store(true)
			lost.Store(id, true)
		case err != nil || result.Text != `{"count":1}`:
			return fmt.Errorf("order %s: unexpected result %s, %w", id, result.Text, err)
		}
		return nil
	}
	load := startLoad(t, 6, func(n int) error { return placeOrder(s.selectReplica(n), fmt.Sprint(n)) })
	blockedWrite := make(chan error, 1)
	go func() { blockedWrite <- placeOrder(killedReplica, "held") }()
	testenv.WaitUntil(t, "the blocked write has arrived", func() bool {
		return s.api.countRequests("/orders/held") == 1
	})
	load.waitForResponses(60)
	killed.Store(true)
	killedReplica.KillProcess()
	load.waitForResponses(60)
	load.stopClients()
	if err := <-blockedWrite; err != nil {
		t.Fatal(err)
	}
	s.api.release()

	// The clients retry the lost requests, and the other replicas duplicate no write.
	var retries sync.WaitGroup
	for key := range lost.Range {
		retries.Go(func() {
			id := key.(string)
			result, err := sendOrder(t, s.cluster[1].Gateway, id)
			unknown, sent := strings.Contains(result.Text, "OUTCOME_UNKNOWN"), s.api.countRequests("/orders/"+id)
			if sent > 1 || !unknown && (err != nil || sent == 0 || id == "held") {
				t.Errorf("order %s was sent %d times, and its retry returned %s, %v", id, sent, result.Text, err)
			}
		})
	}
	retries.Wait()
	if _, ok := lost.Load("held"); !ok {
		t.Error("the kill interrupted no write")
	}
}

func TestReplicaWithInvalidSettingsExits(t *testing.T) {
	workspace := harness.NewWorkspace(t, nil, "TOKEN_CACHE_TYPE=redis", "REDIS_URL=redis://127.0.0.1/first")
	for _, transport := range []string{"--listen=127.0.0.1:0", "--stdio"} {
		_, stderr, status := workspace.RunCommand("serve", transport)
		if status != 1 || !strings.Contains(stderr, "REDIS_URL") {
			t.Errorf("%s: exit status %d\n%s", transport, status, stderr)
		}
	}
}

func TestSIGTERMLosesNoRequest(t *testing.T) {
	s := startShop(t)
	drainingReplica := s.cluster[0]
	load := startLoad(t, 6, func(n int) error {
		_, err := sendOrder(t, s.selectReplica(n).Gateway, fmt.Sprint(n))
		return err
	})
	blockedWrite := make(chan error, 1)
	go func() {
		_, err := sendOrder(t, drainingReplica.Gateway, "held")
		blockedWrite <- err
	}()
	testenv.WaitUntil(t, "the blocked write has arrived", func() bool {
		return s.api.countRequests("/orders/held") == 1
	})
	load.waitForResponses(30)

	testenv.RequireNoError(t, drainingReplica.Process.Signal(syscall.SIGTERM))
	testenv.WaitUntil(t, "/ready fails", func() bool {
		status, _ := drainingReplica.FetchPath("/ready", "")
		return status == http.StatusServiceUnavailable
	})
	load.waitForResponses(15) // A load balancer takes a while to notice.
	drainingReplica.deregistered.Store(true)
	load.waitForResponses(30)
	load.stopClients()
	testenv.WaitUntil(t, "the listener has closed", func() bool {
		connection, err := net.Dial("tcp", strings.TrimPrefix(drainingReplica.URL, "http://"))
		if err == nil {
			connection.Close()
		}
		return err != nil
	})

	s.api.release()
	if err := <-blockedWrite; err != nil {
		t.Errorf("the run in progress: %v", err)
	}
	<-drainingReplica.Exited
	if !drainingReplica.cmd.ProcessState.Success() {
		t.Errorf("the replica ended with %v", drainingReplica.cmd.ProcessState)
	}
	if result, err := sendOrder(t, s.cluster[1].Gateway, "held"); err != nil || result.Text != `{"count":1}` {
		t.Errorf("the drained write was not recorded for the others: %s, %v", result.Text, err)
	}
}
