package wasm

import "slices"

// CalledFlag is set in the second word of a function's JSObject by its first call. The bit is tmp_mark,
// which otherwise only JS_WriteObject uses, and no script can reach that.
const CalledFlag = 0x40 << 8

// buildCalledFlagPrologue returns the prologue of JS_CallInternal that sets CalledFlag on its func_obj parameter.
func buildCalledFlagPrologue() code {
	const functionParameter, flagsOffset = 1, 4
	address := getLocals(functionParameter).appendOps(opI32Wrap)
	return getLocals(functionParameter).testTag(tagObject).runIf(
		slices.Concat(address, address).accessMemory(opI32Load, flagsOffset).
			pushConstant(CalledFlag).appendOps(opI32Or).accessMemory(opI32Store, flagsOffset))
}
