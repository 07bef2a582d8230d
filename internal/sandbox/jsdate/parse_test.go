package jsdate

import (
	"bytes"
	"encoding/json/v2"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"harbor/internal/testenv"
)

func formatParsed(text string) string {
	milliseconds, ok := ParseDate(text)
	if !ok {
		return "invalid"
	}
	return time.UnixMilli(milliseconds).UTC().Format("2006-01-02 15:04:05.999")
}

func TestParseDateHandlesCommonFormats(t *testing.T) {
	for text, expected := range map[string]string{
		"":                            "invalid",
		"0000-00-00":                  "invalid",
		"0000-00-00 00:00:00":         "invalid",
		"2024-00-10":                  "invalid",
		"2024-13-01":                  "invalid",
		"2024-01-32":                  "invalid",
		"31/12/2024":                  "invalid",
		"1700000000":                  "invalid",
		"20240305":                    "invalid",
		"2024-03-05T10":               "invalid",
		"2024-03-05T24:00:01":         "invalid",
		"+275760-09-13T00:00:00.001Z": "invalid",
		strings.Repeat(" ", maxTextBytes) + "2024": "invalid",
		"2024-02-30":                              "2024-03-01 00:00:00",
		"2024-03-05t10:20:30.1239z":               "2024-03-05 10:20:30.123",
		"2024-03-05 10:20:30 +0530":               "2024-03-05 04:50:30",
		"3/5/24 1:02 PM EST":                      "2024-03-05 18:02:00",
		"Tue, 05 Mar 2024 10:20:30 GMT":           "2024-03-05 10:20:30",
		"Tue Mar 05 2024 10:20:30 GMT+0100 (CET)": "2024-03-05 09:20:30",
	} {
		if actual := formatParsed(text); actual != expected {
			t.Errorf("ParseDate(%.80q): actual %s, expected %s", text, actual, expected)
		}
	}
}

// generateDateString mutates the tokens of a common format.
func generateDateString(random *rand.Rand) string {
	formats := []string{
		"2024|-|03|-|05|T|10|:|20|:|30|.|123|Z", "2024|-|03|-|05| |10|:|20|:|30|+|02|:|00", "2024|-|03|-|05",
		"+|012024|-|03|-|05|T|24|:|00|-|0130", "Tue|,| |05| |Mar| |2024| |10|:|20|:|30| |GMT|+|0100| |(CET)",
		"3|/|5|/|24| |1|:|02| |PM", "March| |5|,| |2024", "05|.|03|.|2024", "2024", "10|:|20| |5|-|Mar|-|99",
	}
	tokens := strings.Split("|0|00|0000|000000|1|7|12|13|24|31|32|49|50|59|60|99|100|999|1970|275760|1700000000|"+
		"0000000000012|-|+|:|.|/|,| |\t|\u00a0|(|)|T|t|Z|z|UTC|ut|PDT|CEST|am|pm|jan|Sept|may|foo|é|_|\u2212", "|")
	parts := strings.Split(formats[random.IntN(len(formats))], "|")
	for range random.IntN(4) {
		index, replacement := random.IntN(len(parts)), tokens[random.IntN(len(tokens))]
		parts[index] = []string{replacement, parts[index] + replacement}[random.IntN(2)]
	}
	if random.IntN(4) == 0 {
		parts = parts[:1+random.IntN(len(parts))]
	}
	return strings.Join(parts, "")
}

func TestParseMatchesNode(t *testing.T) {
	node := testenv.FindNode(t)
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 50_000)
	for index := range texts {
		texts[index] = generateDateString(random)
	}
	input, err := json.Marshal(texts)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), node, "-p",
		`JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(Date.parse))`)
	command.Env, command.Stdin = append(os.Environ(), "TZ=UTC"), bytes.NewReader(input)
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var results []*int64
	if err := json.Unmarshal(output, &results); err != nil || len(results) != len(texts) {
		t.Fatalf("Node.js returned %d results for %d strings: %v", len(results), len(texts), err)
	}
	for index, expected := range results {
		actual, ok := ParseDate(texts[index])
		if expected == nil && ok {
			t.Errorf("ParseDate(%q): actual %d, expected NaN", texts[index], actual)
		} else if expected != nil && (!ok || actual != *expected) {
			t.Errorf("ParseDate(%q): actual %d, %t, expected %d", texts[index], actual, ok, *expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("2024-03-05T10:20:30.123+01:00")
	f.Add("Tue Mar 05 2024 1:2::3.4 PM GMT+1: (a(b)")
	f.Fuzz(func(t *testing.T, text string) {
		milliseconds, ok := ParseDate(text)
		if ok && max(milliseconds, -milliseconds) > maxMilliseconds {
			t.Errorf("ParseDate(%q) is %d, outside the range of a Date", text, milliseconds)
		}
	})
}
