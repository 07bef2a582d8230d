package quickjs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/pool"
	"harbor/internal/sandbox/quickjs"
	"harbor/internal/testenv"
)

var endlessScripts = map[string]string{
	"loop":       "for (;;) {}",
	"catching":   "for (;;) try { for (;;) {} } catch {}",
	"regexp":     "/(a+)+$/.test('a'.repeat(64) + '!')",
	"native":     "Array.prototype.indexOf.call({length: 2 ** 50}, 1)",
	"fill":       "const b = new Uint8Array(30e6); for (;;) b.fill(1)",
	"copy":       "const b = new Uint8Array(30e6); for (;;) b.copyWithin(1, 0)",
	"promises":   "for (;;) await null",
	"bigint":     "for (;;) (7n ** 300000n).toString()",
	"host calls": "const s = 'x'.repeat(8e6); for (;;) console.log(s)",
	"clock":      "for (;;) Date.now()",
	"TypeScript": "let n: number; " + strings.Repeat("a ? (b) : c => ", 60) + "d",
	"sort":       "const a = Array.from({length: 1e5}, Math.random); for (;;) a.toSorted()",
}

// measureOvershoot runs code until a deadline, and returns how much later it stopped.
func measureOvershoot(t testing.TB, code string) time.Duration {
	scripts, errDeadline := getTestPool(), errors.New("late")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, errDeadline)
	defer cancel()
	if _, err := scripts.RunJob(ctx, newJob(code), &echoHost{}); !errors.Is(err, errDeadline) {
		t.Fatalf("%s: actual %v, expected the deadline", code, err)
	}
	deadline, _ := ctx.Deadline()
	return time.Since(deadline)
}

func TestEndlessScriptsStopAtDeadline(t *testing.T) {
	for _, code := range endlessScripts {
		measureOvershoot(t, code)
		checkResults(t, [][2]string{{"1 + 1", "2"}})
	}
}

func BenchmarkDeadlineOvershoot(b *testing.B) {
	for name, code := range endlessScripts {
		b.Run(name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				worst = max(worst, measureOvershoot(b, code))
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-ms-late")
		})
	}
}

func TestMemoryAndStackLimitsCannotBeCaught(t *testing.T) {
	for code, expected := range map[string]string{
		"const a = []; for (let i = 0; i < 500; i++) a.push(new Uint8Array(1e6))": "64 MiB of memory",
		"const a = []; for (;;) a.push({a: [a.length]})":                          "64 MiB of memory",
		"new ArrayBuffer(2 ** 31 - 1)":                                            "64 MiB of memory",
		"let s = 'x'; for (;;) s = (s + s).toUpperCase()":                         "64 MiB of memory",
		"const f = () => f() + 1; f()":                                            "512 KiB of stack",
		"const f = async () => f(); await f()":                                    "512 KiB of stack",
		"JSON.parse('['.repeat(1e6))":                                             "512 KiB of stack",
		"eval('('.repeat(1e5))":                                                   "512 KiB of stack",
		"let p = {}; for (let i = 0; i < 1e5; i++) p = new Proxy(p, {}); p.x":     "512 KiB of stack",
	} {
		err := requireFailure(t, "try { "+code+" } catch { return 'caught' }")
		expectedKind := apierror.HeapLimit
		if strings.HasSuffix(expected, "stack") {
			expectedKind = apierror.StackLimit
		}
		if err.GetKind() != expectedKind || !strings.Contains(err.GetMessage(), expected) {
			t.Errorf("%s: actual kind %v: %v, expected %q", code, err.GetKind(), err, expected)
		}
	}
	checkResults(t, [][2]string{
		{"const f = n => n ? n + f(n - 1) : 0; f(1000)", "500500"},
		{"new Uint8Array(63 << 20).length", "66060288"},
		{"for (let i = 0; i < 300; i++) { const a = {b: new Uint8Array(1e6)}; a.a = a } return 'cycles are collected'",
			"cycles are collected"},
	})
}

func TestRunsShareNoGlobalState(t *testing.T) {
	for range 3 {
		checkResults(t, [][2]string{
			{"globalThis.secret = Object.prototype.leak = 'x'.repeat(3e6); Array.prototype.map = null; return 1", "1"},
			{"return [typeof secret, ({}).leak, [1].map(String)]", `["undefined",null,["1"]]`},
		})
	}
}

type unlimitedMemory struct{}

func (unlimitedMemory) ReserveMemory(_, _ int64) bool { return true }

