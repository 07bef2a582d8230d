package wasm

import "slices"

// This file backports fixes that quickjs-ng made after 0.15.1, up to 05b2db9, each under the hash and subject of its
// commit; ../js/backports has those that replace a built-in. Local indexes and field offsets are those of the
// 0.15.1 build, and RewriteModule fails if a patch does not match. An engine upgrade deletes this file.

// listBackports returns the table of backported fixes.
func (w *rewriter) listBackports() []patch {
	return slices.Concat(w.listMemoryFixes(), w.listRopeFixes(), w.listObjectFixes(), w.listTypedArrayFixes(),
		w.listForAwaitFixes(), w.listPositionFixes(), w.listRegExpFixes())
}

func (w *rewriter) listMemoryFixes() []patch {
	const (
		coroutineFix = "7955cfd Fix use-after-free of a suspended coroutine reachable only via a closure"
		arrayCount   = 40 // JSObject.u.array.count
		opaque       = 32 // JSObject.u.opaque
	)
	// The collector does not mark a running frame (cur_sp is NULL), which makes its values roots. A suspended
	// frame with captured variables (var_ref_count, 8 bytes before cur_sp) gets the same treatment.
	rootCapturedFrame := func(function string, context code, base, offset, temporary uint32) patch {
		return insertAfter(coroutineFix, function,
			context.getLocals(base).accessMemory(opI32Load, offset).appendIndexed(opLocalTee, temporary).
				appendOps(opI32Eqz),
			getLocals(base).accessMemory(opI32Load16, offset-8).appendOps(opI32Or))
	}
	// A size that overflows saturates, so the run ends at its memory limit.
	saturateSize := func(reason, function string, count uint32, shift int32, result uint32) patch {
		size := func() code { return getLocals(count).pushConstant(shift).appendOps(opI32Shl) }
		return patch{
			reason, function, size().appendIndexed(opLocalTee, result),
			size().pushConstant(1<<31-1).getLocals(count).pushConstant(1<<(31-shift)).appendOps(opI32LtU, opSelect).
				appendIndexed(opLocalTee, result),
		}
	}
	// A rejection handler (magic 1) gets length 1, so that a call without arguments pads argv.
	padRejectionHandler := func(function string, dataLength int32) patch {
		pushArguments := func(length int32) code { // name, length, magic and data_len of JS_NewCFunctionData2
			return code{}.pushConstant(0).pushConstant(length).pushConstant(1).pushConstant(dataLength)
		}
		return patch{
			"05b2db9 Fix UAF in AsyncDisposableStack when using zero-argument reject handler", function,
			pushArguments(0), pushArguments(1),
		}
	}
	return []patch{
		padRejectionHandler("js_disposable_stack_dispose", 3),
		padRejectionHandler("js_async_dispose_step", 1),
		// The fast path is left unless length (local 8) equals the element count.
		insertAfter("d98ff10 Fix use-after-free from Array `.length` grow + `push`", "js_array_push",
			getLocals(7).accessMemory(opI32Load8, 51).pushConstant(8).appendOps(opI32And, opI32Eqz, opBrIf, 0),
			getLocals(8).appendOps(opI32Wrap).getLocals(6).accessMemory(opI32Load, arrayCount).
				appendOps(opI32Ne, opBrIf, 0)),
		// The resources of a stack whose disposed flag is set are not marked, because some are already freed.
		insertAfter("d0c2272 Fix use-after-free in DisposableStack disposal", "js_disposable_stack_mark",
			code{}.accessMemory(opI32Load, opaque).appendIndexed(opLocalTee, 3).appendOps(opI32Eqz, opBrIf, 0),
			getLocals(3).accessMemory(opI32Load8, 0).appendOps(opBrIf, 0)),
		rootCapturedFrame("js_generator_mark", nil, 3, 64, 4),
		rootCapturedFrame("js_async_generator_mark", nil, 4, 64, 5),
		// The marking of an async function is inlined in each of the collector's three passes.
		rootCapturedFrame("JS_RunGC", code{}.accessMemory(opI32Store, 12).appendOps(opEnd), 3, 88, 11),
		rootCapturedFrame("JS_RunGC", code{}.accessMemory(opI32Store8, 4).appendOps(opEnd), 3, 88, 11),
		rootCapturedFrame("JS_RunGC", nil, 4, 88, 8),
		saturateSize("252209d Fix integer overflow in the Proxy ownKeys() property enumeration",
			"js_proxy_get_own_property_names", 11, 3, 8),
		saturateSize("e93cca6 Fix integer overflow in the TypedArray sort index array allocation",
			"js_typed_array_sort", 10, 2, 6),
	}
}

