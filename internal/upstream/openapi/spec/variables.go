package spec

import (
	"regexp"
	"strings"

	"harbor/internal/jsontree"
)

// multiSegmentConstraint matches what follows the name in gRPC's {name=**} and {name=projects/*}, JAX-RS's
// {name:.+} and Starlette's {name:path}.
var multiSegmentConstraint = regexp.MustCompile(`^(=.*(/|\*\*).*|:\s*(\.[*+]\??|path)\s*)$`)

// ParseVariable returns the parameter name in a path template's variable, which is given without braces, and
// whether its syntax allows slashes in the value, as {+name}, {name+}, {*name}, {name*} and {name...} do.
func ParseVariable(variable string) (name string, isMultiSegment bool) {
	marked, constraint := variable, ""
	if i := strings.IndexAny(variable, "=:"); i > 0 {
		marked, constraint = variable[:i], variable[i:]
	}
	name = strings.TrimSuffix(strings.Trim(marked, "+*"), "...")
	if name == "" {
		return variable, false
	}
	return strings.TrimSpace(name), name != marked || multiSegmentConstraint.MatchString(constraint)
}

// multiSegmentKeys are the members of a Parameter Object that allow slashes in a path value.
var multiSegmentKeys = []string{
	"x-multi-segment", "x-multiSegment", "x-ms-skip-url-encoding", "allowReserved", "x-allowReserved",
}

// isMarkedMultiSegment reports whether the Parameter Object of a path parameter allows slashes in its value.
func isMarkedMultiSegment(parameter, valueSchema jsontree.Value) bool {
	for _, key := range multiSegmentKeys {
		if parameter.GetMember(key).IsTrue() {
			return true
		}
	}
	// gRPC gateways write the resource name "projects/*" as the pattern "projects/[^/]+".
	return strings.Contains(valueSchema.ResolveRef().GetMember("pattern").GetText(), "/[^/]+") ||
		parameter.GetMember("x-google-parameter", "pattern").GetText() == "**"
}
