package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"harbor/internal/apierror"
	"harbor/internal/auth"
	"harbor/internal/catalog"
	"harbor/internal/textutil"
)

// maxListedNames is how many services an error lists when none has a similar name.
const maxListedNames = 10

// View is a snapshot as one principal sees it. It is safe for concurrent use, and is valid until the
// snapshot is released.
type View struct {
	Principal *auth.Principal
	snapshot  *Snapshot
	// restriction is the only service of a view that RestrictTo returned.
	restriction *Access
}

// NewView returns the services of s that accept principal.
func (s *Snapshot) NewView(principal *auth.Principal) *View {
	return &View{Principal: principal, snapshot: s}
}

// RestrictTo returns a view that has only one service, which the empty name also refers to.
func (v *View) RestrictTo(access Access) *View {
	return &View{Principal: v.Principal, snapshot: v.snapshot, restriction: &access}
}

// IsRestricted reports whether RestrictTo returned v.
func (v *View) IsRestricted() bool { return v.restriction != nil }

// CanRequireApproval reports whether the policy of any service in v has an approve effect.
func (v *View) CanRequireApproval() bool {
	if v.restriction != nil {
		return v.restriction.Policy.CanRequireApproval()
	}
	return v.snapshot.canRequireApproval
}

// HasService reports whether name is that of a loaded service, whoever may use it. It avoids the search
// for similar names that GetService makes on a miss.
func (v *View) HasService(name string) bool { return v.snapshot.byName[name] != nil }

// ListServices returns the services that accept the principal and are not hidden from it, sorted by name.
func (v *View) ListServices(ctx context.Context) []Access {
	return removeHiddenServices(ctx, v.listCallableServices(ctx))
}

func removeHiddenServices(ctx context.Context, services []Access) []Access {
	return slices.DeleteFunc(services, func(access Access) bool { return access.IsServiceHidden(ctx) })
}

func (v *View) listCallableServices(ctx context.Context) []Access {
	if v.restriction != nil {
		return []Access{*v.restriction}
	}
	services := make([]Access, 0, len(v.snapshot.services))
	for _, service := range v.snapshot.services {
		if access, err := v.authorizeService(ctx, service); err == nil {
			services = append(services, access)
		}
	}
	return services
}

// GetService finds a service by its name or its identifier. One that rejects the principal, or is hidden
// from it, gives the same error as one that does not exist.
func (v *View) GetService(ctx context.Context, name string) (Access, error) {
	access, err := v.GetCallableService(ctx, name)
	if err == nil && access.IsServiceHidden(ctx) {
		return Access{}, v.explainUnknownService(ctx, cmp.Or(name, access.Config.Name))
	}
	return access, err
}

// GetCallableService is GetService with hidden services included, so that a call to one fails with the
// rules that block it.
func (v *View) GetCallableService(ctx context.Context, name string) (Access, error) {
	if v.restriction != nil {
		return v.getRestrictedService(name)
	}
	if service := v.snapshot.byName[name]; service != nil {
		access, err := v.authorizeService(ctx, service)
		if kind := apierror.GetKind(err); kind != apierror.TokenInvalid && kind != apierror.MissingToken {
			return access, err
		}
	}
	return Access{}, v.explainUnknownService(ctx, name)
}

func (v *View) getRestrictedService(name string) (Access, error) {
	allowed := v.restriction.Config.Name
	if name == "" || name == allowed || name == catalog.ToIdentifier(allowed) {
		return *v.restriction, nil
	}
	return Access{}, apierror.New(apierror.UnknownService,
		"this script can use only the service %s, and not %.100q", allowed, name).
		WithHint("Call harbor.%s.<operation>(args); use another run for another service.",
			catalog.ToIdentifier(allowed))
}

func (v *View) authorizeService(ctx context.Context, service *Service) (Access, error) {
	caller, err := v.Principal.AuthorizeService(ctx, service.Config.Name)
	if err != nil {
		return Access{}, err
	}
	return Access{Service: service, Caller: caller}, nil
}

// NewUnknownServiceError is the error for a service that does not exist or is hidden from the caller.
func NewUnknownServiceError(name string) *apierror.Error {
	return apierror.New(apierror.UnknownService, "there is no service %q", textutil.TruncateLine(name, 100))
}

func (v *View) explainUnknownService(ctx context.Context, name string) error {
	if v.restriction != nil {
		return NewUnknownServiceError(name)
	}
	if v.Principal.IsLocal {
		for _, result := range v.snapshot.results {
			if result.Service == nil && (result.Name == name || catalog.ToIdentifier(result.Name) == name) {
				return apierror.New(apierror.UnknownService, "the service %q failed to load: %v",
					result.Name, result.Err).
					WithHint("It is loaded again as soon as its files change")
			}
		}
	}
	callable := v.listCallableServices(ctx)
	needsToken := v.Principal.IsLocal && len(callable) < len(v.snapshot.services)
	var names []string
	for _, access := range removeHiddenServices(ctx, callable) {
		names = append(names, access.Config.Name)
	}
	hint := cmp.Or(apierror.FormatSuggestion(name, slices.Values(names)), formatServiceNames(names))
	if needsToken {
		hint += ` A service that has "auth" appears only when MCP_TOKEN holds a token that it accepts.`
	}
	return NewUnknownServiceError(name).WithHint("%s", hint)
}

func formatServiceNames(names []string) string {
	switch {
	case len(names) == 0:
		return "You have no services."
	case len(names) <= maxListedNames:
		return "The services are " + strings.Join(names, ", ") + "."
	}
	return "The services include " + strings.Join(names[:maxListedNames], ", ") + "."
}
