package scaffold

import (
	"net/url"
	"regexp"
	"strings"

	"harbor/internal/redact"
)

// A client's file does not mark secrets, so these heuristics prefer false positives, which cost only one more
// variable to set.
var (
	// plainValue is a boolean, a small number, a short word, a region or a path.
	plainValue = regexp.MustCompile(`^(?:(?i:true|false)|\d{1,5}|[a-z]{1,11}|[A-Z]{1,7}|` +
		`[a-z]{2}-[a-z]+-\d|(?:~?/|\.\.?/|[A-Za-z]:\\)[\pL\pN_ ./\\@-]*)$`)
	// namedValue is a name with a value within a longer text, such as a connection string or a command line.
	namedValue      = regexp.MustCompile(`([\w-]+)["']?\s*[:= ]\s*["']?`)
	assignment      = regexp.MustCompile(`^-{0,2}([\w.-]+)=(.*)$`)
	longWordPattern = regexp.MustCompile(`[A-Za-z0-9_+-]{16,}`)
	urlPattern      = regexp.MustCompile(`[a-zA-Z][\w+.-]*://\S*`)
)

// isLikelySecret classifies text that has no associated name.
func isLikelySecret(text string) bool {
	for _, rawURL := range urlPattern.FindAllString(text, -1) {
		u, err := url.Parse(rawURL)
		if err != nil || u.User.String() != "" || u.Fragment != "" {
			return true
		}
		for name, values := range u.Query() {
			if value := strings.Join(values, ""); value != "" && newValueClassifier(name)(value) {
				return true
			}
		}
	}
	for _, run := range longWordPattern.FindAllString(text, -1) {
		if !redact.IsReadable(run) {
			return true
		}
	}
	for _, match := range namedValue.FindAllStringSubmatchIndex(text, -1) {
		if match[1] < len(text) && redact.IsSecretName(text[match[2]:match[3]]) {
			return true
		}
	}
	return redact.ContainsTokenPrefix(text)
}

// newValueClassifier classifies the value of a variable or header. It is a secret unless both name and its format
// indicate otherwise.
func newValueClassifier(name string) func(string) bool {
	return func(value string) bool {
		if strings.EqualFold(strings.TrimSpace(value), "Bearer") {
			return false // all that is left of "Bearer ${TOKEN}"
		}
		plain := plainValue.MatchString(value) || urlPattern.FindString(value) == value
		return redact.IsSecretName(name) || !plain || isLikelySecret(value)
	}
}

// newArgumentClassifier classifies an argument by its own text and by the previous one, which may be its flag.
func newArgumentClassifier(previous string) func(string) bool {
	return func(arg string) bool {
		if pair := assignment.FindStringSubmatch(arg); pair != nil && !strings.Contains(pair[1], ".") {
			return pair[2] != "" && newValueClassifier(pair[1])(pair[2])
		}
		if strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && !strings.HasPrefix(arg, "-") {
			if redact.IsSecretName(previous) {
				return true
			}
			if _, value, _ := strings.Cut(arg, ":"); previous == "-H" || previous == "--header" {
				return strings.TrimSpace(value) != "" && newValueClassifier("token")(value)
			}
		}
		return isLikelySecret(arg)
	}
}

// isSecretCommand classifies a command, which in some clients may include arguments.
func isSecretCommand(command string) bool {
	return strings.Contains(command, " ") && isLikelySecret(command)
}
