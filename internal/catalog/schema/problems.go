package schema

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/textutil"
)

const (
	maxProblems = 20
	// maxOmittedCount is the number of omitted problems after which validation may stop.
	maxOmittedCount = 1000
	maxQuoteBytes   = 80
)

// Problems collects the validation errors of a call, so that one response can list them all. The zero value is ready to
// use.
type Problems struct {
	messages     []string
	omittedCount int
	path         []pathSegment
}

// pathSegment is a property's name, or an item's index when that is not negative.
type pathSegment struct {
	name  string
	index int
}

// AddProblem records a problem.
func (p *Problems) AddProblem(format string, args ...any) {
	if !p.countIfFull() {
		p.messages = append(p.messages, fmt.Sprintf(format, args...))
	}
}

// ToError returns nil, or one error that lists the problems. Nothing has been sent.
func (p *Problems) ToError(kind apierror.Kind) error {
	if len(p.messages) == 0 {
		return nil
	}
	message := strings.Join(p.messages, "; ")
	if p.isOverCountLimit() {
		message += fmt.Sprintf("; and over %d more", maxOmittedCount)
	} else if p.omittedCount > 0 {
		message += fmt.Sprintf("; and %d more", p.omittedCount)
	}
	return apierror.New(kind, "%s", message).WithUnsent(true)
}

// countIfFull reports whether maxProblems is reached, and then counts one omitted problem.
func (p *Problems) countIfFull() bool {
	if len(p.messages) < maxProblems {
		return false
	}
	p.omittedCount++
	return true
}

func (p *Problems) isOverCountLimit() bool { return p.omittedCount > maxOmittedCount }

func (p *Problems) pushPath(s pathSegment) { p.path = append(p.path, s) }

func (p *Problems) popPath() { p.path = p.path[:len(p.path)-1] }

// addProblemAtPath records a problem with the value being read.
func (p *Problems) addProblemAtPath(format string, args ...any) {
	if p.countIfFull() {
		return
	}
	var location strings.Builder
	for _, s := range p.path {
		switch {
		case s.index >= 0:
			location.WriteString("[" + strconv.Itoa(s.index) + "]")
		case location.Len() > 0:
			location.WriteString("." + TruncateQuote(s.name))
		default:
			location.WriteString(TruncateQuote(s.name))
		}
	}
	if location.Len() == 0 {
		location.WriteString("the body")
	}
	p.messages = append(p.messages, location.String()+" "+fmt.Sprintf(format, args...))
}

func (p *Problems) addUnknownName(name string, known iter.Seq[string]) {
	if p.countIfFull() {
		return
	}
	if suggestions := apierror.FindNearestNames(name, known); len(suggestions) > 0 {
		p.addProblemAtPath("is unknown (did you mean %s?)", strings.Join(suggestions, ", "))
	} else {
		p.addProblemAtPath("is unknown")
	}
}

// TruncateQuote shortens a script's text for quoting in an error.
func TruncateQuote(text string) string { return textutil.TruncateText(text, maxQuoteBytes) }
