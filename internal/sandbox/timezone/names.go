package timezone

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// zoneNames are those of Unicode CLDR 48 for en-US. short is empty if CLDR has none.
type zoneNames struct{ short, long string }

// zoneKey identifies a kind of time, since an abbreviation of the IANA database alone is ambiguous.
type zoneKey struct {
	abbreviation string
	offsetHours  float64
}

var (
	utcNames = zoneNames{"UTC", "Coordinated Universal Time"}
	gmtNames = zoneNames{"GMT", "Greenwich Mean Time"}
	utcAlias = regexp.MustCompile(`^((Etc/)?(UTC|UCT|Universal|Zulu|GMT)|GMT[+-]?0)$`)
	// ruleName matches a zone that is named after a POSIX rule or an offset, such as EST5EDT or Etc/GMT+5.
	ruleName = regexp.MustCompile(`^$|\d`)
)

var namesByKey = map[zoneKey]zoneNames{
	{"HST", -10}: {"HST", "Hawaii-Aleutian Standard Time"},
	{"HDT", -9}:  {"HADT", "Hawaii-Aleutian Daylight Time"},
	{"AKST", -9}: {"AKST", "Alaska Standard Time"},
	{"AKDT", -8}: {"AKDT", "Alaska Daylight Time"},
	{"PST", -8}:  {"PST", "Pacific Standard Time"},
	{"PDT", -7}:  {"PDT", "Pacific Daylight Time"},
	{"MST", -7}:  {"MST", "Mountain Standard Time"},
	{"MDT", -6}:  {"MDT", "Mountain Daylight Time"},
	{"CST", -6}:  {"CST", "Central Standard Time"},
	{"CDT", -5}:  {"CDT", "Central Daylight Time"},
	{"EST", -5}:  {"EST", "Eastern Standard Time"},
	{"EDT", -4}:  {"EDT", "Eastern Daylight Time"},
	{"AST", -4}:  {"AST", "Atlantic Standard Time"},
	{"ADT", -3}:  {"ADT", "Atlantic Daylight Time"},
	{"GMT", 0}:   gmtNames,
	{"WET", 0}:   {long: "Western European Standard Time"},
	{"WEST", 1}:  {long: "Western European Summer Time"},
	{"CET", 1}:   {long: "Central European Standard Time"},
	{"CEST", 2}:  {long: "Central European Summer Time"},
	{"EET", 2}:   {long: "Eastern European Standard Time"},
	{"EEST", 3}:  {long: "Eastern European Summer Time"},
	{"IST", 5.5}: {long: "India Standard Time"},
	{"JST", 9}:   {long: "Japan Standard Time"},
	{"KST", 9}:   {long: "Korean Standard Time"},
	{"AEST", 10}: {long: "Australian Eastern Standard Time"},
	{"AEDT", 11}: {long: "Australian Eastern Daylight Time"},
	{"NZST", 12}: {long: "New Zealand Standard Time"},
	{"NZDT", 13}: {long: "New Zealand Daylight Time"},
}

// nameOverrides take precedence over namesByKey, from the date start to just before the date end, if those are set.
var nameOverrides = []struct {
	zones, abbreviations []string
	start, end           string
	names                zoneNames
}{
	{
		zones: []string{"America/Adak", "America/Atka", "US/Aleutian"}, abbreviations: []string{"HST"},
		names: zoneNames{"HAST", "Hawaii-Aleutian Standard Time"},
	},
	{zones: []string{"America/Dawson", "America/Whitehorse", "Canada/Yukon"}, abbreviations: []string{"MST"}},
	{zones: []string{"America/Hermosillo", "America/Mazatlan", "Mexico/BajaSur"},
		abbreviations: []string{"MST", "MDT"}},
	{
		zones: []string{"America/Chihuahua", "America/Ciudad_Juarez"}, abbreviations: []string{"MST", "MDT"},
		end: "2022-10-31",
	},
	// CLDR names permanent daylight time as such, and the IANA database as the next zone's standard time.
	{
		zones: []string{"America/Vancouver", "Canada/Pacific"}, abbreviations: []string{"MST"},
		names: zoneNames{"PDT", "Pacific Daylight Time"},
	},
	{
		zones: []string{"America/Edmonton", "America/Yellowknife", "Canada/Mountain"}, abbreviations: []string{"CST"},
		names: zoneNames{"MDT", "Mountain Daylight Time"},
	},
	{zones: []string{"Antarctica/Troll"}, abbreviations: []string{"+00"}, names: gmtNames},
	{zones: []string{"America/Santo_Domingo"}, abbreviations: []string{"EST"}, end: "1975"},
	{
		zones: []string{"Europe/London", "Europe/Belfast", "GB", "GB-Eire"}, abbreviations: []string{"BST"},
		start: "1972", names: zoneNames{long: "British Summer Time"},
	},
	{
		zones: []string{"Asia/Shanghai", "PRC"}, abbreviations: []string{"CST"},
		names: zoneNames{long: "China Standard Time"},
	},
}

// FormatName returns the name of local's zone in style, a value of the option timeZoneName.
// It returns "" for a long name that it does not have.
func FormatName(local time.Time, style string) string {
	_, offsetSeconds := local.Zone()
	switch style {
	case "short":
		return cmp.Or(findNames(local).short, formatOffset(offsetSeconds, false))
	case "long":
		return findNames(local).long
	}
	return formatOffset(offsetSeconds, style == "longOffset")
}

func findNames(local time.Time) zoneNames {
	zone, utc := local.Location().String(), local.UTC()
	abbreviation, offsetSeconds := local.Zone()
	switch {
	case utcAlias.MatchString(zone):
		return utcNames
	case utc.Year() < 1970 || utc.Year() > 9999: // CLDR names no other years
		return zoneNames{long: formatOffset(offsetSeconds, true)}
	case ruleName.MatchString(zone) && offsetSeconds == 0:
		return gmtNames
	case ruleName.MatchString(zone):
		return zoneNames{long: formatOffset(offsetSeconds, true)}
	}
	date := utc.Format(time.DateOnly)
	for _, override := range nameOverrides {
		if slices.Contains(override.zones, zone) && slices.Contains(override.abbreviations, abbreviation) &&
			date >= override.start && (override.end == "" || date < override.end) {
			return override.names
		}
	}
	return namesByKey[zoneKey{abbreviation, float64(offsetSeconds) / 3600}]
}

// formatOffset returns text such as GMT+2 and GMT+5:30, or with isLong, GMT+02:00.
func formatOffset(seconds int, isLong bool) string {
	sign := "+"
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	clock := strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), ":00")
	if !isLong {
		clock = strings.TrimPrefix(strings.TrimSuffix(clock, ":00"), "0")
	}
	return "GMT" + sign + clock
}
