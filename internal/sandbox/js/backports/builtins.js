// Replaces built-ins of the engine, each under the quickjs-ng commit that fixes it.
// Assignment to an existing property keeps its attributes.
(() => {
  "use strict";
  const { Array, BigInt, TypeError } = globalThis;
  const { apply, construct } = Reflect;
  const { assign, defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Object;
  const { asIntN } = BigInt;
  const { max, min, trunc } = Math;
  /** @type {(value: any) => number} */
  const toInteger = (value) => trunc(+value) || 0;

  // b51e527 Fix BigInt.asUintN of negative values covering all limbs
  assign(BigInt, {
    /** @param {number} bits @param {bigint} bigint */
    asUintN(bits, bigint) {
      const bitCount = toInteger(bits);
      const signed = asIntN(bitCount, bigint);
      return signed < 0n ? signed + (1n << BigInt(bitCount)) : signed;
    },
  });

  // 28e44d3 Make Array.fromAsync elements enumerable
  /** @type {(value: any) => boolean} */
  const isConstructor = (value) => {
    try {
      return !!construct(new Proxy(value, { construct: () => ({}) }), []);
    } catch {
      return false;
    }
  };
  assign(Array, {
    /** @this {any} @param {any} items @param {any} [mapper] @param {unknown} [thisArg] */
    async fromAsync(items, mapper = undefined, thisArg = undefined) {
      if (mapper !== undefined && typeof mapper !== "function") throw new TypeError("the mapper is not a function");
      const Result = isConstructor(this) ? this : Array;
      const asyncMethod = items[Symbol.asyncIterator];
      const method = asyncMethod ?? items[Symbol.iterator];
      let result, source, index = 0;
      if (method == null) {
        const length = max(toInteger(items.length), 0);
        result = new Result(length);
        source = (function* () {
          while (index < length) yield items[index];
        })();
      } else {
        result = new Result();
        source = { [asyncMethod == null ? Symbol.iterator : Symbol.asyncIterator]: () => apply(method, items, []) };
      }
      for await (const item of /** @type {any} */ (source)) {
        const value = mapper ? await apply(mapper, thisArg, [item, index]) : item;
        defineProperty(result, index++, { value, writable: true, enumerable: true, configurable: true });
      }
      result.length = index;
      return result;
    },
  });
  Object.setPrototypeOf(Array.fromAsync, Function.prototype);

  const typedArrayPrototype = getPrototypeOf(Uint8Array.prototype);
  const { with: nativeWith, lastIndexOf: nativeLastIndexOf, keys } = typedArrayPrototype;
  /** @type {(key: PropertyKey) => (array: unknown) => any} */
  const bindGetter = (key) => {
    const getter = /** @type {Function} */ (getOwnPropertyDescriptor(typedArrayPrototype, key)?.get);
    return (array) => apply(getter, array, []);
  };
  const getLength = bindGetter("length"), getTypeName = bindGetter(Symbol.toStringTag);
  assign(typedArrayPrototype, {
    // e16f000 Make BigInt64Array.prototype.with() throw TypeError instead of RangeError when value is invalid.
    /** @param {number} index @param {any} value */
    with(index, value) {
      const valueOf = () => (getTypeName(this).startsWith("Big") ? asIntN(64, value) : +value);
      return apply(nativeWith, this, [index, { __proto__: null, valueOf }]);
    },
    // a4439a0 Continue the TypedArray lastIndexOf scan after a shrink
    /** @param {unknown} element @param {unknown[]} rest */
    lastIndexOf(element, ...rest) {
      apply(keys, this, []); // throws unless the receiver is a typed array within its buffer
      const length = getLength(this);
      const fromIndex = length && rest.length ? toInteger(rest[0]) : length;
      const start = fromIndex < 0 ? length + fromIndex : min(fromIndex, length - 1);
      return start < 0 || !getLength(this) ? -1 : apply(nativeLastIndexOf, this, [element, start]);
    },
  });

  // 249bb27 Enforce immutability on TypedArray write paths
  // eb52863 Fix ArrayBuffer immutable-method semantics
  // Node.js 26 has no immutable buffers, and without these members a script cannot create one.
  for (const key of ["immutable", "sliceToImmutable", "transferToImmutable"]) {
    Reflect.deleteProperty(ArrayBuffer.prototype, key);
  }
});
