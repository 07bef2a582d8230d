package quickjs

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/sandbox"
)

// scriptFile names the script in stack traces.
const scriptFile = "script"

// savedScriptPrefix precedes the name of a saved script in stack traces.
const savedScriptPrefix = "saved:"

// The origins of an exception; js/runtime.js has the same list.
const (
	reportUncaught = iota
	reportSyntax
	reportUnhandled
)

const maxErrorBytes = 4 << 10

var scriptFrame = regexp.MustCompile(`[( ]` + scriptFile + `:(\d+):(\d+)`)

var savedScriptFrame = regexp.MustCompile(`[( ]` + savedScriptPrefix + `([^:\n]+):(\d+):`)

const bigIntHint = "Responses and JSON.parse give an integer beyond 2^53 as a BigInt. " +
	"Convert it with Number(n) for approximate arithmetic, or make the other operand a BigInt (10n)."

func isBigIntMismatch(message string) bool {
	message = strings.ToLower(message)
	return strings.HasPrefix(message, "typeerror: ") && strings.Contains(message, "bigint")
}

// decodeException converts the runtime's description of an exception to the run's error.
func (m *machine) decodeException(description string) error {
	var e struct {
		wire.Failure
		Stack string `json:"stack"`
	}
	if err := json.Unmarshal([]byte(description), &e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return apierror.New(apierror.ScriptRuntime, "the script threw a value that cannot be read")
	}
	message := sandbox.TruncateOutput(e.Message, maxErrorBytes)
	if frame := savedScriptFrame.FindStringSubmatch(e.Stack); frame != nil {
		line, _ := strconv.Atoi(frame[2])
		message += fmt.Sprintf(" (%.300s, line %d)", frame[1], line-1) // The first line opens the function.
	} else if frame := scriptFrame.FindStringSubmatch(e.Stack); frame != nil {
		line, _ := strconv.Atoi(frame[1])
		column, _ := strconv.Atoi(frame[2])
		line, column = m.program.MapPosition(line, column)
		message += fmt.Sprintf(" (line %d, column %d)", line, column)
	}
	if e.Hint == "" && isBigIntMismatch(e.Message) {
		e.Hint = bigIntHint
	}
	e.Message, e.Hint = message, sandbox.TruncateOutput(e.Hint, maxErrorBytes)
	return e.ToError()
}
