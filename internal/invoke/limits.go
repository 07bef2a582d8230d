package invoke

import (
	"cmp"

	"harbor/internal/apierror"
)

// serviceUsage is one run's use of one service.
type serviceUsage struct {
	callCount int
	// releaseRunSlot is nil until the service has admitted the run.
	releaseRunSlot func()
}

// enforceServiceLimits counts call against the limits of its own service.
func (inv *Invoker) enforceServiceLimits(call *Call) (err error) {
	settings := call.access.Config
	call.Service, call.MaxConcurrentCalls = settings.Name, settings.Sandbox.MaxConcurrentCalls
	usage := inv.countCall(call.Service)
	// A restricted run's own limits are already the service's.
	limit := cmp.Or(settings.Sandbox.JobMaxAPICalls, settings.Sandbox.MaxAPICalls)
	if limit > 0 && usage.callCount > limit && !inv.options.View.IsRestricted() {
		return NewCallLimitError(limit, " to "+settings.Name)
	}
	if usage.releaseRunSlot == nil {
		usage.releaseRunSlot, err = call.access.AcquireRunSlot(inv.options.MaxRunsPerService)
	}
	return err
}

func (inv *Invoker) countCall(service string) *serviceUsage {
	usage := inv.usage[service]
	if usage == nil {
		if inv.usage == nil {
			inv.usage = map[string]*serviceUsage{}
		}
		usage = &serviceUsage{}
		inv.usage[service] = usage
	}
	usage.callCount++
	return usage
}

// CountReplayedCall accounts for a call that the run made before it was suspended, given its
// Call.Service and Call.Identity.
func (inv *Invoker) CountReplayedCall(service, identity string) {
	if service != "" {
		inv.countCall(service)
	}
	if identity != "" {
		inv.countOccurrence(identity)
	}
}

// Close releases the run's slot in each service.
func (inv *Invoker) Close() {
	for _, usage := range inv.usage {
		if usage.releaseRunSlot != nil {
			usage.releaseRunSlot()
		}
	}
}

// NewCallLimitError is the error for making more than limit calls. scope is appended to its message.
func NewCallLimitError(limit int, scope string) error {
	return apierror.New(apierror.CallLimit, "the script passed its limit of %d calls%s", limit, scope).
		WithHint("Use larger pages or bulk operations, or continue in another run; budget() returns what is left.")
}
