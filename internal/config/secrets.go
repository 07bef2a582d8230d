package config

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"harbor/internal/redact"
)

// Secrets is what ${...} put where no key says that it is a secret: in a
// service's fixed headers, in its URL after the origin, and in a subprocess's env and args.
type Secrets struct {
	// Segments of the URL's path, unescaped, are never shown.
	Segments []string
	// Values are too long and random to be ordinary data, so they are redacted from responses.
	Values []string
	// Declared are secrets by a variable's or a parameter's name, whatever their entropy.
	Declared []redact.Secret
}

// NewRedactor returns a Redactor for s.Values and s.Declared.
func (s *Secrets) NewRedactor() redact.Redactor {
	secrets := slices.Clone(s.Declared)
	for _, value := range s.Values {
		secrets = append(secrets, redact.Secret{Value: value, Scope: redact.ScopeEverywhere})
	}
	return redact.New(secrets...)
}

// span is the byte range of a reference's value in an expanded string.
type span struct {
	start, end int
	// name is the variable's name, or "file:" and a path.
	name string
}

// collectSecrets inspects one expanded string of the config.
func (s *Secrets) collectSecrets(n node, text string, spans []span) {
	switch key, parent := n.pointer.LastToken(), n.pointer.Parent().LastToken(); {
	case parent == "headers":
		for _, at := range spans {
			s.addHeaderReference(key, text, at)
		}
	case parent == "env" || parent == "args":
		for _, at := range spans {
			s.addSubprocessReference(key, text, at)
		}
	case key == "basePath":
		s.collectURLSecrets(text, 0, spans)
	case key == "baseUrl" || key == "endpointUrl":
		s.collectURLSecrets(text, len(originPart.FindString(text)), spans)
		s.Declared = append(s.Declared, redact.ExtractSecrets("", text)...)
	}
}

func (s *Secrets) addHeaderReference(header, text string, at span) {
	value := text[at.start:at.end]
	s.addValues(value, true)
	s.addSecretVariable(at.name, value, "", header)
	// A one-word header's name, such as Workspace, is likely to be a property's name in data too.
	if strings.Contains(header, "-") && !redact.IsPublicName(header) {
		secret := redact.Secret{Value: value, Names: []string{header}, Scope: redact.ScopeContext}
		s.Declared = append(s.Declared, secret)
	}
}

// addSubprocessReference takes a reference in the env variable, or the index of args, that key names.
func (s *Secrets) addSubprocessReference(key, text string, at span) {
	value := text[at.start:at.end]
	s.addSecretVariable(at.name, value, "", key)
	isSetting := redact.IsPublicName(key) || redact.IsPublicName(at.name) || redact.IsLocation(value)
	// An id that results contain too, such as a UUID, is usually in one case.
	isMixedCase := value != strings.ToLower(value) && value != strings.ToUpper(value)
	if !isSetting && isMixedCase && opaqueToken.MatchString(value) && !redact.IsReadable(value) {
		s.addValues(value, true)
	}
}

// addSecretVariable adds value if variable is named like a secret. In the request,
// value follows prefix or is under usedAs; either may be empty.
func (s *Secrets) addSecretVariable(variable, value, prefix, usedAs string) {
	if file, isFile := strings.CutPrefix(variable, "file:"); isFile {
		variable = filepath.Base(file)
	}
	for _, secret := range redact.ExtractSecrets(variable, value) {
		if secret.Value == value {
			secret.Names, secret.Prefix = append(slices.Clip(secret.Names), usedAs), prefix
		}
		s.Declared = append(s.Declared, secret)
	}
}

var (
	originPart  = regexp.MustCompile(`^[^/]*//[^/?]*`)
	pathSegment = regexp.MustCompile(`[^/]+`)
	// opaqueToken has no dot, colon or space, as a host, a URL or a sentence would.
	opaqueToken = regexp.MustCompile(`^[\w+/=-]+$`)
)

// collectURLSecrets takes a URL whose path starts at the offset path. A value that
// gives the origin too is most often a plain URL, and keeps its plain segments.
func (s *Secrets) collectURLSecrets(text string, path int, spans []span) {
	for _, at := range spans {
		if at.end <= max(at.start, path) {
			continue
		}
		s.addValues(text[max(at.start, path):at.end], at.start >= path)
		if at.start >= path {
			s.addSecretVariable(at.name, text[at.start:at.end], text[path:at.start], "")
		}
		for _, found := range pathSegment.FindAllStringIndex(text, -1) {
			segment, err := url.PathUnescape(text[found[0]:found[1]])
			touched := found[0] >= path && found[0] < at.end && at.start < found[1]
			if err == nil && touched && (at.start >= path || redact.LooksRandom(segment)) {
				s.Segments = append(s.Segments, segment)
			}
		}
	}
}

// addValues adds the random parts of text, and with whole its words too, since
// a key in base64 has the same characters that separate parts.
func (s *Secrets) addValues(text string, whole bool) {
	values := redact.FindRandomParts(text)
	if whole {
		values = append(strings.Fields(text), values...)
	}
	for _, value := range values {
		if redact.LooksRandom(value) && !slices.Contains(s.Values, value) {
			s.Values = append(s.Values, value)
		}
	}
}
