package quickjs

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/collation"
	"harbor/internal/sandbox/timezone"
	"harbor/internal/sandbox/transpile"
	"harbor/internal/sandbox/wasm"
)

// maxParkedHeapBytes is the largest heap that is copied out of its instance while the run waits.
const maxParkedHeapBytes = 2 << 20

// machine is the state of one run. Its instance is nil while the run is parked.
type machine struct {
	*instance
	handles
	builder

	ctx    context.Context
	engine *Engine
	job    *sandbox.Job
	host   sandbox.Host
	image  *image

	heapEnd, stackFloor uint32
	cpuUsage            cpuUsage
	chargedSteps        int
	// abortCause is why the run was aborted inside the engine, which makes the instance unusable.
	abortCause error

	literals literalTable
	// hasNumberWarning is set once the console has a warning about an ambiguous number.
	hasNumberWarning bool

	program     *transpile.Program
	random      *rand.ChaCha8
	collator    collation.Collator
	timeZones   timezone.Resolver
	hasReturned bool
	// awaitsIdle is set once the runtime has deferred its call of the result; see entrypoint.go.
	awaitsIdle bool
	result     sandbox.Output
	failure    error
	console    strings.Builder
	// unhandledRejections holds the reason of each rejected promise that has no handler yet.
	unhandledRejections []rejection
}

func newMachine(ctx context.Context, engine *Engine, job *sandbox.Job, host sandbox.Host) *machine {
	return &machine{ctx: ctx, engine: engine, job: job, host: host, heapEnd: wasm.StackTop}
}

func (m *machine) closeRun() {
	m.cpuUsage.releaseSlot()
	if m.instance != nil {
		m.releaseInstance()
	}
	m.engine.options.Memory.ReleaseMemory(int64(m.heapEnd - wasm.StackTop))
}

func (m *machine) runScript(img *image) error {
	m.image, m.handles = img, img.handles
	m.random = rand.NewChaCha8(m.job.Seed)
	return m.runGuarded(func() {
		m.growHeap(uint32(len(img.heap)))
		m.abortOnError(m.loadImage())
		m.writeUint64(m.context+contextRandomState, m.random.Uint64()|1)
		// Reference counting frees most garbage immediately, so cycle collection can be infrequent.
		m.callExport(jsSetGCThreshold, uint64(m.runtime), uint64(m.job.MemoryBytes/4))

		// The script is compiled first, so that handleParseNumber does not take its literals for rounding.
		script, outputBytes := m.compileScript(), newInteger(int32(min(m.job.OutputBytes, math.MaxInt32)))
		m.runEntryPoint(m.startFunction, script, m.buildValue(m.job.Setup), outputBytes)
		for m.failure == nil {
			if m.notifyIdle(); m.failure != nil {
				return
			}
			event := m.waitForEvent()
			if event.ID == 0 {
				m.finishRun()
				return
			}
			data := m.buildValue(event.Data)
			if event.Bytes != nil {
				data = m.newBytes(event.Bytes)
			}
			m.runEntryPoint(m.dispatchFunction, newInteger(int32(event.ID)), m.buildValue(event.Head), data)
		}
	})
}

// runGuarded runs f, and converts an abort or a trap into an error.
func (m *machine) runGuarded(f func()) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			err = m.failure
			return
		}
		if m.abortCause == nil {
			m.abortCause = convertTrap(fmt.Sprint(cause))
		}
		err = m.abortCause
	}()
	f()
	return nil
}

func convertTrap(description string) error {
	if strings.Contains(description, "stack overflow") {
		return newStackLimitError()
	}
	reason, _, _ := strings.Cut(description, "\n")
	return apierror.New(apierror.ScriptRuntime, "the JavaScript engine stopped: %s", reason)
}

func (m *machine) abortOnError(err error) {
	if err != nil {
		m.abortRun(err)
	}
}

// compileScript returns the script as an async function. It is parsed as
// TypeScript only if it is not valid JavaScript.
func (m *machine) compileScript() value {
	var firstError error
	for program, err := range transpile.ListCandidates(m.job.Code, m.engine.options.IsKillable) {
		m.abortOnError(err)
		m.program = program
		if function := m.evaluateSource(program.Text, scriptFile); function != exception {
			return function
		}
		m.callFunction(m.reportFunction, m.callWithContext(jsGetException), newInteger(reportSyntax))
		if firstError == nil {
			firstError = m.failure
		}
		m.failure = nil
	}
	m.abortRun(firstError)
	return undefined
}

// runEntryPoint calls an entry point, then runs every promise job that follows from it.
func (m *machine) runEntryPoint(entry value, args ...value) {
	m.callFunction(entry, args...)
	for m.failure == nil {
		status := int32(m.callExport(jsExecutePendingJob, uint64(m.runtime), uint64(m.scratch)))
		if status == 0 {
			break
		}
		if status < 0 {
			m.callFunction(m.reportFunction, m.callWithContext(jsGetException), newInteger(reportUncaught))
		}
	}
	m.cpuUsage.releaseSlot()
}

func (m *machine) waitForEvent() sandbox.Event {
	var delta *heapDelta
	if !m.hasReturned && m.heapEnd-wasm.StackTop <= maxParkedHeapBytes && m.engine.instances.isAboveParkingThreshold() {
		delta = m.parkRun()
	}
	event, err := m.host.WaitForEvent(m.ctx, m.hasReturned)
	if err != nil {
		m.failure = err
		return sandbox.Event{}
	}
	if delta != nil {
		m.abortOnError(m.unparkRun(delta))
	}
	return event
}

// finishRun ends a run that has no pending event.
func (m *machine) finishRun() {
	if m.failure != nil {
		return
	}
	for _, r := range m.unhandledRejections[:min(len(m.unhandledRejections), maxReportedRejections)] {
		m.callFunction(m.reportFunction, m.retainValue(r.reason), newInteger(reportUnhandled))
	}
	if !m.hasReturned {
		m.failure = apierror.New(apierror.ScriptRuntime, "the script awaits a promise that can never settle").
			WithHint("Resolve or reject every promise that you create.")
	}
}

func (m *machine) getOutput() sandbox.Output {
	m.result.Console.Head = m.console.String()
	return m.result
}
