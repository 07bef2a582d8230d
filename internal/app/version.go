package app

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in a release.
var version string

// GetVersion returns the release version, or else the module version from the build information.
func GetVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