func (w *rewriter) listRopeFixes() []patch {
	const ropeLeft = 16 // JSStringRope.left
	// flattenRope pushes the address of the flat string of the rope that pushValue pushes. JS_ToString caches that
	// string in the rope's left field only if the rope has a second reference. Local 0 is the context.
	flattenRope := func(pushValue code) code {
		return slices.Concat(
			getLocals(0, 0, 0), pushValue, w.callEngine("JS_DupValue"),
			w.callEngine("JS_ToStringFree"), w.callEngine("JS_FreeValue"),
			pushValue, code{opI32Wrap}.pushConstant(ropeLeft).appendOps(opI32Add))
	}
	ifRope := func(pushValue, body code) code { return slices.Clone(pushValue).testTag(tagRope).runIf(body) }
	// flattenOperand replaces a rope at an offset from the interpreter's stack pointer (local 1).
	flattenOperand := func(offset int32) code {
		address := func() code { return getLocals(1).pushConstant(offset).appendOps(opI32Add) }
		return ifRope(address().accessMemory(opI64Load, 0), slices.Concat(
			address(), getLocals(0), address().accessMemory(opI64Load, 0),
			w.callEngine("JS_ToStringFree").accessMemory(opI64Store, 0)))
	}
	ifSecondIsString := func() code {
		return code{opLocalTee, 8}.pushConstant(-tagString).appendOps(opI32Add).pushConstant(1).
			appendOps(opI32GtU, opBrIf, 0)
	}
	firstArgument, space := getLocals(3).accessMemory(opI64Load, 0), getLocals(3)
	return []patch{
		insertPrologue("ee13c7f Fix type confusion in RegExp.escape with rope strings", "js_regexp_escape",
			ifRope(firstArgument, flattenRope(firstArgument).appendIndexed(opLocalSet, 3))),
		insertPrologue("35e195c Fix leak in JSON.stringify() when space is a rope", "JS_JSONStringify",
			ifRope(space, flattenRope(space).accessMemory(opI64Load, 0).appendIndexed(opLocalSet, 3))),
		insertPrologue("no upstream fix: a rope is compared with a BigInt as a Number", "js_relational_slow",
			slices.Concat(flattenOperand(-16), flattenOperand(-8))),
		// The hash is mixed with the tag (local 3), which must be the same for both kinds of string.
		{
			"no upstream fix: a rope and an equal flat string are different Map and Set keys", "map_hash_key",
			w.callEngine("hash_string_rope").getLocals(3), w.callEngine("hash_string_rope").pushConstant(tagString),
		},
		// The second operand is a string; the test that the tags are equal becomes a test that the first is one too.
		{
			"no upstream fix: a rope is not == to an equal flat string", "js_eq_slow",
			ifSecondIsString().getLocals(1, 8).appendOps(opI32Eq),
			ifSecondIsString().getLocals(1).pushConstant(-tagString).appendOps(opI32Add).pushConstant(2).
				appendOps(opI32LtU),
		},
	}
}

