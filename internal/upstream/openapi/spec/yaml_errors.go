package spec

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

var errorLine = regexp.MustCompile(`line (\d+)`)

// annotateYAMLError adds the causes of a syntax error that are invisible in an editor, or that the parser describes
// only by their effect.
func annotateYAMLError(data []byte, err error) error {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		return errors.New("line 1: this is HTML or XML, not a spec; if it is a page that shows one, use the raw file")
	}
	match := errorLine.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	reported, _ := strconv.Atoi(match[1])
	number := 0
	for line := range bytes.Lines(data) {
		// The parser may report an error on the line before or after it.
		if number++; number < reported-1 || number > reported+1 {
			continue
		}
		switch {
		case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
			return fmt.Errorf("%w; line %d is indented with a tab, and YAML needs spaces", err, number)
		case bytes.Contains(line, []byte("\u00a0")):
			return fmt.Errorf("%w; line %d has a no-break space, which YAML does not read as a space", err, number)
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Errorf("%w; remove the Markdown fence on line %d", err, number)
		}
	}
	return err
}
