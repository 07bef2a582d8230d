package quickjs_test

import (
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v4"

	"harbor/internal/jsontree"
)

// test262Directories are the directories of test/built-ins that TestTest262 runs.
var test262Directories = strings.Fields(
	"Array BigInt Date Iterator JSON Map Math Number Object Promise RegExp Set String Uint8Array")

// test262Script evaluates its input as global code, and returns "" or the uncaught exception.
const test262Script = `
	const { String } = globalThis;
	globalThis.print = console.log;
	globalThis.$262 = { global: globalThis, evalScript: eval, detachArrayBuffer: (buffer) => void buffer.transfer() };
	try {
		(0, eval)(input);
		return "";
	} catch (error) {
		return "uncaught " + String(error);
	}`

// test262Metadata is a test's YAML front matter.
type test262Metadata struct {
	Includes, Flags, Features []string
	Negative                  struct{ Type string }
}

func parseTest262Metadata(source string) (test262Metadata, error) {
	_, frontMatter, _ := strings.Cut(source, "/*---")
	frontMatter, _, _ = strings.Cut(frontMatter, "---*/")
	var metadata test262Metadata
	err := yaml.Unmarshal([]byte(frontMatter), &metadata)
	return metadata, err
}

// test262SkippedFeatures are a second realm, Temporal, and proposals that Node.js 26 lacks too.
var test262SkippedFeatures = strings.Fields(`cross-realm Temporal
	await-dictionary immutable-arraybuffer iterator-chunking iterator-includes Iterator.prototype.join`)

// isRunnable reports whether the test is a synchronous script that needs no skipped feature.
func (m test262Metadata) isRunnable() bool {
	return !slices.Contains(m.Flags, "async") && !slices.Contains(m.Flags, "module") &&
		!slices.ContainsFunc(m.Features, func(feature string) bool {
			return slices.Contains(test262SkippedFeatures, feature)
		})
}

func readTest262File(t *testing.T, checkout fs.FS, name string) string {
	t.Helper()
	content, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// runTest262Case returns "" if the test passes, and otherwise the reason for its failure.
func runTest262Case(t *testing.T, checkout fs.FS, source string, metadata test262Metadata) string {
	t.Helper()
	var program strings.Builder
	if slices.Contains(metadata.Flags, "onlyStrict") {
		program.WriteString("'use strict';\n")
	}
	for _, include := range append([]string{"assert.js", "sta.js"}, metadata.Includes...) {
		program.WriteString(readTest262File(t, checkout, "harness/"+include) + "\n")
	}
	encoded, err := json.Marshal(program.String() + source)
	if err != nil {
		t.Fatal(err)
	}
	job := newJob(test262Script)
	job.MemoryBytes = 256 << 20
	if job.Setup, err = jsontree.ParseJSON(encoded); err != nil {
		t.Fatal(err)
	}
	output, err := runJob(t, job)
	switch expectedError := metadata.Negative.Type; {
	case err != nil:
		return fmt.Sprint("run failed: ", err)
	case expectedError == "":
		return output.Result.Head
	case strings.HasPrefix(output.Result.Head, "uncaught "+expectedError):
		return ""
	default:
		return fmt.Sprintf("expected %s, actual %q", expectedError, output.Result.Head)
	}
}

// readExpectedFailures returns the set of paths in testdata/test262-failures.txt.
func readExpectedFailures(t *testing.T) map[string]bool {
	t.Helper()
	paths := map[string]bool{}
	for line := range strings.Lines(readTest262File(t, os.DirFS("testdata"), "test262-failures.txt")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			paths[line] = true
		}
	}
	return paths
}

// Each directory is a subtest, so -run TestTest262/Date selects one.
func TestTest262(t *testing.T) {
	root := os.Getenv("HARBOR_TEST_TEST262")
	if root == "" {
		t.Skip("HARBOR_TEST_TEST262 does not name a checkout of tc39/test262")
	}
	const builtIns = "test/built-ins/"
	checkout, expectedFailures := os.DirFS(root), readExpectedFailures(t)
	var testCount, failureCount atomic.Int64
	t.Cleanup(func() { t.Logf("%d of %d tests fail", failureCount.Load(), testCount.Load()) })
	for _, directory := range test262Directories {
		t.Run(directory, func(t *testing.T) {
			t.Parallel()
			err := fs.WalkDir(checkout, builtIns+directory, func(file string, _ fs.DirEntry, err error) error {
				if err != nil || path.Ext(file) != ".js" || strings.Contains(file, "_FIXTURE") {
					return err
				}
				// Each of these scans all of Unicode, and together they take several minutes.
				if path.Dir(file) == builtIns+"RegExp/property-escapes/generated" {
					return nil
				}
				name, source := strings.TrimPrefix(file, builtIns), readTest262File(t, checkout, file)
				metadata, err := parseTest262Metadata(source)
				if err != nil || !metadata.isRunnable() {
					return err
				}
				testCount.Add(1)
				reason := runTest262Case(t, checkout, source, metadata)
				if reason != "" {
					failureCount.Add(1)
				}
				if reason != "" && !expectedFailures[name] {
					t.Errorf("%s: %.200s", name, reason)
				} else if reason == "" && expectedFailures[name] {
					t.Errorf("%s passes; remove it from testdata/test262-failures.txt", name)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}
