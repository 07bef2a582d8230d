package scaffold

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/upstream/openapi/spec"
)

// listRequiredSchemes returns the scheme name, then the schemes that some operation requires together with it.
func listRequiredSchemes(s *spec.Spec, name string) []string {
	names := []string{name}
	for _, op := range s.Operations {
		for other := range findRequirement(s, op.Node, name).IterateMembers() {
			if !slices.Contains(names, other) {
				names = append(names, other)
			}
		}
	}
	return names
}

// findRequirement returns the smallest of an operation's alternative requirements that has the scheme name.
func findRequirement(s *spec.Spec, operation jsontree.Value, name string) (smallest jsontree.Value) {
	for requirement := range cmp.Or(operation.GetMember("security"), s.Document.GetMember("security")).IterateItems() {
		if requirement.GetMember(name).IsPresent() &&
			(!smallest.IsPresent() || requirement.CountElements() < smallest.CountElements()) {
			smallest = requirement
		}
	}
	return smallest
}

// listRequiredScopes returns the scopes of the scheme name that operations require, or else all that it declares.
func listRequiredScopes(s *spec.Spec, name string) (scopes []string) {
	for _, op := range s.Operations {
		for scope := range findRequirement(s, op.Node, name).GetMember(name).IterateItems() {
			scopes = append(scopes, escapeReferences(scope.GetText()))
		}
	}
	if len(scopes) == 0 {
		for scope := range getScheme(s, name).GetMember("flows", "clientCredentials", "scopes").IterateMembers() {
			scopes = append(scopes, escapeReferences(scope))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(scopes)))
}

func getScheme(s *spec.Spec, name string) jsontree.Value {
	return s.Document.GetMember("components", "securitySchemes").ResolveRef().GetMember(name).ResolveRef()
}

// applySchemes sets the credentials for the scheme preferredName and for every scheme that is required with it.
func (f *ServiceDirectory) applySchemes(s *spec.Spec, preferredName string) {
	names := listRequiredSchemes(s, preferredName)
	// Only API keys can accompany a credential, so any other type becomes the credential.
	primaryName := names[max(0, slices.IndexFunc(names, func(name string) bool {
		credentialType := getCredentialType(getScheme(s, name))
		return credentialType != "api-key" && slices.Contains(credentialPreference, credentialType)
	}))]
	primary := getScheme(s, primaryName)
	if f.config.Credentials.Type == "" {
		f.config.Credentials = f.newCredentials(getCredentialType(primary), primary)
	} else if getCredentialType(primary) == "api-key" && len(names) > 1 {
		primaryName = "" // --bearer-env gave the credential, which replaces none of these keys.
	}
	if f.config.Credentials.Type == "client-credentials" {
		f.config.Credentials.Scopes = listRequiredScopes(s, primaryName)
	}
	for _, name := range names {
		if name != primaryName {
			f.addAdditionalKey(name, getScheme(s, name))
		}
	}
}

func (f *ServiceDirectory) addAdditionalKey(schemeName string, scheme jsontree.Value) {
	if getCredentialType(scheme) != "api-key" {
		f.addNote("The spec also requires the security scheme %q; configure it in config.json.", schemeName)
		return
	}
	in, name := strings.ToLower(scheme.GetMember("in").GetText()), scheme.GetMember("name").GetText()
	if strings.EqualFold(name, cmp.Or(f.config.Credentials.Name, "Authorization")) {
		return // The credential fills it.
	}
	f.config.API.AdditionalKeys = append(f.config.API.AdditionalKeys, config.APIKey{
		In: escapeReferences(in), Name: escapeReferences(name),
		Value: f.newVariable(name, "the whole value of the "+name+" "+in),
	})
}
