// JSON.parse and JSON.stringify that preserve the digits of numbers, and the replacers that the runtime encodes with.
(/** @param {JSONHost} host @returns {JSONCodec} */ (host) => {
  "use strict";
  // The purposes of a JSON text; quickjs/numbers.go has the list.
  const TEXT = 2;
  // A script may replace any of these.
  const { parse, stringify, rawJSON, isRawJSON } = JSON;
  const { defineProperty, apply } = Reflect;
  const { isArray } = Array;
  const { Map, Set, Proxy, String, Number, Boolean } = globalThis;
  /** Text that the host did not parse needs a reviver only if it matches this. */
  const LOSSY_NUMBER = /[\d.]{16}|[eE][-+]?\d{3,}(?:[\s,\]}]|$)/;

  /** @type {JSONCodec["preserveNumbers"]} */
  const preserveNumbers = (purpose, replacer, createError) => {
    /** An array's items have the key of the array. @type {Map<object, string>} */
    const arrayKeys = new Map();
    return function (key, original) {
      const value = replacer ? apply(replacer, this, [key, original]) : original;
      const isNumber = typeof value === "number";
      if (!isNumber && !isArray(value)) return value;
      const nearestKey = arrayKeys.get(this) ?? key;
      if (!isNumber) {
        arrayKeys.set(value, nearestKey);
        return value;
      }
      const digits = host.resolveNumber(this, key, nearestKey, value, purpose);
      if (digits === undefined) return value;
      if (typeof digits === "string") return rawJSON(digits);
      throw createError?.(key, value, digits[0]);
    };
  };

  /** Returns a replacer function that does what the replacer array `names` does. @type {(names: any[]) => Replacer} */
  const selectProperties = (names) => {
    const isName = (/** @type {unknown} */ name) =>
      typeof name === "string" || typeof name === "number" || name instanceof String || name instanceof Number;
    const items = Array.from({ length: names.length }, (_, index) => names[index]);
    const keys = [...new Set(items.filter(isName).map(String))];
    /** One view for each object lets the engine detect cycles. @type {Map<object, object>} */
    const views = new Map();
    return (_, value) => {
      if (typeof value !== "object" || value === null || isArray(value) || isRawJSON(value)) return value;
      if (value instanceof String || value instanceof Number || value instanceof Boolean) return value;
      if (!views.has(value)) {
        views.set(value, new Proxy({}, {
          ownKeys: () => keys,
          getOwnPropertyDescriptor: () => ({ enumerable: true, configurable: true }),
          get: (_, key) => value[key],
        }));
      }
      return views.get(value);
    };
  };

  // Methods, like the built-ins, are not constructors.
  const replacements = {
    /** @param {unknown} input @param {unknown} reviver */
    parse(input, reviver) {
      const text = `${input}`;
      const hasReviver = typeof reviver === "function";
      // This also records the literals of numbers, so it precedes a reviver too.
      const parsed = host.parseJSON(text, true);
      if (!hasReviver && parsed !== undefined) return parsed;
      if (!hasReviver && !LOSSY_NUMBER.test(text)) return parse(text);
      const shouldRecord = parsed === undefined;
      /** @type {(this: object, key: string, value: unknown, context?: any) => unknown} */
      const reviveValue = function (key, value, context) {
        const source = typeof value === "number" ? context.source : undefined;
        if (source !== undefined && (source.length > 15 || source !== `${value}`)) {
          value = host.parseJSON(source, shouldRecord) ?? value;
          if (typeof value === "bigint") defineProperty(this, key, { value });
        }
        return hasReviver ? apply(reviver, this, [key, value, context]) : value;
      };
      return parse(text, reviveValue);
    },

    /** @param {unknown} value @param {any} replacer @param {any} space */
    stringify(value, replacer, space) {
      if (!host.hasLossyLiterals()) return stringify(value, replacer, space);
      const isCompact = value !== undefined && replacer === undefined && space === undefined;
      const plain = isCompact ? host.encodePlain(value, TEXT) : undefined;
      if (plain !== undefined) return plain;
      if (isArray(replacer)) replacer = selectProperties(replacer);
      return stringify(value, preserveNumbers(TEXT, typeof replacer === "function" ? replacer : undefined), space);
    },
  };
  Object.assign(JSON, replacements);
  return { preserveNumbers };
});
