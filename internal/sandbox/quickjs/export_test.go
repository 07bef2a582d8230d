package quickjs

// These are exported for package quickjs_test, which runs scripts through a pool with either isolation.
const (
	BigIntHint       = bigIntHint
	MaxCachedShapes  = maxCachedShapes
	MaxLossyLiterals = maxLiteralBytes / literalOverhead
	ParkingThreshold = parkingThreshold
)

// ListIdleMemories returns the linear memory of each idle instance.
func (e *Engine) ListIdleMemories() [][]byte {
	var memories [][]byte
	for _, idle := range e.instances.idle {
		memories = append(memories, idle.memory.bytes)
	}
	return memories
}
