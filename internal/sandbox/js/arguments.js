// Rejects the arguments of a call that JSON would drop or change.
(/**
 * @param {JSONCodec} codec
 * @param {(text: string) => boolean} isInvalidString Whether `text` arrived with invalid UTF-8.
 * @returns {(replacer?: Replacer) => Replacer}
 */
(codec, isInvalidString) => {
  "use strict";
  // The purpose of a JSON text; quickjs/numbers.go has the list.
  const REQUEST = 1;
  // A script may replace any of these.
  const { getPrototypeOf, keys, prototype: objectPrototype } = Object;
  const { isArray } = Array;
  const { isView } = ArrayBuffer;
  const { stringify } = JSON;
  const { Date, Map, Number, String, Boolean, Symbol, TypeError } = globalThis;
  const { toString } = objectPrototype;

  /** Describes what toJSON lost of `original`. @type {(original: any, value: any) => string | undefined} */
  const checkConversion = (original, value) => {
    if (typeof original === "function") return "is a function; pass the result of calling it";
    if (original instanceof Date && value === null) return "is an invalid Date";
    if (value === undefined) return "has a toJSON that returns undefined";
    if (!(original instanceof Map) || typeof value !== "object" || value === null) return undefined;
    for (const key of original.keys()) {
      const isValidKey = ["string", "bigint", "boolean"].includes(typeof key) || Number.isFinite(key);
      if (!isValidKey) return "is a Map with a key that is not a string or a finite number";
    }
    return keys(value).length < original.size ? "is a Map with two keys that are equal as strings" : undefined;
  };

  /** Describes an object whose contents are not its own properties. @type {(value: any) => string | undefined} */
  const checkObject = (value) => {
    if (isArray(value) || value instanceof String || value instanceof Boolean) return undefined;
    const prototype = getPrototypeOf(value);
    const tag = toString.call(value).slice("[object ".length, -1);
    if (tag === "Object" && (prototype === objectPrototype || prototype === null)) return undefined;
    const type = tag === "Object" ? value.constructor?.name || tag : tag;
    if (isView(value)) return `is of type ${type}; pass a Uint8Array for bytes, or an array for numbers`;
    if (tag === "URLSearchParams") return "is a URLSearchParams; pass Object.fromEntries(params) or String(params)";
    if (Symbol.iterator in value) return `is an iterable of type ${type}; convert it with Array.from`;
    if (keys(value).length) return undefined;
    return `is of type ${type}, which JSON encodes as {}; pass a string or a plain object`;
  };

  const hasInvalidBytes = (/** @type {unknown} */ text) =>
    typeof text === "string" && text.includes("\ufffd") && isInvalidString(text);

  /** @type {(holder: any, key: string, value: unknown) => string | undefined} */
  const checkValue = (holder, key, value) => {
    if (hasInvalidBytes(key) || hasInvalidBytes(value)) {
      return "arrived with invalid UTF-8, and would go back with U+FFFD for those bytes; leave it out or correct it";
    }
    if (typeof value === "function") return "is a function; pass the result of calling it";
    if (typeof value === "symbol") return "is a Symbol";
    if (value === undefined && isArray(holder)) return "is undefined; filter it out of the array, or pass null";
    if (value !== undefined && typeof value !== "object") return undefined;
    const original = holder[key];
    const problem = original === value ? undefined : checkConversion(original, value);
    return problem ?? (value ? checkObject(value) : undefined);
  };

  return (replacer) => {
    /** The objects that enclose the current value, outermost first. @type {{value: unknown, key: string}[]} */
    const ancestors = [];
    /** @type {(key: string, problem: string) => Error} */
    const createError = (key, problem) => {
      let path = "";
      for (const [depth, { value }] of ancestors.entries()) {
        const name = ancestors[depth + 1]?.key ?? key;
        if (isArray(value)) path += `[${name}]`;
        else if (/^[\w$]+$/.test(name)) path += depth ? `.${name}` : name;
        else path += `[${stringify(name)}]`;
      }
      return new TypeError(`${path || "the value"} ${problem}`);
    };
    /** @type {Replacer} */
    const validateMember = function (key, original) {
      while (ancestors.length && ancestors[ancestors.length - 1].value !== this) ancestors.pop();
      const value = replacer ? replacer.call(this, key, original) : original;
      if (value instanceof Number) return +value;
      const problem = checkValue(this, key, value);
      if (problem) throw createError(key, problem);
      if (typeof value === "object" && value !== null) ancestors.push({ value, key });
      return value;
    };
    return codec.preserveNumbers(REQUEST, validateMember, (key, value, problem) =>
      createError(key, Number.isFinite(value) ? problem : `(${value}) ${problem}`));
  };
});
