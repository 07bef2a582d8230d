package quickjs

import "harbor/internal/sandbox/wasm"

// A script whose result is a function has that function called for it, unless the script calls it itself.

// idleEventID is the ID under which the runtime waits until no request or timer is pending.
const idleEventID = 0

// wasCalled reports whether the function object has been called in this run.
func (m *machine) wasCalled(function value) bool {
	return m.readUint32(function.getAddress()+objectFlags)&wasm.CalledFlag != 0
}

// deferCall reports whether a pending callback could call the function name. If so, the runtime
// gets idleEventID after every event, so that it can decide once nothing is pending.
func (m *machine) deferCall(name string) bool {
	m.awaitsIdle = m.program.MayCall(name)
	return m.awaitsIdle
}

// notifyIdle tells a waiting runtime that all promise jobs have run. It does not involve the Host,
// so a replay takes the same steps.
func (m *machine) notifyIdle() {
	if m.awaitsIdle && !m.hasReturned {
		m.runEntryPoint(m.dispatchFunction, newInteger(idleEventID))
	}
}
