package approvals

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Each write includes a hash of every value that the script has observed, which exposes a divergent replay.
// log records the outcome of each write as the script observed it.
const preamble = `const log = {}, pending = [];
let seen = 0;
const see = n => { seen = (seen * 31 + n) % 1000003 };
const read = async step => see((await call("getStock", step)).data.id);
const sleep = ms => new Promise(done => setTimeout(done, ms)).then(() => see(ms));
const write = async (name, step) => {
  const value = [seen, Math.random(), Date.now(), crypto.randomUUID()].join();
  const r = await call(name, step, {value});
  log[step] = r.ok ? {id: r.data.id, value} : {error: r.error.code};
  see(r.ok ? r.data.id : 1);
};
const kept = task => (pending.push(task), task);
`

// generator writes random scripts, in which no two calls have the same step.
type generator struct {
	*rand.Rand
	stepCount int
}

func (g *generator) generateScript() string {
	return fmt.Sprintf("%sawait %s;\nawait %s;\nawait %s;\nwhile (pending.length) await pending.pop();\nreturn {log};",
		preamble, g.generateTask(1), g.joinExpressions("Promise.all([", ", ", "])", g.generateTask(1),
			g.generateWrite("refund")), g.generateTask(3))
}

func (g *generator) generateWrite(operation string) string {
	g.stepCount++
	return fmt.Sprintf(`write("%s", "s%d")`, operation, g.stepCount)
}

func (g *generator) joinExpressions(before, between, after string, items ...string) string {
	return before + strings.Join(items, between) + after
}

// generateTask returns an expression whose value is a promise.
func (g *generator) generateTask(depth int) string {
	if depth == 0 {
		switch g.IntN(7) {
		case 0, 1:
			g.stepCount++
			return fmt.Sprintf(`read("s%d")`, g.stepCount)
		case 2:
			return fmt.Sprintf("sleep(%d)", g.IntN(30))
		default:
			return g.generateWrite([]string{"addNote", "addNote", "refund", "payout"}[g.IntN(4)])
		}
	}
	tasks := make([]string, 2+g.IntN(2))
	for i := range tasks {
		tasks[i] = g.generateTask(depth - 1)
	}
	switch g.IntN(5) {
	case 0:
		return g.joinExpressions("Promise.all([", ", ", "])", tasks...)
	case 1:
		return g.joinExpressions("Promise.race([kept(", "), kept(", ")])", tasks...)
	case 2:
		condition := []string{"Math.random() < 0.5", "Date.now() % 2", "seen % 2"}[g.IntN(3)]
		return fmt.Sprintf("(%s ? %s : %s)", condition, tasks[0], tasks[1])
	default:
		return g.joinExpressions("(async () => { await ", "; await ", " })()", tasks...)
	}
}
