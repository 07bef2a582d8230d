// Package timezone gives the offset and the English names of a time zone, for Date's toLocale methods.
package timezone

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a worker process cannot read files, and a container may have no zoneinfo
)

// maxCachedLocations bounds a Resolver on a case-insensitive file system, where one zone has many names.
const maxCachedLocations = 1000

// Resolver caches the zones of one run. The zero value is ready to use.
type Resolver struct{ locations map[string]*time.Location }

var (
	// zoneName excludes the other files of a zoneinfo directory, and Go's own name for the host's zone.
	zoneName    = regexp.MustCompile(`^[A-Z][\w+-]{1,31}(/[A-Z][\w+-]{1,31}){0,2}$`)
	nonZoneName = regexp.MustCompile(`(?i)^(local|factory|posix|right)`)
	fixedOffset = regexp.MustCompile(`^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$`)
	nameWord    = regexp.MustCompile(`[A-Za-z]+`)
)

// GetLocalTime returns instant in the zone name, which is an IANA name or an offset such as +05:30.
func (r *Resolver) GetLocalTime(name string, instant time.Time) (_ time.Time, exists bool) {
	location := r.locations[name]
	if location == nil {
		if location = loadLocation(name); location == nil {
			return time.Time{}, false
		}
		if r.locations == nil || len(r.locations) == maxCachedLocations {
			r.locations = map[string]*time.Location{}
		}
		r.locations[name] = location
	}
	return instant.In(location), true
}

// loadLocation returns nil for an unknown name.
func loadLocation(name string) *time.Location {
	const maxNameLength = 64
	if len(name) > maxNameLength || nonZoneName.MatchString(name) {
		return nil
	}
	if groups := fixedOffset.FindStringSubmatch(name); groups != nil {
		hours, _ := strconv.Atoi(groups[1] + groups[2])
		minutes, _ := strconv.Atoi(groups[1] + "0" + groups[3])
		return time.FixedZone("", 3600*hours+60*minutes)
	}
	// JavaScript ignores the case of a name. Go does not, and has no list of them.
	for _, candidate := range []string{name, nameWord.ReplaceAllStringFunc(name, restoreCase), strings.ToUpper(name)} {
		if !zoneName.MatchString(candidate) {
			continue
		}
		if location, err := time.LoadLocation(candidate); err == nil {
			return location
		}
	}
	return nil
}

// restoreCase returns word as most IANA names spell it.
func restoreCase(word string) string {
	switch word = strings.ToLower(word); word {
	case "us", "gmt", "utc":
		return strings.ToUpper(word)
	case "of", "au", "es":
		return word
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
