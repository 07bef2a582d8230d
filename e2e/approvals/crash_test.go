package approvals

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"harbor/e2e/harness"
	"harbor/internal/invoke/grant"
	"harbor/internal/testenv"
)

var (
	rounds = flag.Int("rounds", 1, "rounds of random scripts and kills for each store")
	seed   = flag.Uint64("seed", 1, "seed of the scripts, decisions and kills")
)

const (
	scriptsPerRound = 16
	killsPerRound   = 3
	resumerCount    = 3
	// concurrentRuns limits the runs in progress; otherwise the first kill would interrupt most of them.
	concurrentRuns = 4
)

// The seed fixes the scripts, the decisions and the request after which each
// kill comes. What is in flight at that moment is up to the scheduler.
func TestRandomScriptsSurviveKills(t *testing.T) {
	for store, env := range map[string]func(*testing.T) []string{
		"sqlite":   func(*testing.T) []string { return nil },
		"redis":    func(t *testing.T) []string { return buildRedisEnv(testenv.StartRedis(t).Addr) },
		"postgres": func(t *testing.T) []string { return buildStoreEnv(testenv.StartPostgres(t)) },
	} {
		t.Run(store, func(t *testing.T) {
			t.Parallel() // most of its time is spent waiting for leases to expire
			u := newUpstream(t)
			set := &replicaSet{
				t:         t,
				upstream:  u,
				workspace: u.newWorkspace(t, approvalRule, "", env(t)...),
				arrivals:  make(chan struct{}, 1),
				counts:    map[string]int{},
			}
			u.hook.Store(new(set.checkRequest))
			for round := 0; round < *rounds && !t.Failed(); round++ {
				set.runRound(2*round, false)
				set.runRound(2*round+1, true)
			}
			t.Logf("seed %d: %v", *seed, set.counts)
			if set.counts["kills"] == 0 || set.counts["writes"] == 0 {
				t.Error("expected at least one kill and one write")
			}
		})
	}
}

// replicaSet is two gateway replicas and a record of the approval decisions made on them.
type replicaSet struct {
	t         *testing.T
	upstream  *upstream
	workspace *harness.Workspace
	replicas  [2]atomic.Pointer[harness.Gateway]
	arrivals  chan struct{}
	counts    map[string]int
	// approved maps a tag to its approved value, denied is a set of tags,
	// and approvedForRun is a set keyed by run tag and request kind.
	approved, denied, approvedForRun sync.Map
	// policyRemoved is set while a replica may have no policy, so that only denials bind it.
	policyRemoved atomic.Bool
}

// restartReplica kills replica i, if there is one, and starts another.
func (set *replicaSet) restartReplica(i int) {
	if old := set.replicas[i].Load(); old != nil {
		old.KillProcess()
	}
	set.replicas[i].Store(set.workspace.ServeGateway("--tools", "scoped"))
}

// hashWithSeed returns a pseudorandom number that depends only on the seed and text.
func hashWithSeed(text string) int { return int(crc32.ChecksumIEEE(fmt.Append(nil, *seed, text)) >> 8) }

// checkRequest checks a request against the decisions made by then.
func (set *replicaSet) checkRequest(r request) {
	if r.Kind == "refunds" || r.Kind == "payouts" {
		run, _, _ := strings.Cut(r.Tag, "-")
		value, _ := set.approved.Load(r.Tag)
		_, denied := set.denied.Load(r.Tag)
		_, approvedForRun := set.approvedForRun.Load(run + r.Kind)
		if denied || value != r.Value && !approvedForRun && !set.policyRemoved.Load() {
			set.t.Errorf("%s %s was sent unapproved, with %q", r.Kind, r.Tag, r.Value)
		}
	}
	select {
	case set.arrivals <- struct{}{}:
	default:
	}
	time.Sleep(time.Duration(hashWithSeed(r.Tag)%8) * time.Millisecond)
}

// generatedRun is one generated script and the final result that each resumer received.
type generatedRun struct {
	*client
	code       string
	firstPause toolResult
	results    [resumerCount]toolResult
}

// setPolicy changes the rules, which running replicas reload asynchronously.
func (set *replicaSet) setPolicy(rules string) {
	set.workspace.WriteFile("services/shop/config.json", set.upstream.formatShopConfig(rules, ""))
}

