package loader

import (
	"fmt"
	"time"

	"harbor/internal/auth/credential"
	"harbor/internal/config"
	"harbor/internal/invoke/breaker"
	"harbor/internal/invoke/idempotency"
	"harbor/internal/invoke/policy"
	"harbor/internal/service"
	"harbor/internal/upstream"
)

// rebuildEntry replaces e.service with one built from inputs, or sets e.err.
func (l *Loader) rebuildEntry(e *entry, inputs *serviceInputs) {
	built := &loadedService{
		Service: &service.Service{
			Config: inputs.config, Kind: inputs.kind, Warnings: inputs.warnings, Scripts: inputs.scripts,
			StartDeadline: time.Now().Add(service.StartTimeout),
		},
		filesHash: e.filesHash,
		isFetched: inputs.revision.URL != "",
	}
	if inputs.source == upstream.SourceURL {
		built.definitionHash = l.hashRevision(inputs.revision)
	}
	if e.err = l.buildStages(built); e.err != nil {
		return
	}
	// The upstream is built last, since it may start a subprocess.
	if e.err = l.buildUpstream(built, inputs, e.service); e.err != nil {
		return
	}
	e.service, e.name = built, inputs.config.Name
	if inputs.isFetchDeferred {
		e.deferFetch()
	}
}

// buildStages sets the authenticator of s, and the state of each invoker stage.
func (l *Loader) buildStages(s *loadedService) (err error) {
	if s.authenticator, err = l.options.Validators.NewAuthenticator(s.Config.Auth); err != nil {
		return err
	}
	if s.Policy, err = policy.CompilePolicy(s.Config.Policy); err != nil {
		return l.locatePolicyError(s.Config, err)
	}
	if s.Breaker, err = breaker.NewBreaker(s.Config.CircuitBreaker); err != nil {
		return err
	}
	s.Idempotency, err = idempotency.NewGuard(s.Config, l.options.IdempotencyCaches)
	return err
}

// locatePolicyError adds the file and line of the first rule that does not compile to err.
func (l *Loader) locatePolicyError(serviceConfig *config.Service, err error) error {
	rules := serviceConfig.Policy.Rules
	for i := range rules {
		if _, ruleErr := policy.CompilePolicy(config.Policy{Rules: rules[i : i+1]}); ruleErr != nil {
			return serviceConfig.LocateRuleError(i, l.options.GatewayFile, err)
		}
	}
	return fmt.Errorf("%s: %w", serviceConfig.File, err)
}

// buildUpstream sets s.Upstream. previous may be nil.
func (l *Loader) buildUpstream(s *loadedService, inputs *serviceInputs, previous *loadedService) (err error) {
	options := upstream.BuildOptions{Base: inputs.base, Log: l.options.Log}
	if options.Credential, err = l.buildCredential(s, inputs.definition); err != nil {
		return err
	}
	if previous != nil {
		options.Previous = previous.Upstream
	}
	s.Upstream, err = inputs.definition.NewUpstream(options)
	return err
}

func (l *Loader) buildCredential(s *loadedService, definition upstream.Definition) (credential.Credential, error) {
	endpoint := s.Kind.DescribeEndpoint(s.Config)
	options := credential.Options{
		LookupEnv:        l.options.LookupEnv,
		Resource:         endpoint.OAuthResource,
		SharesConnection: endpoint.HasSharedSession,
		IsForwardable:    s.authenticator.IsForwardable(),
	}
	hasUnverifiedAudience := false
	if options.IsForwardable && !options.SharesConnection {
		if options.UpstreamURL = endpoint.URL; options.UpstreamURL == "" {
			options.UpstreamURL = definition.GetDefaultURL()
		}
		hasUnverifiedAudience = s.authenticator.HasUnverifiedAudience(options.UpstreamURL)
		options.ForwardsByDefault = !hasUnverifiedAudience && !s.Config.SharedAuth
	}
	if !endpoint.IsSubprocess && s.Config.Credentials.Type == "" && !options.ForwardsByDefault {
		warning := `"credentials" defaults to none, so the upstream gets no token; ` +
			`say {"type": "none"} if that is meant`
		if hasUnverifiedAudience {
			warning += `, or {"type": "forward"} if auth.audience is the API's; list Harbor's own in HARBOR_AUDIENCES`
		}
		s.Warnings = append(s.Warnings, warning)
	}
	return credential.NewCredential(s.Config, options)
}
