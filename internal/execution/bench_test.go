package execution_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

// Each iteration is a whole tool call with one request to a loopback upstream.
func BenchmarkCall(b *testing.B) {
	rules := make([]string, 20)
	for i := range rules {
		rules[i] = fmt.Sprintf(`{"when":"has(args.limit) && args.limit > %d && caller.id != 'admin'","effect":"block"}`,
			100+i)
	}
	g := newGateway(b, map[string]string{"noPolicy": "", "twentyRules": strings.Join(rules, ","),
		"idleApprovalRule": approveRefunds})
	for _, service := range []string{"noPolicy", "twentyRules", "idleApprovalRule"} {
		call := func(b *testing.B) {
			if result := g.ExecuteScript(service,
				`return (await harbor.`+service+`.read({kind: "small", limit: 10})).ok`); result.Text != "true" {
				b.Fatal(result.Text)
			}
		}
		b.Run(service, func(b *testing.B) {
			call(b)
			b.ReportAllocs()
			for b.Loop() {
				call(b)
			}
		})
	}
}

// The script reads, in the large case 1 MB, and then refunds. The store is SQLite.
func BenchmarkApproval(b *testing.B) {
	g := newGateway(b, map[string]string{"shop": approveRefunds})
	runs := 0
	for _, size := range []string{"small", "large"} {
		script := func() string {
			runs++
			return fmt.Sprintf(`await harbor.shop.read({kind: %q}); return (await harbor.shop.refund({n: %d})).ok`,
				size, runs)
		}
		g.approveResult(g.ExecuteScript("shop", script()))
		b.Run("pause/"+size, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if result := g.ExecuteScript("shop", script()); result.ApprovalURL == "" {
					b.Fatal(result.Text)
				}
			}
		})
		b.Run("resume/"+size, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				resume := g.approveResult(g.ExecuteScript("shop", script()))
				b.StartTimer()
				if result := g.ExecuteScript("shop", resume); result.Text != "true" {
					b.Fatal(result.Text)
				}
			}
		})
	}
}

// BenchmarkJob is for -benchtime=1x. One call in ten is a write, which the job stores twice.
func BenchmarkJob(b *testing.B) {
	for _, callCount := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(callCount), func(b *testing.B) {
			g := newGateway(b, map[string]string{"shop": ""})
			code := fmt.Sprintf(`for (let i = 0; i < %d; i++)
				await (i %% 10 ? harbor.shop.read({kind: "small"}) : harbor.shop.note({i})); return "done"`, callCount)
			for b.Loop() {
				result := g.CallWithArguments("api_execute", "service", "shop", "code", code, "background", "true")
				for result.RunningJob != nil {
					result = g.ExecuteScript("shop", result.RunningJob.Resume)
				}
				if result.Text != "done" {
					b.Fatal(result.Text)
				}
			}
			info := testenv.MustValue(os.Stat(testenv.MustValue(g.State.GetPath("harbor.db"))))
			b.ReportMetric(float64(info.Size())/(1<<20), "store-MiB")
		})
	}
}
