package scaffold

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/upstream/openapi/spec"
)

// credentialPreference are the credential types that a scheme can become, best first.
var credentialPreference = []string{"bearer", "oauth", "client-credentials", "api-key", "basic"}

// readSecurity sets the credentials from one of the schemes that the spec uses,
// or that it declares if it uses none. Credentials that are already set stay, and get the keys that they require.
func (f *ServiceDirectory) readSecurity(s *spec.Spec) {
	uses := map[string]int{}
	for _, op := range s.Operations {
		security := cmp.Or(op.Node.GetMember("security"), s.Document.GetMember("security"))
		for requirement := range security.IterateItems() {
			for name := range requirement.IterateMembers() {
				uses[name]++
			}
		}
	}
	var best jsontree.Value
	var bestName string
	var bestRank []int
	for name, scheme := range s.Document.GetMember("components", "securitySchemes").ResolveRef().IterateMembers() {
		scheme = scheme.ResolveRef()
		if !slices.Contains(credentialPreference, getCredentialType(scheme)) || uses[name] == 0 && len(uses) > 0 {
			continue
		}
		if rank := rankScheme(scheme, uses[name]); slices.Compare(rank, bestRank) > 0 {
			best, bestName, bestRank = scheme, name, rank
		}
	}
	if best.IsPresent() {
		f.applySchemes(s, bestName)
		// It may name a prefix that the value needs.
		description := best.GetMember("description").GetText()
		if description != "" && f.config.Credentials.Type == "api-key" {
			f.addNote("The spec says of that key: %q", catalog.SummarizeDescription(description))
		}
		return
	}
	if f.config.Credentials.Type != "" {
		return
	}
	f.config.Credentials.Type = "none"
	f.addNote(`The spec names no security scheme that Harbor can use, so no credentials are sent. ` +
		`If the API needs some, edit "credentials" in config.json, ` +
		`or remove the directory and add it with --bearer-env VAR.`)
}

// deprecationNotice matches a description that deprecates its own scheme, and not one that mentions another.
var deprecationNotice = regexp.MustCompile(`(?i)^\W*deprecated\b|\bthis\b[^.]*\b(is|been) deprecated\b`)

// rankScheme returns a scheme's sort key, most significant criterion first. Greater is better.
func rankScheme(scheme jsontree.Value, operationCount int) []int {
	toInt := func(condition bool) int {
		if condition {
			return 1
		}
		return 0
	}
	isDeprecated := scheme.GetMember("deprecated").IsTrue() || scheme.GetMember("x-deprecated").IsTrue() ||
		deprecationNotice.MatchString(scheme.GetMember("description").GetText())
	return []int{
		toInt(!isDeprecated),
		toInt(getCredentialType(scheme) == "bearer"),
		operationCount,
		-slices.Index(credentialPreference, getCredentialType(scheme)),
		// A key in the query ends up in access logs.
		toInt(strings.EqualFold(scheme.GetMember("in").GetText(), "header")),
		toInt(strings.EqualFold(scheme.GetMember("name").GetText(), "Authorization")),
	}
}

func getCredentialType(scheme jsontree.Value) string {
	switch strings.ToLower(scheme.GetMember("type").GetText()) {
	case "http":
		return strings.ToLower(scheme.GetMember("scheme").GetText())
	case "apikey":
		return "api-key"
	case "oauth2", "openidconnect":
		flows := scheme.GetMember("flows")
		if flows.CountElements() == 1 && flows.GetMember("clientCredentials", "tokenUrl").IsPresent() {
			return "client-credentials"
		}
		return "oauth"
	}
	return ""
}

func (f *ServiceDirectory) newCredentials(kind string, scheme jsontree.Value) credentials {
	switch kind {
	case "api-key":
		in, name := strings.ToLower(scheme.GetMember("in").GetText()), scheme.GetMember("name").GetText()
		return credentials{
			Type: kind, In: escapeReferences(in), Name: escapeReferences(name),
			Value: f.newVariable("API_KEY", "the whole value of the "+name+" "+in),
		}
	case "basic":
		return credentials{
			Type: kind, Username: f.newVariable("USERNAME", "the user name"),
			Password: f.newVariable("PASSWORD", "the password"),
		}
	case "client-credentials":
		rawURL := scheme.GetMember("flows", "clientCredentials", "tokenUrl").GetText()
		if base, err := url.Parse(f.config.API.BaseURL); err == nil && base.IsAbs() {
			if resolved, err := base.Parse(rawURL); err == nil {
				rawURL = resolved.String()
			}
		}
		return credentials{
			Type: kind, TokenURL: escapeReferences(rawURL),
			ClientID:     f.newVariable("CLIENT_ID", "the OAuth client's id"),
			ClientSecret: f.newVariable("CLIENT_SECRET", "its secret, which is sent to "+rawURL),
		}
	case "oauth":
		return credentials{Type: "bearer", Token: f.newVariable("TOKEN", "an OAuth access token")}
	}
	return credentials{Type: "bearer", Token: f.newVariable("TOKEN", "the bearer token")}
}