func (w *rewriter) listObjectFixes() []patch {
	const (
		accessorFix        = "6385234 Propagate exceptions from the get/set descriptor accessors"
		notAnObjectMessage = 4390 // address of "not an object"
		definePropertyCWE  = 9991 // JS_PROP_C_W_E with the JS_PROP_HAS_* bits
		propertyThrow      = 1 << 14
	)
	// An exception branches one block further out, past the call to JS_ThrowTypeError.
	propagateException := func(tagLocal uint32) patch {
		branch := func(depth byte) code {
			return getLocals(tagLocal).pushTag(tagException).appendOps(opI64Eq, opBrIf, depth)
		}
		return patch{accessorFix, "js_obj_to_desc", branch(1), branch(2)}
	}
	// The read of the target's extensible bit becomes a call, whose exception branches to the function's exit.
	callIsExtensible := func(function string, target uint32, readBit code, exitDepth byte) patch {
		return patch{
			"32b6912 Check target extensibility via IsExtensible() in the proxy invariant checks", function,
			getLocals(target).appendOps(readBit...),
			getLocals(0, target).appendOps(opI64Extend).pushTag(tagObject).appendOps(opI64Or).
				appendOps(w.callEngine("JS_IsExtensible")...).
				appendIndexed(opLocalTee, target).pushConstant(0).appendOps(opI32LtS, opBrIf, exitDepth).
				getLocals(target),
		}
	}
	readBit := code{}.accessMemory(opI32Load8, 5).pushConstant(1).appendOps(opI32And)
	return []patch{
		callIsExtensible("js_proxy_has", 9, readBit, 2),
		callIsExtensible("js_proxy_get_own_property", 8, readBit, 4),
		callIsExtensible("js_proxy_define_own_property", 11,
			code{}.accessMemory(opI32Load16, 4).pushConstant(1<<8).appendOps(opI32And), 4),
		{
			"47302a1 Always call the sort comparator, even for identical values", "js_array_cmp_generic",
			getLocals(0).appendOps(opI64Load, 0, 0).getLocals(1).appendOps(opI64Load, 0, 0, opI64Eq, opBrIf, 2), nil,
		},
		propagateException(9),
		propagateException(2),
		insertAfter("82626ea Fix Proxy ownKeys trap accepting a primitive result", "js_proxy_get_own_property_names",
			getLocals(7).pushTag(tagObject).appendOps(opI64And).pushTag(tagException).appendOps(opI64Eq, opBrIf, 0),
			getLocals(7).testTag(tagObject).appendOps(opI32Eqz).runIf(slices.Concat(
				getLocals(0, 7), w.callEngine("JS_FreeValue"),
				getLocals(0).pushConstant(notAnObjectMessage).pushConstant(0), w.callEngine("JS_ThrowTypeError"),
				code{opDrop, opBr, 1}))),
		{
			"93d3f7d Throw from `set Iterator.prototype[@@toStringTag]` on a non-extensible receiver",
			"js_iterator_proto_set_toStringTag",
			code{}.pushConstant(definePropertyCWE), code{}.pushConstant(definePropertyCWE | propertyThrow),
		},
	}
}

