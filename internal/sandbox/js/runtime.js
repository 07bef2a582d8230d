// The part of every run that does not depend on its tool: timers, console, results and errors.
(/**
 * @param {(operation: number, ...args: any[]) => any} host
 * @param {Prelude} prelude
 */
(host, prelude) => {
  "use strict";
  // The operations of `host`; quickjs/hostcall.go has the same list.
  const [SEND, RETURN, FAIL, LOG, SOURCE, ENCODE, DECODE, UUID, DOCUMENT] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
  const [REFERENCE, COMPARE, WRITE, WAS_CALLED, DEFER_CALL] = [9, 10, 11, 12, 13];
  const [PARSE, RESOLVE_NUMBER, HAS_LOSSY_LITERALS, IS_INVALID_STRING, COMPILE] = [14, 15, 16, 17, 18];
  const RESOLVE_TIME_ZONE = 19;
  // The origins of an exception; quickjs/exception.go has the same list.
  const [SYNTAX, UNHANDLED] = [1, 2];
  // The event that quickjs/entrypoint.go sends after all promise jobs have run.
  const IDLE_EVENT_ID = 0;
  // A script may replace any of these; the runtime keeps the originals.
  const { stringify } = JSON;
  const { defineProperty, assign } = Object;
  const { Promise, Error, String, eval: evaluate } = globalThis;
  const { toWellFormed } = String.prototype;
  const { toString: getFunctionSource } = Function.prototype;

  /** @type {GlobalsHost["defineMethod"]} */
  const defineMethod = (object, name, value) =>
    void defineProperty(object, name, { value, writable: true, configurable: true });
  /** @type {Kit["defineGlobal"]} */
  const defineGlobal = (name, value) => defineMethod(globalThis, name, value);
  /** @type {Kit["defineLazyGlobal"]} */
  const defineLazyGlobal = (name, createValue) => void defineProperty(globalThis, name, {
    configurable: true,
    get() {
      const value = createValue();
      defineGlobal(name, value);
      return value;
    },
    set: (value) => defineGlobal(name, value),
  });

  const loadModule = (/** @type {string} */ name) => evaluate(host(SOURCE, name));
  /** @type {ByteFunctions} */
  const bytes = {
    bytesOf: Symbol("bytes"),
    encode: (text) => host(ENCODE, String(text).toWellFormed()),
    decode: (encoded) => host(DECODE, encoded),
  };
  /** @type {WebGlobals} */
  const { usesBlobs, loadAllModules } = loadModule("globals")(/** @satisfies {GlobalsHost} */ ({
    defineMethod, defineGlobal, defineLazyGlobal, loadModule, bytes,
    compareStrings: (left, right, tag) => host(COMPARE, left, right, tag),
    resolveTimeZone: (zone, time, nameStyle) => host(RESOLVE_TIME_ZONE, zone, time, nameStyle),
    generateUUID: () => host(UUID),
  }));

  const probeArray = [0], probeObject = {};
  /** An inherited toJSON leaves all encoding to the engine. @type {JSONHost["encodePlain"]} */
  const encodePlain = (value, purpose, limit = 0x7fffffff) =>
    ("toJSON" in probeArray || "toJSON" in probeObject ? undefined : host(WRITE, value, limit | 0, purpose));
  const hasLossyLiterals = () => host(HAS_LOSSY_LITERALS);
  /** @type {JSONCodec} */
  const codec = loadModule("json")(/** @satisfies {JSONHost} */ ({
    encodePlain, hasLossyLiterals,
    parseJSON: (text, shouldRecord) => host(PARSE, text, shouldRecord),
    resolveNumber: (holder, name, key, value, purpose) => host(RESOLVE_NUMBER, holder, name, key, value, purpose),
  }));
  /** @type {Encoder} */
  const encoder = loadModule("encoder")(/** @satisfies {EncoderHost} */ ({
    defineMethod, bytes, codec, encodePlain, hasLossyLiterals, usesBlobs,
    validateArguments: loadModule("arguments")(codec, (/** @type {string} */ text) => host(IS_INVALID_STRING, text)),
    getReference: (value) => host(REFERENCE, value),
  }));

  let hasReturned = false;
  /** The output limit, once the script has read the job's document. */
  let documentLimit = 0;
  /** @type {Replacer | undefined} */
  let resultReplacer;

  const formatValue = (/** @type {unknown} */ value) => {
    try {
      if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
      return documentLimit ? encoder.encodeDocument(value, documentLimit).text : encoder.encodeOutput(value);
    } catch {
      return value instanceof Promise ? "[Promise]" : "[object]";
    }
  };
  /**
   * Output of timers that fire after the script has returned. It is kept only if they lead to a
   * request, so that the timeout that lost a Promise.race logs nothing. @type {string[]}
   */
  const deferredLines = [];
  let isDeferringOutput = false;
  const flushDeferredOutput = () => {
    isDeferringOutput = false;
    if (deferredLines.length) host(LOG, deferredLines.splice(0).join("\n"));
  };
  const logValues = (/** @type {unknown[]} */ ...values) => {
    const line = values.map(formatValue).join(" ");
    if (isDeferringOutput) deferredLines.push(line);
    else host(LOG, line);
  };
  const consoleMethods = ["log", "info", "warn", "error", "debug", "table", "dir"];
  defineGlobal("console", Object.fromEntries(consoleMethods.map((name) => [name, logValues])));

  /** Pending requests and timers, by event ID. @type {Map<number, (head: any, data: any) => void>} */
  const pendingCallbacks = new Map();
  let lastEventID = 0;
  /** @type {(callback: Function, delayMs: number, ...args: unknown[]) => number} */
  const setTimeout = (callback, delayMs, ...args) => {
    if (typeof callback !== "function") throw new TypeError("setTimeout needs a function");
    pendingCallbacks.set(++lastEventID, () => {
      isDeferringOutput = hasReturned;
      callback(...args);
    });
    host(SEND, lastEventID, "timer", "", String(Math.max(0, delayMs | 0)));
    return lastEventID;
  };
  defineGlobal("setTimeout", setTimeout);
  defineGlobal("clearTimeout", (/** @type {number} */ id) => {
    if (host(SEND, 0, "clearTimer", "", String(id | 0))) pendingCallbacks.delete(id | 0);
  });
  defineGlobal("budget", () => host(SEND, 0, "budget"));

  /** Errors that came from the gateway, so that a script cannot forge a code. @type {WeakMap<object, Failure>} */
  const gatewayFailures = new WeakMap();
  /** @type {(thrown: any, origin?: number) => void} */
  const reportException = (thrown, origin) => {
    if (origin === UNHANDLED) return void host(LOG, `Unhandled rejection: ${formatValue(thrown)}`);
    let description = "{}";
    try {
      const omitsName = thrown instanceof Error && (thrown.name === "Error" || origin === SYNTAX);
      const { code, hint, retryable, rules } =
        gatewayFailures.get(thrown) ?? { code: origin === SYNTAX ? "SANDBOX_SYNTAX" : "SANDBOX_RUNTIME" };
      const stack = String(thrown?.stack);
      const message = omitsName ? String(thrown.message) : formatValue(thrown);
      description = stringify({ code, hint, retryable, rules, stack, message });
    } finally {
      host(FAIL, description);
    }
  };

  const setUpTool = prelude({
    defineGlobal,
    defineLazyGlobal,
    queryHost: (topic, name, body) => host(SEND, 0, topic, name, body),
    sendRequest: (topic, name, body, buildResult) => new Promise((resolve, reject) => {
      flushDeferredOutput();
      pendingCallbacks.set(++lastEventID, (head, data) => {
        isDeferringOutput = false;
        try {
          resolve(buildResult(head, data));
        } catch (error) {
          reject(error);
        }
      });
      host(SEND, lastEventID, topic, name, body);
    }),
    encodeRequest: encoder.encodeRequest,
    encodeOutput: (value) => encoder.encodeOutput(value),
    compileSavedScript: (name, source) => host(COMPILE, name, source),
    wasCalled: (callback) => host(WAS_CALLED, callback),
    attachFailure(error, failure) {
      gatewayFailures.set(error, failure);
      return assign(error, failure);
    },
    setResultReplacer(replacer) {
      resultReplacer = function (key, value) {
        return encoder.replaceBlob.call(this, key, replacer.call(this, key, value));
      };
    },
    loadDocument(outputBytes) {
      documentLimit = outputBytes;
      return host(DOCUMENT);
    },
  });

  const returnResult = (/** @type {unknown} */ result) => {
    if (typeof result === "string") {
      host(RETURN, toWellFormed.call(result), true);
    } else if (documentLimit) {
      const { text, isTruncated } = encoder.encodeDocument(result, documentLimit);
      host(RETURN, text, false, isTruncated);
    } else {
      host(RETURN, encoder.encodeOutput(result, resultReplacer), false);
    }
    hasReturned = true;
  };
  /**
   * Makes the value of a final block the result, if it can be one. It may be incidental, as in
   * `seen.set(id, promise)`, so it never fails the run. @type {(completion: unknown, limit: number) => Promise<void>}
   */
  const returnCompletion = async (completion, limit) => {
    if (completion instanceof Promise) returnResult(undefined); // it may never settle
    try {
      const value = completion instanceof Promise ? await completion : completion;
      flushDeferredOutput();
      if (documentLimit) return returnResult(value);
      const isString = typeof value === "string";
      const text = isString ? value : encoder.encodeWithinLimit(value, limit, resultReplacer);
      if (text.length > limit || bytes.encode(text).length > limit) {
        throw new RangeError(`it exceeds the output limit of ${limit} bytes`);
      }
      host(RETURN, toWellFormed.call(text), isString);
      hasReturned = true;
    } catch (error) {
      host(LOG, `The value of the last statement was not returned: ${formatValue(error)}`);
      returnResult(undefined);
    }
  };
  /** Resolves when no request or timer is pending. @type {() => Promise<void>} */
  const waitUntilIdle = () => new Promise((resolve) => {
    const checkIdle = () => (pendingCallbacks.size ? pendingCallbacks.set(IDLE_EVENT_ID, checkIdle) : resolve());
    pendingCallbacks.set(IDLE_EVENT_ID, checkIdle);
  });
  /** An operation that a script merely names is native, and must not be called. @type {(value: unknown) => boolean} */
  const isScriptFunction = (value) =>
    typeof value === "function" && !getFunctionSource.call(value).endsWith("[native code]\n}");

  /**
   * @param {(setResult: (value: unknown) => unknown) => Promise<any>} script
   * @param {any} setup
   * @param {number} outputBytes
   */
  const runScript = async (script, setup, outputBytes) => {
    try {
      setUpTool?.(setup);
      let completion;
      let result = await script((value) => (completion = value));
      if (isScriptFunction(result)) {
        if (!host(WAS_CALLED, result) && host(DEFER_CALL, String(result.name))) await waitUntilIdle();
        result = await (host(WAS_CALLED, result) ? completion : result(setup?.input));
      } else if (result === undefined && completion !== undefined) {
        return void returnCompletion(completion, outputBytes);
      }
      returnResult(result);
    } catch (error) {
      reportException(error);
    }
  };
  /** @type {(id: number, head: unknown, data: unknown) => void} */
  const dispatchEvent = (id, head, data) => {
    try {
      const callback = pendingCallbacks.get(id);
      pendingCallbacks.delete(id);
      callback?.(head, data);
    } catch (error) {
      // A timer that throws after the script has returned does not replace its result.
      reportException(error, hasReturned ? UNHANDLED : undefined);
    }
  };
  return [runScript, dispatchEvent, reportException, loadAllModules];
});
