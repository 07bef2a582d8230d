package quickjs

import (
	"slices"
	"time"
	"uuid"

	"golang.org/x/text/encoding/unicode"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/js"
)

// The first argument of the runtime's host function; js/runtime.js has the same list.
const (
	opSend = iota
	opReturn
	opFail
	opLog
	opSource
	opEncode
	opDecode
	opUUID
	opDocument
	opReference
	opCompare
	opWrite
	opWasCalled
	opDeferCall
	opParse
	opResolveNumber
	opHasLossyLiterals
	opIsInvalidString
	opCompile
	opResolveTimeZone
)

// hostCallArity is the number of arguments that the engine always passes.
const hostCallArity = 6

func (m *machine) handleHostCall(stack []uint64) {
	var args [hostCallArity]value
	for i := range args {
		args[i] = value(m.readUint64(uint32(stack[3]) + 8*uint32(i)))
	}
	m.chargeSteps(stepsPerValue)
	stack[0] = uint64(m.dispatchOperation(args[0], args[1:]))
}

func (m *machine) dispatchOperation(op value, args []value) value {
	switch op {
	case opSend:
		return m.sendMessage(sandbox.Message{
			ID:    uint32(args[0]),
			Topic: m.readString(args[1]),
			Name:  m.readString(args[2]),
			Body:  m.readString(args[3]),
		})
	case opReturn:
		text := m.readString(args[0])
		m.hasReturned, m.result.IsString = true, args[1] != tagBool
		m.result.Result = sandbox.Text{
			Head:    sandbox.TruncateOutput(text, m.job.OutputBytes),
			Size:    len(text),
			AtLeast: args[2] == newBool(true),
		}
		if len(text) > m.job.OutputBytes && len(text) <= sandbox.MaxResultBytes && !m.result.Result.AtLeast {
			m.result.WholeResult = []byte(text)
		}
	case opCompile:
		return m.evaluateSource(m.readString(args[1]), savedScriptPrefix+m.readString(args[0]))
	case opFail:
		m.failure = m.decodeException(m.readString(args[0]))
	case opLog:
		m.writeConsole(m.readString(args[0]))
	case opSource:
		source, err := js.Modules.ReadFile(m.readString(args[0]) + ".js")
		m.abortOnError(err)
		return m.buildString(string(source), false)
	case opEncode:
		return m.newBytes([]byte(m.readString(args[0])))
	case opDecode:
		text, err := unicode.UTF8.NewDecoder().Bytes(m.readBytes(args[0]))
		m.abortOnError(err)
		return m.buildString(string(text), false)
	case opUUID:
		return m.buildString(m.generateUUID(), false)
	case opWrite:
		return m.encodePlainJSON(args[0], int(args[1].getAddress()), encoding(args[2].getAddress()))
	case opParse:
		return m.parseJSON(args[0], args[1] != tagBool)
	case opResolveNumber:
		return m.resolveNumber(args[0], args[1], args[2], args[3], encoding(args[4].getAddress()))
	case opHasLossyLiterals:
		return newBool(m.literals.hasLossy)
	case opIsInvalidString:
		return newBool(m.isInvalidString(m.readString(args[0])))
	case opCompare:
		return m.compareStrings(m.readString(args[0]), m.readString(args[1]), m.readString(args[2]))
	case opResolveTimeZone:
		return m.resolveTimeZone(m.readString(args[0]), args[1], m.readString(args[2]))
	case opWasCalled:
		return newBool(m.wasCalled(args[0]))
	case opDeferCall:
		return newBool(m.deferCall(m.readString(args[0])))
	case opDocument:
		return m.buildLazyValue(m.job.Document.Top)
	case opReference:
		if ref, ok := m.references[args[0]]; ok {
			return m.buildString(ref, false)
		}
	}
	return undefined
}

func (m *machine) sendMessage(message sandbox.Message) value {
	if size := len(message.Topic) + len(message.Name) + len(message.Body); size > sandbox.MaxMessageBytes {
		m.abortRun(apierror.New(apierror.SizeLimit,
			"one call's arguments are %d bytes as JSON with bytes in base64, and the limit is %d MiB",
			size, sandbox.MaxMessageBytes>>20).WithHint("Send the data in parts."))
	}
	if message.ID == 0 {
		// A synchronous message may wait for an upstream, and must not hold a scheduler slot meanwhile.
		m.cpuUsage.releaseSlot()
	}
	result, err := m.host.HandleMessage(message)
	m.abortOnError(err)
	return m.buildValue(result)
}

func (m *machine) writeConsole(line string) {
	if m.result.Console.Size > 0 {
		line = "\n" + line
	}
	m.console.WriteString(sandbox.TruncateOutput(line, max(0, m.job.OutputBytes-m.result.Console.Size)))
	m.result.Console.Size += len(line)
}

func (m *machine) handleClock(stack []uint64) {
	var now int64
	if m.host != nil { // it is nil while an image is built
		now = m.host.GetTime()
	}
	m.writeUint64(uint32(stack[0]), uint64(now*int64(time.Millisecond)))
	stack[0] = 0
}

// rejection is a promise that was rejected with no handler; the host holds both values.
type rejection struct{ promise, reason value }

// At most maxTrackedRejections are tracked at a time, and maxReportedRejections are logged.
const (
	maxTrackedRejections  = 64
	maxReportedRejections = 3
)

func (m *machine) handleRejection(stack []uint64) {
	promise, reason, isHandled := value(stack[1]), value(stack[2]), uint32(stack[3]) != 0
	if !isHandled {
		if len(m.unhandledRejections) < maxTrackedRejections {
			retained := rejection{m.retainValue(promise), m.retainValue(reason)}
			m.unhandledRejections = append(m.unhandledRejections, retained)
		}
		return
	}
	index := slices.IndexFunc(m.unhandledRejections, func(r rejection) bool { return r.promise == promise })
	if index >= 0 {
		// The promise is alive and holds its reason, so neither release frees anything.
		m.releaseValue(m.unhandledRejections[index].reason)
		m.releaseValue(promise)
		m.unhandledRejections = slices.Delete(m.unhandledRejections, index, index+1)
	}
}

// generateUUID returns a version 4 UUID from the run's seeded generator, so that a replay repeats it.
func (m *machine) generateUUID() string {
	var id uuid.UUID
	_, _ = m.random.Read(id[:])
	id[6] = id[6]&0x0f | 0x40 // version
	id[8] = id[8]&0x3f | 0x80 // variant
	return id.String()
}
