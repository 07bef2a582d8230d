package toolset_test

import (
	"strings"
	"testing"

	"harbor/internal/app/apptest"
	"harbor/internal/config"
	"harbor/internal/testenv"
)

func TestMissingGlobalHasHint(t *testing.T) {
	gateway := apptest.StartGateway(t, config.Unified, nil)
	runCode := func(code string) string { return gateway.CallWithArguments("execute", "code", code).Text }
	for code, expected := range map[string]string{
		`Buffer.from("a").toString("base64")`:       "Buffer is not available. Use new TextEncoder",
		`const fs = require("fs")`:                  "require is not available",
		`new Intl.DateTimeFormat("en-US")`:          "Intl is not available. Use toLocaleString",
		`process.env.TOKEN`:                         "no environment variables",
		`setInterval(() => {}, 1)`:                  "setTimeout(resolve, ms)",
		`new AbortController()`:                     "Promise.race",
		`await crypto.subtle.digest("SHA-256", [])`: "crypto.subtle is not available",
		`crypto.getRandomValues(new Uint8Array(1))`: "crypto.getRandomValues is not available",
	} {
		testenv.AssertContains(t, runCode(code), expected)
	}
	if actual := runCode(`if (crypto.subtle) return 1; [].missing()`); strings.Contains(actual, "not available") {
		t.Errorf("actual %s, expected no hint for an unrelated error", actual)
	}
	const alternatives = `const bytes = Uint8Array.fromBase64(new TextEncoder().encode("é").toBase64());
		return [bytes.toHex(), await new Blob([bytes]).text(), typeof queueMicrotask].join()`
	testenv.AssertContains(t, runCode(alternatives), "c3a9,é,function")
}
