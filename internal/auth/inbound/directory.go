package inbound

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"harbor/internal/config"
)

// Directory indexes the authenticators of one snapshot. It is immutable and safe for concurrent use.
type Directory struct {
	validators *Validators
	byService  map[string]*Authenticator
	// local has the distinct local authenticators by lookup key. The gateway token's key is the zero value.
	local map[lookupKey][]*Authenticator
	// remote has the distinct introspecting authenticators by validator, then by lookup key.
	remote  map[validator]map[lookupKey][]*Authenticator
	hasJWTs bool
	// formatMatchers are the local authenticators that have matchesFormat.
	formatMatchers []*Authenticator
}

// BuildDirectory indexes authenticators, which are keyed by service name. It omits, and returns an error for,
// each service that adds a second introspection endpoint without SharedIntrospection.
func (v *Validators) BuildDirectory(authenticators map[string]*Authenticator) (*Directory, map[string]error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	rejected := v.rejectExtraEndpoints(authenticators)
	d := &Directory{
		validators: v,
		byService:  map[string]*Authenticator{},
		local:      map[lookupKey][]*Authenticator{},
		remote:     map[validator]map[lookupKey][]*Authenticator{},
	}
	if v.sso != nil {
		d.indexAuthenticator(v.sso)
	}
	var servers []string
	distinct := map[string]*Authenticator{}
	used := map[validator]bool{}
	for _, service := range slices.Sorted(maps.Keys(authenticators)) {
		authenticator := authenticators[service]
		if rejected[service] != nil {
			continue
		}
		if distinct[authenticator.fingerprint] == nil {
			distinct[authenticator.fingerprint] = authenticator
			used[authenticator.validator] = true
			d.indexAuthenticator(authenticator)
			server := authenticator.authorizationServer
			if config.CheckURL(server) == nil && !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
		d.byService[service] = distinct[authenticator.fingerprint]
	}
	if len(d.byService) == 0 {
		// A gateway without services still accepts the gateway token.
		d.indexAuthenticator(v.gateway)
	}
	maps.DeleteFunc(v.sharedValidators, func(_ string, shared validator) bool { return !used[shared] })
	v.authorizationServers.Store(&servers)
	return d, rejected
}

// ListAuthorizationServers returns the issuers that the last Directory's services trust, in service order.
func (v *Validators) ListAuthorizationServers() []string {
	if servers := v.authorizationServers.Load(); servers != nil {
		return *servers
	}
	return nil
}

func (d *Directory) indexAuthenticator(authenticator *Authenticator) {
	byKey := d.local
	if authenticator.endpointURL != "" {
		if d.remote[authenticator.validator] == nil {
			d.remote[authenticator.validator] = map[lookupKey][]*Authenticator{}
		}
		byKey = d.remote[authenticator.validator]
	}
	byKey[authenticator.lookupKey] = append(byKey[authenticator.lookupKey], authenticator)
	d.hasJWTs = d.hasJWTs || authenticator.lookupKey.issuer != ""
	if authenticator.matchesFormat != nil {
		d.formatMatchers = append(d.formatMatchers, authenticator)
	}
}

// rejectExtraEndpoints keeps the active endpoint, so that a new service cannot break the others. At startup
// there is no active endpoint, and all are rejected.
func (v *Validators) rejectExtraEndpoints(authenticators map[string]*Authenticator) map[string]error {
	services := map[string][]string{}
	for service, authenticator := range authenticators {
		if authenticator.endpointURL != "" {
			services[authenticator.endpointURL] = append(services[authenticator.endpointURL], service)
		}
	}
	endpoints := slices.Sorted(maps.Keys(services))
	if len(endpoints) == 1 {
		v.activeEndpoint = endpoints[0]
	}
	if len(endpoints) <= 1 || v.options.SharedIntrospection {
		return nil
	}
	reason := fmt.Errorf("auth: services use %d introspection endpoints (%s), "+
		"and each would receive the others' tokens; use one, or set HARBOR_SHARED_INTROSPECTION=true to allow that",
		len(endpoints), strings.Join(endpoints, ", "))
	delete(services, v.activeEndpoint)
	rejected := map[string]error{}
	for _, names := range services {
		for _, service := range names {
			rejected[service] = reason
		}
	}
	return rejected
}

// findLookupKeys returns the keys of the local authenticators that token matches, without validating it.
func (d *Directory) findLookupKeys(token string) []lookupKey {
	if checkTokenSyntax(token) != nil {
		return nil
	}
	var keys []lookupKey
	// The duration of a lookup by hash reveals nothing about the token.
	hashed := hashToken(token)
	if equalConstantTime(hashed, d.validators.getGatewayDigest()) {
		keys = append(keys, lookupKey{})
	}
	if static := (lookupKey{digest: hashed}); d.local[static] != nil {
		keys = append(keys, static)
	}
	for _, authenticator := range d.formatMatchers {
		if authenticator.matchesFormat(token) {
			keys = append(keys, authenticator.lookupKey)
		}
	}
	if !d.hasJWTs {
		return keys
	}
	payload := parseUnverifiedClaims(token)
	issuer := trimSlash(payload.GetMember("iss").GetText())
	for _, audience := range getAudiences(payload) {
		if jwt := (lookupKey{issuer: issuer, audience: audience}); issuer != "" && d.local[jwt] != nil {
			keys = append(keys, jwt)
		}
	}
	return keys
}
