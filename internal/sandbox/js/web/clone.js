// structuredClone, after the HTML Standard.
((/** @type {{bytesOf: symbol}} */ host) => {
  const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const UNCLONEABLE =
    /^(?:Promise|Weak(?:Map|Set|Ref)|Symbol|(?:Async)?Generator|.* Iterator|URL|URLSearchParams|Text(?:En|De)coder)$/;

  /** @param {string} subject */
  const createCloneError = (subject) => new DOMException(`${subject} could not be cloned`, "DataCloneError");
  /**
   * Assignment would run setters, including that of __proto__.
   * @param {object} target @param {string} key @param {unknown} value
   */
  const defineDataProperty = (target, key, value, enumerable = true) =>
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });

  /** @param {unknown} root @param {{transfer?: Iterable<ArrayBuffer>} | null} [options] */
  function structuredClone(root, options) {
    /** Maps each original to its copy. It is also the work queue, which avoids recursion. @type {Map<any, any>} */
    const copies = new Map();
    /** @type {Set<object>} */
    const finishedCopies = new Set();

    /** @param {any} value @returns {any} */
    function getCopy(value) {
      if (typeof value === "function" || typeof value === "symbol") throw createCloneError(`A ${typeof value}`);
      if (typeof value !== "object" || value === null) return value;
      let copy = copies.get(value);
      if (!copy) copies.set(value, copy = createEmptyCopy(value));
      return copy;
    }

    /** @param {any} value @returns {object} A copy that may still lack its members. */
    function createEmptyCopy(value) {
      if (JSON.isRawJSON(value)) {
        finishedCopies.add(value); // it is frozen, so it can be shared
        return value;
      }
      if (Array.isArray(value)) return new Array(value.length);
      if (Object.getPrototypeOf(value) === Object.prototype) return {};
      if (value instanceof Map) return new Map();
      if (value instanceof Set) return new Set();
      if (value instanceof Error && !(value instanceof DOMException)) {
        const ErrorType = ERROR_TYPES.find(({ name }) => name === value.name) ?? Error;
        return defineDataProperty(new ErrorType(value.message), "stack", value.stack, false);
      }
      const copy = copyLeafValue(value);
      if (copy) finishedCopies.add(copy);
      return copy ?? {};
    }

    /** @param {any} value @returns {object | undefined} A whole copy, if the value is of a kind without members. */
    function copyLeafValue(value) {
      if (value instanceof Date) return new Date(value.getTime());
      if (value instanceof RegExp) return new RegExp(value.source, value.flags);
      if (value instanceof ArrayBuffer) return value.slice(0);
      if (value instanceof DOMException) return new DOMException(value.message, value.name);
      if ([Number, String, Boolean, BigInt].some((type) => value instanceof type)) return Object(value.valueOf());
      const kind = value[Symbol.toStringTag];
      if (ArrayBuffer.isView(value)) {
        const ViewType = Reflect.get(globalThis, kind);
        return new ViewType(getCopy(value.buffer), value.byteOffset, Reflect.get(value, "length") ?? value.byteLength);
      }
      if (host.bytesOf in value) {
        return kind === "File" ? new File([value], value.name, value) : new Blob([value], value);
      }
      if (UNCLONEABLE.test(kind)) throw createCloneError(`A ${kind}`);
    }

    const result = getCopy(root);
    for (const [value, copy] of copies) {
      if (finishedCopies.has(copy)) continue;
      if (copy instanceof Map) for (const [key, item] of value) copy.set(getCopy(key), getCopy(item));
      else if (copy instanceof Set) for (const item of value) copy.add(getCopy(item));
      else if (copy instanceof Error) {
        if (Object.hasOwn(value, "cause")) defineDataProperty(copy, "cause", getCopy(value.cause), false);
      } else {
        for (const key of Object.keys(value)) {
          if (key in copy) defineDataProperty(copy, key, getCopy(value[key]));
          else copy[key] = getCopy(value[key]);
        }
      }
    }
    for (const buffer of options?.transfer ?? []) {
      if (!(buffer instanceof ArrayBuffer)) {
        throw new DOMException("Only an ArrayBuffer can be transferred", "DataCloneError");
      }
      buffer.transfer(0);
    }
    return result;
  }

  return { structuredClone };
});