// runRound resumes scripts while it kills replicas. If reloads is set, it also removes and restores the policy.
func (set *replicaSet) runRound(round int, reloads bool) {
	set.setPolicy(approvalRule)
	set.restartReplica(0)
	set.restartReplica(1)
	set.policyRemoved.Store(false)
	random := rand.New(rand.NewPCG(*seed, uint64(round)))
	generatedRuns := make([]*generatedRun, scriptsPerRound)
	for i := range generatedRuns {
		c := set.upstream.newClient(set.t, set.replicas[i%2].Load(), "scoped", "shop")
		c.runTag = fmt.Sprintf("r%dn%d", round, i)
		generatedRuns[i] = &generatedRun{client: c, code: c.buildScript((&generator{Rand: random}).generateScript())}
		if generatedRuns[i].firstPause = c.runScript(generatedRuns[i].code); !generatedRuns[i].firstPause.isPaused() {
			set.t.Fatalf("%s\ndid not pause: %s", generatedRuns[i].code, generatedRuns[i].firstPause.Text)
		}
	}

	if reloads {
		set.policyRemoved.Store(true)
		set.setPolicy("")
		set.restartReplica(0)
	}

	ctx, cancel := context.WithTimeout(set.t.Context(), 3*time.Minute)
	var resuming sync.WaitGroup
	defer resuming.Wait()
	defer cancel()
	done := make(chan struct{})
	for batch := range slices.Chunk(generatedRuns, scriptsPerRound/concurrentRuns) {
		resuming.Go(func() {
			for _, generated := range batch {
				set.resumeConcurrently(ctx, generated)
			}
		})
	}
	go func() { resuming.Wait(); close(done) }()
	for range killsPerRound {
		if !set.waitForRequests(1+random.IntN(3*scriptsPerRound), done) {
			break
		}
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		replicaIndex := random.IntN(2)
		if reloads {
			set.setPolicy([]string{"", approvalRule}[random.IntN(2)])
		}
		set.restartReplica(replicaIndex)
		set.counts["kills"]++
	}
	<-done
	for _, generated := range generatedRuns {
		if mismatch := set.findMismatch(generated); mismatch != "" {
			set.t.Errorf("%s\n%s\nresult: %s\nupstream: %v", mismatch, generated.code, generated.results[0].Text,
				set.upstream.listRequests(generated.runTag))
		}
	}
}

// waitForRequests waits until the upstream receives that many requests. It returns false if done closes first.
func (set *replicaSet) waitForRequests(requests int, done <-chan struct{}) bool {
	for range requests {
		select {
		case <-set.arrivals:
		case <-done:
			return false
		}
	}
	return true
}

func (set *replicaSet) resumeConcurrently(ctx context.Context, generated *generatedRun) {
	// Whatever the policy is, the script leads to its paused run. A dead replica gives an error.
	c := *generated.client
	c.gateway = set.replicas[0].Load()
	resent, err := c.tryScript(ctx, generated.code)
	if err == nil && resent.Approval.ID != generated.firstPause.Approval.ID {
		set.t.Errorf("%s\nwas sent again, and returned %s", generated.code, resent.Text)
	}
	var all sync.WaitGroup
	for i := range resumerCount {
		all.Go(func() { generated.results[i] = set.resumeUntilFinished(ctx, generated, i) })
	}
	all.Wait()
}

// resumeUntilFinished decides and resumes, on each replica in turn, until the run has a result.
func (set *replicaSet) resumeUntilFinished(ctx context.Context, generated *generatedRun, attempt int) toolResult {
	c, waiting := *generated.client, generated.firstPause
	for ; ctx.Err() == nil; attempt++ {
		c.gateway = set.replicas[attempt%2].Load()
		// It fails if another resumer has decided or the replica is dead, which the resume shows.
		_ = decideApproval(ctx, c.gateway, waiting.Approval.ID, set.chooseDecision(c.runTag, waiting))
		switch outcome, err := c.tryScript(ctx, waiting.Resume); {
		case err != nil || outcome.Code == "OVERLOADED":
			time.Sleep(20 * time.Millisecond)
		case outcome.isPaused():
			waiting = outcome
		default:
			return outcome
		}
	}
	return toolResult{}
}

// chooseDecision gives every resumer the same choice, and records it before it is made.
func (set *replicaSet) chooseDecision(run string, outcome toolResult) grant.Choice {
	choices := []grant.Choice{grant.Approve, grant.Approve, grant.Approve, grant.Approve, grant.Deny, grant.ApproveRest}
	choice := choices[hashWithSeed(path.Base(outcome.Approval.Calls[0].URL))%len(choices)]
	for _, call := range outcome.Approval.Calls {
		switch tag := path.Base(call.URL); choice {
		case grant.Deny:
			set.denied.Store(tag, true)
		case grant.ApproveRest:
			set.approvedForRun.Store(run+call.Operation+"s", true)
		default:
			set.approved.Store(tag, call.Body.Value)
		}
	}
	return choice
}