func (w *rewriter) listTypedArrayFixes() []patch {
	const subarrayFix = "83bd0ab Fix subarray species constructor arguments"
	loadBuffer := func(array uint32) code { // JSObject.u.typed_array->buffer
		return getLocals(array).accessMemory(opI32Load, 32).accessMemory(opI32Load, 12)
	}
	computeByteCount := getLocals(6, 13).appendOps(opI32Shl, opLocalTee, 0, opI32Eqz)
	computeCount := getLocals(7, 11).appendOps(opI32Sub, opLocalSet, 7)
	createSpecies := getLocals(4).appendOps(w.callEngine("js_typed_array___speciesCreate")...)
	testBigIntClass := getLocals(9).pushConstant(-29).appendOps(opI32Add)
	return []patch{
		// The value (local 3) is freed without coercion unless the receiver (local 7) is the array (local 8).
		{
			"4059916 Do not coerce the value on a TypedArray out-of-bounds write with a foreign receiver",
			"JS_SetPropertyInternal2", testBigIntClass,
			getLocals(7, 8).appendOps(opI32Ne).
				runIf(getLocals(0, 3).appendOps(w.callEngine("JS_FreeValue")...).appendOps(opBr, 2)).
				appendOps(testBigIntClass...),
		},
		// Views of one buffer (locals 5 and 9) take the loop that copies element by element.
		{
			"2549a20 Copy bytes in increasing order in TypedArray slice", "js_typed_array_slice", computeByteCount,
			slices.Concat(loadBuffer(5), loadBuffer(9), code{opI32Eq, opBrIf, 0}, computeByteCount),
		},
		// The range check is skipped, and the byte offset (local 8) is the view's own field (local 9).
		{
			subarrayFix, "js_typed_array_subarray",
			getLocals(9, 14).appendOps(opI32GtU, opBrIf, 0).appendOps(computeCount...),
			getLocals(9).appendOps(opI64Extend, opLocalSet, 8).appendOps(computeCount...).appendOps(opBr, 1),
		},
		// An undefined length, the fourth value of the array at local 4, is not passed.
		{
			subarrayFix, "js_typed_array_subarray", code{}.pushConstant(4).appendOps(createSpecies...),
			code{}.pushConstant(4).getLocals(4).accessMemory(opI64Load, 24).testTag(tagUndefined).appendOps(opI32Sub).
				appendOps(createSpecies...),
		},
	}
}

// Opcodes of the engine's bytecode.
const (
	bytecodeDrop              = 14
	bytecodeNip               = 15
	bytecodeDup               = 17
	bytecodeSwap              = 27
	bytecodeCallMethod        = 36
	bytecodeGetField2         = 65
	bytecodeIfTrue            = 105
	bytecodeCheckObject       = 111
	bytecodeForAwaitOfStart   = 127
	bytecodeIteratorClose     = 131
	bytecodeAwait             = 138
	bytecodeIsUndefinedOrNull = 175
)

// emitBytecode returns calls to emitter, one for each value. Local 0 must be the JSParseState.
func (w *rewriter) emitBytecode(emitter string, values ...int32) (calls code) {
	const currentFunction = 84 // JSParseState.cur_func
	for _, value := range values {
		calls = calls.getLocals(0).accessMemory(opI32Load, currentFunction).pushConstant(value).
			appendOps(w.callEngine(emitter)...)
	}
	return calls
}

// emitAsyncIteratorClose returns code that emits the opcodes in prefix, which leave the iterator on top of the
// stack, and then AsyncIteratorClose, which pops it.
func (w *rewriter) emitAsyncIteratorClose(prefix ...int32) code {
	const atomReturn = 6
	// The arguments of emit_label stay on the operand stack until the label is defined.
	skipIfNullish := slices.Concat(w.emitBytecode("emit_op", bytecodeDup, bytecodeIsUndefinedOrNull),
		getLocals(0, 0).pushConstant(bytecodeIfTrue).pushConstant(-1), w.callEngine("emit_goto"))
	defineLabelAndDrop := slices.Concat(w.callEngine("emit_label"), w.emitBytecode("emit_op", bytecodeDrop))
	return slices.Concat(
		w.emitBytecode("emit_op", prefix...), skipIfNullish,
		w.emitBytecode("emit_op", bytecodeGetField2), w.emitBytecode("emit_u16", atomReturn, 0), skipIfNullish,
		w.emitBytecode("emit_op", bytecodeCallMethod), w.emitBytecode("emit_u16", 0),
		w.emitBytecode("emit_op", bytecodeAwait, bytecodeCheckObject, bytecodeDup),
		defineLabelAndDrop, defineLabelAndDrop)
}

