package quickjs

import (
	"time"

	"harbor/internal/sandbox/timezone"
)

// stepsPerZoneLookup covers reading a zone's data, or failing to find it.
const stepsPerZoneLookup = 1000

// resolveTimeZone serves js/web/locale.js. It returns [offset in seconds, the zone's name in nameStyle]
// at unixMilliseconds, or undefined for an unknown zone.
func (m *machine) resolveTimeZone(zone string, unixMilliseconds value, nameStyle string) value {
	m.chargeSteps(stepsPerZoneLookup)
	milliseconds := int64(int32(unixMilliseconds))
	if unixMilliseconds.isFloat() {
		milliseconds = int64(unixMilliseconds.getFloat())
	}
	local, exists := m.timeZones.GetLocalTime(zone, time.UnixMilli(milliseconds))
	if !exists {
		return undefined
	}
	_, offsetSeconds := local.Zone()
	name := m.buildString(timezone.FormatName(local, nameStyle), false)
	return m.newArray([]value{newInteger(int32(offsetSeconds)), name})
}
