package wasm

// listCorrections returns fixes for results that differ from Node.js and have no commit in backports.go.
// ../js/backports/corrections.js has those that wrap a built-in.
func (w *rewriter) listCorrections() []patch {
	const (
		opI64LtS, opI32Mul = 0x53, 0x6c
		dateSetterFix      = "a Date setter with a non-finite argument leaves the date valid"

		// Offsets in JSObject and JSShape.
		objectShape, deletedCount, firstProperty = 16, 36, 48
	)
	return []patch{
		// The comparison of the exponents (locals 3 and 0) is multiplied by -1 if the sign (local 6) is set.
		insertAfter("a negative BigInt and a negative Number compare by magnitude", "js_bigint_float64_cmp",
			getLocals(3, 0).appendOps(opI32LtS, opSelect),
			code{}.pushConstant(1).getLocals(6, 6).appendOps(opI32Add, opI32Sub, opI32Mul)),
		// A non-finite argument (local 12) clears argc (local 2), which stores NaN, instead of clearing
		// the flag (local 9) that returns early.
		{dateSetterFix, "set_date_field", getLocals(9).pushConstant(0).getLocals(12),
			getLocals(2).pushConstant(0).getLocals(12)},
		{dateSetterFix, "set_date_field", code{opI64LtS, opSelect, opLocalSet, 9},
			code{opI64LtS, opSelect, opLocalSet, 2}},
		// A deletion can compact the shape, which moves the remaining properties and clears its count of deleted
		// ones. The loop then restarts: local 7 is its index, and local 5 the offset of that property.
		insertAfter("truncating a sparse array leaves elements beyond its length", "set_array_length",
			w.callEngine("delete_property").appendOps(opDrop),
			getLocals(1).accessMemory(opI32Load, objectShape).accessMemory(opI32Load, deletedCount).appendOps(opI32Eqz).
				runIf(code{}.pushConstant(0).appendOps(opLocalSet, 7).pushConstant(firstProperty).
					appendOps(opLocalSet, 5))),
		// The hash table finds the last record of a key, and the linear search the first. The table is used
		// from the second record (count is local 6) instead of the ninth.
		{
			"a reviver gets no source text for a duplicate key", "json_parse_record_add",
			getLocals(6).pushConstant(8).appendOps(opI32LtS), getLocals(6).pushConstant(1).appendOps(opI32LtS),
		},
	}
}