func (w *rewriter) listForAwaitFixes() []patch {
	const (
		awaitFix = "d5a59c3 Await the async iterator return() when a for-await loop breaks"
		// A for-await loop stores asyncMarker in its BlockEnv.using_scope_level, which it does not otherwise use.
		asyncMarker, usingScopeLevel = -2, 32
		blockFlags                   = 28 // bit 0 is BlockEnv.has_iterator
		loopBlockEnv                 = 48 // offset in the frame of js_parse_for_in_of
		asyncGeneratorKind           = 3 << 21
	)
	ifAsync := func(blockEnv uint32, body code) code {
		return getLocals(blockEnv).accessMemory(opI32Load, usingScopeLevel).pushConstant(asyncMarker).
			appendOps(opI32Eq).runIf(body)
	}
	iteratorSlot := func() code { return getLocals(9).pushConstant(-32).appendOps(opI32Add) }
	closeSync := w.emitBytecode("emit_op", bytecodeIteratorClose)
	closeAsync := func() code { return w.emitAsyncIteratorClose(bytecodeDrop, bytecodeDrop) }
	return []patch{
		// If done (local 25) is set, OP_iterator_get_value_done clears the iterator at sp[-4].
		insertAfter("f2da139 Fix for-await-of calling return() on normal completion", "JS_CallInternal",
			getLocals(6, 41).accessMemory(opI64Store, 0).getLocals(9, 25).pushConstant(0).
				appendOps(opI32Ne, opI64Extend).
				pushTag(tagBool).appendOps(opI64Or).accessMemory(opI64Store, 0),
			getLocals(25).runIf(slices.Concat(
				getLocals(18), iteratorSlot().accessMemory(opI64Load, 0), w.callEngine("JS_FreeValue"),
				iteratorSlot().pushTag(tagUndefined).accessMemory(opI64Store, 0)))),
		insertAfter(awaitFix, "js_parse_for_in_of",
			code{}.pushConstant(bytecodeForAwaitOfStart).appendOps(w.callEngine("emit_op")...),
			getLocals(5).pushConstant(asyncMarker).accessMemory(opI32Store, loopBlockEnv+usingScopeLevel)),
		// Local 2 is is_async.
		{awaitFix, "js_parse_for_in_of", closeSync,
			getLocals(2).runIf(closeAsync().appendOps(opElse).appendOps(closeSync...))},
		// Local 6 counts the stack slots that were dropped.
		insertAfter(awaitFix, "emit_break",
			getLocals(4).accessMemory(opI32Load8, blockFlags).pushConstant(1).appendOps(opI32And, opI32Eqz, opBrIf, 0),
			ifAsync(4, closeAsync().pushConstant(3).appendOps(opLocalSet, 6, opBr, 1))),
		insertAfter(awaitFix, "emit_return",
			code{opLocalTee, 3}.pushConstant(1).appendOps(opI32And, opI32Eqz, opBrIf, 0),
			ifAsync(2, w.emitAsyncIteratorClose(bytecodeNip, bytecodeSwap).appendOps(opBr, 2))),
		// Any other iterator is closed synchronously, in an async generator too.
		{awaitFix, "emit_return", code{}.pushConstant(asyncGeneratorKind).appendOps(opI32Ne),
			code{opDrop}.pushConstant(1)},
	}
}

func (w *rewriter) listPositionFixes() []patch {
	const (
		// Fields of JSParseState.
		line, column, tokenKind, tokenLine, tokenColumn = 12, 16, 24, 28, 32
		identifierToken                                 = -125
	)
	loadPosition := func(line, column uint32) code {
		return getLocals(0).accessMemory(opI32Load, line).getLocals(0).accessMemory(opI32Load, column)
	}
	return []patch{
		{
			"65e766e Report the correct column number for syntax errors", "js_parse_error",
			loadPosition(line, column), loadPosition(tokenLine, tokenColumn),
		},
		insertAfter("3d3cf3d Return null from CallSite position getters for native frames", "js_callsite_getnumber",
			getLocals(6, 4).appendOps(opI32Add, opI64Load32, 2, 0),
			code{opLocalTee, 1}.pushTag(tagNull).getLocals(1).appendOps(opI32Wrap).pushConstant(-1).
				appendOps(opI32Ne, opSelect)),
		insertPrologue("d90ab51 Report the correct column for an undefined global reference", "js_parse_postfix_expr",
			getLocals(0).accessMemory(opI32Load, tokenKind).pushConstant(identifierToken).appendOps(opI32Eq).
				runIf(getLocals(0).appendOps(w.callEngine("emit_source_loc")...))),
	}
}

