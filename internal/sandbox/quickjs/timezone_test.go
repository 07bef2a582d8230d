package quickjs_test

import (
	"os/exec"
	"strings"
	"testing"

	"harbor/internal/testenv"
)

// The dates are old enough for every recent release of the IANA database to agree on them.
func TestEveryTimeZoneMatchesNode(t *testing.T) {
	const aliases = "US/Aleutian Canada/Yukon Mexico/BajaSur GB PRC Asia/Kolkata Europe/Kyiv Etc/GMT Etc/GMT-14 " +
		"Etc/GMT+0 Zulu Greenwich est CET EUROPE/ISLE_OF_MAN us/pacific america/port-au-prince +00 -03:30"
	const formatDates = `; const lines = [];
		const dates = ["2006-01-15", "2012-07-15", "2021-10-31T00:59:59Z", "2021-10-31T01:00Z", "2024-03-10T07:00Z"];
		for (const date of dates) {
			lines.push(new Date(date).toLocaleString("en-US", { timeZone, timeZoneName }));
		}
		return lines.join("|")`
	node := testenv.FindNode(t)
	listZones := exec.CommandContext(t.Context(), node, "-p", `Intl.supportedValuesOf("timeZone").join(" ")`)
	zones := string(testenv.MustValue(listZones.Output()))
	var scripts []string
	for zone := range strings.FieldsSeq(zones + aliases) {
		for _, style := range []string{"short", "long", "longOffset"} {
			scripts = append(scripts, `const timeZoneName = "`+style+`", timeZone = "`+zone+`"`+formatDates)
		}
	}
	for i, expected := range runInNode(t, node, scripts) {
		actual := runWithRecord(t, "{}", scripts[i])
		if `"`+actual+`"` != expected && !strings.Contains(actual, "The long name of") {
			t.Errorf("%s\n  actual %s\nexpected %s", strings.TrimSuffix(scripts[i], formatDates), actual, expected)
		}
	}
}

func TestUnknownTimeZoneIsRangeError(t *testing.T) {
	for _, zone := range []string{
		`"Europe/Nowhere"`, `"Europe"`, `""`, `"Local"`, `"localtime"`, `"Factory"`, `"posix/UTC"`, `"../UTC"`,
		`"zone.tab"`, `"+24:00"`, `null`, `"A".repeat(1e5)`,
	} {
		actual := runWithRecord(t, "{}", `new Date(0).toLocaleString("en-US", { timeZone: `+zone+` })`)
		if !strings.HasPrefix(actual, "RangeError: timeZone: ") {
			t.Errorf("%s: actual %.200s, expected a RangeError", zone, actual)
		}
	}
}

func TestTimeZoneFollowsDaylightSaving(t *testing.T) {
	const options = `.toLocaleString("en-US", { timeZone: "Europe/Berlin", timeZoneName: "short" })`
	checkResults(t, [][2]string{
		{`new Date("2024-03-31T00:59:59Z")` + options, "3/31/2024, 1:59:59 AM GMT+1"},
		{`new Date("2024-03-31T01:00:00Z")` + options, "3/31/2024, 3:00:00 AM GMT+2"},
	})
}
