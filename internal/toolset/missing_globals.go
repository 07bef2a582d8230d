package toolset

import (
	"regexp"
	"slices"
	"strings"

	"harbor/internal/apierror"
)

// alternativesByGlobals says what to use for Node.js and web globals that the sandbox does not have.
// Each key is a list of names.
var alternativesByGlobals = map[string]string{
	"Buffer": "Use new TextEncoder().encode(text), new TextDecoder().decode(bytes), bytes.toBase64(), " +
		"bytes.toHex() and Uint8Array.fromBase64(text).",
	"require module exports": "Use the built-in globals, such as URL, TextEncoder and structuredClone.",
	"Intl": `Use toLocaleString("en-US", options) on a number or a date, which takes a timeZone, ` +
		"and localeCompare on a string.",
	"Temporal": `Use Date, and toLocaleString("en-US", {timeZone}) for a local time.`,
	"process Deno Bun": "Use console.log for output and return for the result. " +
		"A script has no environment variables; Harbor adds the credentials to each call.",
	"fs path os __dirname __filename": "A script has no file system; call a service that has the files.",
	"setInterval clearInterval":       "Use a loop with await new Promise(resolve => setTimeout(resolve, ms)).",
	"setImmediate clearImmediate":     "Use setTimeout(callback, 0) or queueMicrotask(callback).",
	"AbortController AbortSignal": "A call cannot be cancelled; use Promise.race with setTimeout to stop waiting, " +
		"and budget().msLeft for the time left.",
	"XMLHttpRequest WebSocket EventSource Request Response axios": "A script has no network; " +
		"call the operations that help() lists.",
	"Headers":  "Use a plain object.",
	"FormData": "Use a plain object as the body, with a Blob or a File for each file part.",
	"ReadableStream WritableStream TransformStream FileReader": "A response arrives whole; " +
		"use its string or Uint8Array, or await blob.text().",
	"DOMParser document":          "Use string methods and regular expressions on the text.",
	"window self global":          "Use globalThis.",
	"localStorage sessionStorage": "Return the values that a later script needs.",
}

// findGlobalAlternative returns what to use instead of the global name, or "".
func findGlobalAlternative(name string) string {
	for names, alternative := range alternativesByGlobals {
		if slices.Contains(strings.Fields(names), name) {
			return name + " is not available. " + alternative
		}
	}
	return ""
}

var (
	missingCryptoMember = regexp.MustCompile(
		`\b(crypto\.(?:subtle|getRandomValues|randomBytes|randomInt|createHash|createHmac))\s*[.(]`)
	// undefinedMemberError matches the errors of using a member that does not exist. They do not name the member.
	undefinedMemberError = regexp.MustCompile(`^TypeError: (not a function|cannot read property ` +
		`'(digest|sign|verify|encrypt|decrypt|\w+Key|deriveBits)' of undefined)`)
)

// addCryptoHint explains err if it can come from a member of crypto that code uses and the sandbox does not have.
func addCryptoHint(code string, err *apierror.Error) *apierror.Error {
	if err.GetKind() != apierror.ScriptRuntime || !undefinedMemberError.MatchString(err.GetMessage()) {
		return err
	}
	groups := missingCryptoMember.FindStringSubmatch(code)
	if groups == nil {
		return err
	}
	return err.WithHint("%s is not available. Use crypto.randomUUID() or Math.random() for random values, "+
		"and compute a hash in plain JavaScript. Harbor adds the credentials to each call.", groups[1])
}