// listRegExpFixes makes the v flag imply Unicode mode, and lets the host translate or reject each pattern.
func (w *rewriter) listRegExpFixes() []patch {
	const (
		portFix     = "5f2fb55 Port Bellard's register-based regexp engine"
		atomUnicode = 119
	)
	// unicodeIfSets pushes RegExpUnicode if the flags in a local have RegExpUnicodeSets, and otherwise 0.
	unicodeIfSets := func(flags uint32) code {
		return code{}.pushConstant(RegExpUnicode).pushConstant(0).
			getLocals(flags).pushConstant(RegExpUnicodeSets).appendOps(opI32And, opSelect)
	}
	// The receiver (local 1) advances by code points if its unicode property is true or it has the v flag.
	advanceByCodePoint := func(function string) patch {
		return insertAfter(portFix, function,
			slices.Concat(code{}.pushConstant(atomUnicode).getLocals(1).pushConstant(0),
				w.callEngine("JS_GetPropertyInternal"), w.callEngine("JS_ToBoolFree")),
			slices.Concat(getLocals(1), w.callEngine("JS_IsRegExp"), code{opIf, I32},
				getLocals(0, 1).pushConstant(RegExpUnicodeSets), w.callEngine("js_regexp_get_flag"),
				code{opI32Wrap, opElse}.pushConstant(0).appendOps(opEnd, opI32Or)))
	}
	// The conjunction of two indexes is negative only if both are.
	findUnicodeFlag := func(function string, flags uint32) patch {
		findFlag := func(flag int32) code {
			return code{}.pushConstant(flag).pushConstant(0).appendOps(w.callEngine("string_indexof_char")...)
		}
		return insertAfter(portFix, function, findFlag('u'),
			getLocals(flags).appendOps(findFlag('v')...).appendOps(opI32And))
	}
	testUnicode := getLocals(4).pushConstant(RegExpUnicode).appendOps(opI32And, opI32Eqz)
	return []patch{
		{
			portFix, "js_compile_regexp",
			testUnicode, slices.Concat(unicodeIfSets(4).getLocals(4).appendOps(opI32Or, opLocalSet, 4), testUnicode),
		},
		// The unicode getter hides the implied flag.
		insertAfter(portFix, "js_regexp_get_flag", w.callEngine("lre_get_flags"),
			code{opLocalTee, 0}.appendOps(unicodeIfSets(0)...).appendOps(opI32Xor)),
		advanceByCodePoint("js_regexp_Symbol_match"),
		advanceByCodePoint("js_regexp_Symbol_replace"),
		findUnicodeFlag("js_regexp_Symbol_split", 11),
		findUnicodeFlag("js_regexp_Symbol_matchAll", 10),
		// The parameters are (plen, error_msg, error_msg_size, buf, buf_len, re_flags, opaque).
		insertPrologue(portFix, "lre_compile",
			getLocals(0, 1, 2, 3, 4, 5).appendIndexed(opCall, importTranslateRegExp).
				appendOps(opLocalTee, 3, opI32Eqz).runIf(code{}.pushConstant(0).appendOps(opReturn)).
				getLocals(0).accessMemory(opI32Load, 0).appendOps(opLocalSet, 4)),
	}
}

// Flags of a regular expression, as the "translateRegExp" import receives them.
const (
	RegExpIgnoreCase  = 1 << 1
	RegExpUnicode     = 1 << 4
	RegExpUnicodeSets = 1 << 8
)