// findMismatch describes how a finished run differs from the recorded requests, or returns "".
func (set *replicaSet) findMismatch(generated *generatedRun) string {
	writes := map[string]request{}
	for _, r := range set.upstream.listRequests(generated.runTag) {
		if _, isDuplicate := writes[r.Tag]; isDuplicate {
			return r.Tag + " was sent twice"
		} else if r.Kind != "stock" {
			writes[r.Tag] = r
		}
	}
	set.counts["writes"] += len(writes)
	result := generated.results[0]
	if slices.ContainsFunc(generated.results[:], func(outcome toolResult) bool { return outcome.Text != result.Text }) {
		return fmt.Sprintf("the resumers received different results: %v", generated.results)
	}
	var mismatch string
	if result.Code == "OUTCOME_UNKNOWN" {
		set.counts["unknown"]++
		mismatch = checkProgress(result, writes)
	} else {
		set.counts["finished"]++
		mismatch = set.checkLog(generated.runTag, result, writes)
	}
	if mismatch == "" && len(writes) > 0 {
		return fmt.Sprintf("the result omits the writes %v", writes)
	}
	return mismatch
}

// checkLog deletes from writes the requests that the script logged.
func (set *replicaSet) checkLog(run string, result toolResult, writes map[string]request) string {
	var returned struct {
		Log map[string]struct {
			ID    int    `json:"id"`
			Value string `json:"value"`
			Error string `json:"error"`
		} `json:"log"`
	}
	if json.Unmarshal([]byte(result.Text), &returned) != nil || len(returned.Log) == 0 {
		return "the run did not return its log"
	}
	for step, logged := range returned.Log {
		tag := run + "-" + step
		if _, denied := set.denied.Load(tag); denied && logged.Error == "PERMISSION_DENIED" {
			set.counts["denied"]++
			continue
		}
		if r, sent := writes[tag]; !sent || r.ID != logged.ID || r.Value != logged.Value {
			return "the script and the upstream disagree on " + step
		}
		delete(writes, tag)
	}
	return ""
}

// checkProgress deletes from writes the requests that progress lists as completed or as OUTCOME_UNKNOWN.
func checkProgress(result toolResult, writes map[string]request) string {
	hasUnknownOutcome := false
	for _, call := range result.Progress.Calls {
		tag := path.Base(call.Endpoint)
		if call.Error == "OUTCOME_UNKNOWN" {
			hasUnknownOutcome = true
			delete(writes, tag)
			continue
		}
		if !call.OK || strings.HasPrefix(call.Endpoint, "/stock/") {
			continue
		}
		if call.IDs.ID == 0 || call.IDs.ID != writes[tag].ID {
			return "progress and the upstream disagree on " + tag
		}
		delete(writes, tag)
	}
	if !hasUnknownOutcome || result.Retryable {
		return "OUTCOME_UNKNOWN names no write, or is retryable"
	}
	return ""
}

func TestRandomEqualScriptsReportEveryWrite(t *testing.T) {
	u := newUpstream(t)
	workspace := u.newWorkspace(t, approvalRule, "")
	replicas := []*harness.Gateway{workspace.ServeGateway(), workspace.ServeGateway()}
	random := rand.New(rand.NewPCG(*seed, 0))
	writeCount := 0
	for range scriptsPerRound * *rounds {
		c := u.newClient(t, nil, "scoped", "shop")
		code := c.buildScript((&generator{Rand: random}).generateScript())
		results := make([]toolResult, 4)
		var sending sync.WaitGroup
		for i := range results {
			sender := *c
			sender.gateway = replicas[i%len(replicas)]
			sending.Go(func() { results[i], _ = sender.tryScript(t.Context(), code) })
		}
		sending.Wait()
		reportedIDs := map[int]bool{}
		for _, result := range results {
			if !result.isPaused() {
				t.Fatalf("%s\ndid not pause: %s", code, result.Text)
			}
			for _, call := range result.Progress.Calls {
				reportedIDs[call.IDs.ID] = true
			}
		}
		for _, r := range u.listRequests(c.runTag) {
			if r.Kind == "stock" {
				continue
			}
			writeCount++
			if !reportedIDs[r.ID] {
				t.Fatalf("%s\nno approval reports the write %+v", code, r)
			}
		}
	}
	if writeCount == 0 {
		t.Errorf("seed %d: no script sent a write before it paused", *seed)
	}
}
