package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
)

// gatewaySecretVariables are the variables that no config may read, and so send anywhere.
var gatewaySecretVariables = []string{
	"HARBOR_TOKEN", "HARBOR_ADMIN_TOKEN", "HARBOR_METRICS_TOKEN", "HARBOR_SECRET_KEY", "HARBOR_STORE", "MCP_TOKEN",
	"REDIS_URL", "TOKEN_CACHE_REDIS_URL", "IDEMPOTENCY_REDIS_URL", "TOKEN_CACHE_CB_PASSWORD", "IDEMPOTENCY_CB_PASSWORD",
}

// The files of the state directory that hold generated secrets.
const (
	TokenFile      = "token"
	AdminTokenFile = "admin-token"
	SecretKeyFile  = "secret-key"
)

var (
	referencePattern    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// CheckVariable accepts the name of a variable that a config may read.
func CheckVariable(name string) error {
	if !variableNamePattern.MatchString(name) {
		return errors.New("a variable's name has only letters, digits and _")
	}
	// Windows ignores the case of a variable's name.
	if slices.Contains(gatewaySecretVariables, strings.ToUpper(name)) {
		return fmt.Errorf("%s is one of Harbor's own secrets; use a variable of another name", name)
	}
	return nil
}

// expander replaces ${VAR} and ${file:PATH}. What it puts in is not read again.
type expander struct {
	settings *Settings
	// files are those that the result depends on.
	files   []string
	secrets Secrets
}

// expandBlock returns n with its strings expanded and its paths made absolute.
func (x *expander) expandBlock(n node) (node, error) {
	if !n.IsPresent() {
		return n, nil
	}
	text, err := x.appendValue(nil, n)
	if err != nil {
		return n, err
	}
	n.Value, err = jsontree.ParseJSON(text)
	return n, err
}

func (x *expander) appendValue(dst []byte, n node) (_ []byte, err error) {
	switch n.GetKind() {
	case jsontree.String:
		text, err := x.expandSetting(n)
		return jsontree.AppendString(dst, text), n.wrapError(err)
	case jsontree.Array:
		dst = append(dst, '[')
		for _, item := range n.listItems() {
			if dst, err = x.appendValue(appendSeparator(dst), item); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case jsontree.Object:
		dst = append(dst, '{')
		for key, value := range n.IteratePairs() {
			dst = append(appendSeparator(dst), key.GetRaw()+":"...)
			if dst, err = x.appendValue(dst, n.newChild(key.GetText(), value)); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}
	return append(dst, n.GetRaw()...), nil
}

func appendSeparator(text []byte) []byte {
	if last := text[len(text)-1]; last == '{' || last == '[' {
		return text
	}
	return append(text, ',')
}

// expandSetting expands one string, and then treats it as its key requires.
func (x *expander) expandSetting(n node) (string, error) {
	text, err := x.expandString(n)
	if parent := n.pointer.Parent().LastToken(); err != nil || text == "" || parent == "env" || parent == "headers" {
		return text, err
	}
	switch n.pointer.LastToken() {
	case "tokenEnv", "clientSecretEnv":
		return text, CheckVariable(text)
	case "tokenFile":
		return n.resolvePath(text), x.checkFile(n.resolvePath(text))
	case "certPath", "keyPath", "caPath":
		x.files = append(x.files, n.resolvePath(text))
		return n.resolvePath(text), nil
	case "cwd":
		return n.resolvePath(text), nil
	}
	return text, nil
}

func (x *expander) expandString(n node) (string, error) {
	var errs []error
	var spans []span
	var text strings.Builder
	written, copied := n.GetText(), 0
	for _, match := range referencePattern.FindAllStringIndex(written, -1) {
		value, err := x.resolveReference(n, written[match[0]:match[1]])
		name := strings.Trim(written[match[0]:match[1]], "${}")
		text.WriteString(written[copied:match[0]] + value)
		errs = append(errs, err)
		spans = append(spans, span{text.Len() - len(value), text.Len(), name})
		copied = match[1]
	}
	text.WriteString(written[copied:])
	x.secrets.collectSecrets(n, text.String(), spans)
	return text.String(), errors.Join(errs...)
}

func (x *expander) resolveReference(n node, match string) (string, error) {
	if match == "$${" {
		return "${", nil
	}
	name, closed := strings.CutSuffix(match[2:], "}")
	if path, isFile := strings.CutPrefix(name, "file:"); isFile && closed && path != "" {
		return x.readReferencedFile(n.resolvePath(path))
	}
	if !closed || !variableNamePattern.MatchString(name) {
		return "", errors.New("write ${VARIABLE} or ${file:PATH}, or $${ for a plain ${")
	}
	if err := CheckVariable(name); err != nil {
		return "", err
	}
	value, set := x.settings.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the variable %s is not set", name)
	}
	return value, nil
}

func (x *expander) readReferencedFile(path string) (string, error) {
	if err := x.checkFile(path); err != nil {
		return "", err
	}
	x.files = append(x.files, path)
	text, err := ReadText(path)
	return strings.TrimRight(string(text), "\r\n"), err
}

// checkFile rejects the files that hold Harbor's own secrets, under any name.
func (x *expander) checkFile(path string) error {
	target, _ := filepath.EvalSymlinks(path)
	own := strings.HasPrefix(target, "/proc/") // where the whole environment can be read
	info, _ := os.Stat(path)
	for _, name := range []string{TokenFile, AdminTokenFile, SecretKeyFile} {
		secret := filepath.Join(x.settings.StateDir, name)
		secretInfo, _ := os.Stat(secret)
		own = own || path == secret || (x.settings.StateDir != "" && os.SameFile(info, secretInfo))
	}
	if own {
		return fmt.Errorf("%s holds Harbor's own secrets", strconv.Quote(path))
	}
	return nil
}

// resolvePath reads a path as relative to the file that n is in.
func (n node) resolvePath(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(n.doc.path), path)
}

// ListVariables lists the variables that a stdio gateway needs for a config file:
// those that it refers to, and MCP_TOKEN if it says who may call.
func ListVariables(path string) ([]string, error) {
	root, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	var names []string
	var walk func(key string, v jsontree.Value)
	walk = func(key string, v jsontree.Value) {
		if key == "description" || key == "policy" || v.GetMember("enabled").GetRaw() == "false" {
			return
		}
		if key == "tokenEnv" || key == "clientSecretEnv" {
			names = append(names, v.GetText())
		}
		for _, match := range referencePattern.FindAllString(v.GetText(), -1) {
			names = append(names, strings.TrimSuffix(match[2:], "}"))
		}
		for key, member := range v.IterateMembers() {
			walk(key, member)
		}
		for item := range v.IterateItems() {
			walk("", item)
		}
	}
	walk("", root.Value)
	if root.GetMember("auth").IsPresent() || root.GetMember("defaults", "auth").IsPresent() {
		names = append(names, "MCP_TOKEN")
	}
	return slices.DeleteFunc(names, func(name string) bool { return !variableNamePattern.MatchString(name) }), nil
}