func (unlimitedMemory) ReleaseMemory(int64) {}

func TestReusedInstanceMemoryIsCleared(t *testing.T) {
	engine := testenv.MustValue(quickjs.NewEngine(
		quickjs.Options{CacheDir: getTestOptions().CacheDir, Memory: unlimitedMemory{}, Log: slog.Default()}))
	defer engine.Close()
	const marker = "marker-of-the-first-run"
	first := newJob(`const f = n => n ? f(n - 1) : JSON.stringify(Array(5e4).fill("` + marker + `")); f(500).length`)
	for _, job := range []*sandbox.Job{first, newJob("1")} {
		_, err := engine.RunJob(t.Context(), job, &echoHost{})
		testenv.RequireNoError(t, err)
	}
	memories := engine.ListIdleMemories()
	if len(memories) != 1 {
		t.Fatalf("%d idle instances, expected the one that was reused", len(memories))
	}
	if strings.Contains(string(memories[0]), marker) {
		t.Error("the first run's text is still in memory")
	}
}

func TestSeedDeterminesRandomValues(t *testing.T) {
	job := newJob("[Math.random(), crypto.randomUUID()]")
	first := requireResult(t, job)
	if second := requireResult(t, job); second != first {
		t.Errorf("the same seed gave %s, then %s", first, second)
	}
	other := requireResult(t, newJob(job.Code))
	for part := range strings.SplitSeq(first, ",") {
		if strings.Contains(other, part) {
			t.Errorf("two runs drew %s", part)
		}
	}
}

func TestManyWaitingRunsKeepTheirOwnHeaps(t *testing.T) {
	const runs = quickjs.ParkingThreshold + 12
	var arrived, done sync.WaitGroup
	arrived.Add(runs)
	for i := range runs {
		done.Go(func() {
			host := &echoHost{beforeEvent: sync.OnceFunc(func() { arrived.Done(); arrived.Wait() })}
			code := fmt.Sprintf(`const filler = Array(%d).fill(%[1]d);
				const a = await echo('{"n":%[1]d}'), b = await echo('{"n":1}'); filler.length + a.n + b.n`, i*50)
			output, err := getTestPool().RunJob(t.Context(), newJob(code), host)
			if expected := fmt.Sprint(i*100 + 1); err != nil || output.Result.Head != expected {
				t.Errorf("run %d: actual %q, %v, expected %s", i, output.Result.Head, err, expected)
			}
		})
	}
	done.Wait()
	if stats := getTestPool().GetStats(); stats != (pool.Stats{}) {
		t.Errorf("after all runs ended: %+v", stats)
	}
}

func TestAdmissionIsBounded(t *testing.T) {
	options := getTestOptions()
	options.MaxRuns, options.MaxMemoryMB = 2, 16
	scripts := pool.NewPool(options)
	defer scripts.Close()
	runScript := func(code string, wait func()) error {
		_, err := scripts.RunJob(t.Context(), newJob(code), &echoHost{beforeEvent: wait})
		return err
	}
	expectOverloaded := func(err error) {
		if e := apierror.FromError(err, 0); e.GetKind() != apierror.CapacityExceeded || !e.IsRetryable() {
			t.Errorf("actual %v, expected a retryable OVERLOADED", err)
		}
	}
	if err := runScript("const b = new Uint8Array(10 << 20); await echo('1')", func() {
		expectOverloaded(runScript("new Uint8Array(4 << 20).length", nil))
		if err := runScript("await echo('1')", func() { expectOverloaded(runScript("1", nil)) }); err != nil {
			t.Errorf("a small run beside a large one: %v", err)
		}
	}); err != nil {
		t.Error(err)
	}
}

// BenchmarkWithConcurrentBusyLoops shows what spinning scripts cost an ordinary one.
func BenchmarkWithConcurrentBusyLoops(b *testing.B) {
	for _, busyLoopCount := range []int{0, 1, 16} {
		b.Run(fmt.Sprint(busyLoopCount), func(b *testing.B) {
			ctx, cancel := context.WithCancel(b.Context())
			var busyLoops sync.WaitGroup
			for range busyLoopCount {
				busyLoops.Go(func() { _, _ = getTestPool().RunJob(ctx, newJob("for (;;) {}"), &echoHost{}) })
			}
			time.Sleep(time.Second)
			for b.Loop() {
				requireResult(b, newJob("await echo('1')"))
			}
			cancel()
			busyLoops.Wait()
		})
	}
}
