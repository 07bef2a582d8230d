package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The length is checked separately: a counted repetition adds 10 ms of compilation to every start.
var serviceNamePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_. -]*$`)

// reservedServiceNames are the names that a service would hide as a global, or that mean
// something on any object. They are Harbor's own, then ECMAScript's, then the web's.
const reservedServiceNames = `skill mcp help input budget resume then
	AggregateError Array ArrayBuffer AsyncDisposableStack Atomics BigInt BigInt64Array BigUint64Array Boolean
	DataView Date DisposableStack Error EvalError FinalizationRegistry Float16Array Float32Array Float64Array
	Function Infinity Int16Array Int32Array Int8Array InternalError Intl Iterator JSON Map Math NaN Number Object
	Promise Proxy RangeError ReferenceError Reflect RegExp Set SharedArrayBuffer String SuppressedError Symbol
	SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet
	decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval globalThis isFinite isNaN parseFloat
	parseInt undefined unescape __proto__ constructor hasOwnProperty toJSON toLocaleString toString valueOf
	Blob DOMException File TextDecoder TextEncoder URL URLSearchParams atob btoa clearTimeout console crypto
	fetch performance queueMicrotask setTimeout structuredClone`

// CheckServiceName accepts a name that a service may have.
func CheckServiceName(name string) error {
	if !serviceNamePattern.MatchString(name) || utf8.RuneCountInString(name) > 100 {
		return fmt.Errorf("%q cannot name a service: use up to 100 letters, digits, - and _", name)
	}
	identifier := ToIdentifier(name)
	if strings.Contains(reservedServiceNames, identifier) &&
		slices.Contains(strings.Fields(reservedServiceNames), identifier) {
		return fmt.Errorf("%q cannot name a service, since scripts already have a %s", name, identifier)
	}
	return nil
}
