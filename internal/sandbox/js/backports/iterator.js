// Replaces the engine's iterator helpers, for these quickjs-ng commits:
//   3c8f3d6 Fix reference leak in `Iterator.prototype.filter`
//   947e6b0 Fix reference leak in Iterator.prototype.find
//   d950d55 Fix Iterator Helper close when the source iterator has no `return`
//   4afe458 Fix the throw paths of the iterator helpers
//   fced162 Reject out-of-range limits in Iterator.prototype.take/drop
//   161db12 Fix `set Iterator.prototype.constructor` for non-object values
//   df41c7d Close the iterator properly in Iterator.concat().return()
//   5e50c0c Make Iterator.concat() return an Iterator Helper
//   55290e8 Complete the concat iterator when the value getter throws
//   1736713 Do not forward Iterator.concat().return() to a completed iterator
(() => {
  "use strict";
  const { Iterator, TypeError, RangeError } = globalThis;
  const { apply, construct, defineProperty, getPrototypeOf } = Reflect;
  const { hasOwn } = Object;
  const { trunc } = Math;
  const iteratorSymbol = Symbol.iterator;
  const helperPrototype = /** @type {object} */ (getPrototypeOf([].values().drop(0)));
  const DONE = Symbol(), NO_ARGUMENTS = /** @type {[]} */ ([]);

  /** @type {(value: any) => boolean} */
  const isObject = (value) => typeof value === "function" || (typeof value === "object" && value !== null);
  /** @type {(value: any) => any} */
  const requireObject = (value) => {
    if (isObject(value)) return value;
    throw new TypeError("an iterator, an iterable and an iterator result must be objects");
  };
  /** @type {(iterator: any) => void} */
  const closeIterator = (iterator) => {
    const method = iterator.return;
    if (method != null) requireObject(apply(method, iterator, NO_ARGUMENTS));
  };
  /** @type {(iterator: any, error: unknown) => never} */
  const closeAndThrow = (iterator, error) => {
    try {
      closeIterator(iterator);
    } catch {
      // The original error takes precedence.
    }
    throw error;
  };
  /** Returns the next value, or DONE. @type {(iterator: any, next: any) => any} */
  const readValue = (iterator, next) => {
    const result = requireObject(apply(next, iterator, NO_ARGUMENTS));
    return result.done ? DONE : result.value;
  };
  /** Validates a method's receiver and callback, and returns the next method. @type {(a: any, b: any) => any} */
  const getNextMethod = (iterator, callback) => {
    requireObject(iterator);
    if (typeof callback !== "function") closeAndThrow(iterator, new TypeError("the callback is not a function"));
    return iterator.next;
  };
  /** Calls callback, and closes iterator if it throws. @type {(a: any, b: Function, c?: any, d?: any) => any} */
  const callOrClose = (iterator, callback, value, index) => {
    try {
      return callback(value, index);
    } catch (error) {
      closeAndThrow(iterator, error);
    }
  };
  /** @type {(limit: any) => number} */
  const parseLimit = (limit) => {
    const count = trunc(+limit);
    if (count >= 0 && (count < 2 ** 53 || count === Infinity)) return count;
    throw new RangeError("limit must be between 0 and 2 ** 53 - 1, or Infinity");
  };
  /** Returns the first value whose predicate is `expected`, or DONE. @type {(a: any, b: any, c: boolean) => any} */
  const findValue = (iterator, predicate, expected) => {
    const next = getNextMethod(iterator, predicate);
    for (let index = 0, value; (value = readValue(iterator, next)) !== DONE; index++) {
      if (!!callOrClose(iterator, predicate, value, index) !== expected) continue;
      closeIterator(iterator);
      return value;
    }
    return DONE;
  };

  const [NOT_STARTED, SUSPENDED, RUNNING, COMPLETED] = [0, 1, 2, 3];
  class Helper {
    #state = NOT_STARTED;
    #step;
    #close;
    /** @param {() => any} step @param {() => void} close */
    constructor(step, close) {
      this.#step = step;
      this.#close = close;
    }
    next() {
      if (this.#state === RUNNING) throw new TypeError("the iterator is already running");
      let value = DONE;
      try {
        if (this.#state !== COMPLETED) {
          this.#state = RUNNING;
          value = this.#step();
        }
      } finally {
        this.#state = value === DONE ? COMPLETED : SUSPENDED;
      }
      return value === DONE ? { value: undefined, done: true } : { value, done: false };
    }
    return() {
      const state = this.#state;
      if (state === RUNNING) throw new TypeError("the iterator is already running");
      this.#state = state === SUSPENDED ? RUNNING : COMPLETED;
      try {
        if (state !== COMPLETED) this.#close();
      } finally {
        this.#state = COMPLETED;
      }
      return { value: undefined, done: true };
    }
  }
  // As new.target, this gives a Helper the engine's %IteratorHelperPrototype%.
  function IteratorHelper() {}
  IteratorHelper.prototype = helperPrototype;
  /** @type {(source: any, step: () => any, close?: () => void) => object} */
  const createHelper = (source, step, close = () => closeIterator(source)) =>
    construct(Helper, [step, close], IteratorHelper);

  /** @type {Record<string, (this: any, ...args: any[]) => unknown>} */
  const methods = {
    map(mapper) {
      const next = getNextMethod(this, mapper);
      let index = 0;
      return createHelper(this, () => {
        const value = readValue(this, next);
        return value === DONE ? DONE : callOrClose(this, mapper, value, index++);
      });
    },
    filter(predicate) {
      const next = getNextMethod(this, predicate);
      let index = 0;
      return createHelper(this, () => {
        for (;;) {
          const value = readValue(this, next);
          if (value === DONE || callOrClose(this, predicate, value, index++)) return value;
        }
      });
    },
    take(limit) {
      let remaining = callOrClose(requireObject(this), parseLimit, limit);
      const { next } = this;
      return createHelper(this, () => {
        if (remaining-- > 0) return readValue(this, next);
        closeIterator(this);
        return DONE;
      });
    },
    drop(limit) {
      let remaining = callOrClose(requireObject(this), parseLimit, limit);
      const { next } = this;
      return createHelper(this, () => {
        for (; remaining > 0; remaining--) if (requireObject(apply(next, this, NO_ARGUMENTS)).done) return DONE;
        return readValue(this, next);
      });
    },
    flatMap(mapper) {
      const next = getNextMethod(this, mapper);
      let index = 0, /** @type {any} */ inner, /** @type {any} */ innerNext;
      const openInner = (/** @type {unknown} */ value) => {
        const mapped = requireObject(mapper(value, index++));
        const method = mapped[iteratorSymbol];
        inner = requireObject(method == null ? mapped : apply(method, mapped, NO_ARGUMENTS));
        innerNext = inner.next;
      };
      return createHelper(this, () => {
        for (;;) {
          const innerValue = inner ? callOrClose(this, readValue, inner, innerNext) : DONE;
          if (innerValue !== DONE) return innerValue;
          const value = readValue(this, next);
          if (value === DONE) return DONE;
          callOrClose(this, openInner, value);
        }
      }, () => {
        if (inner) callOrClose(this, closeIterator, inner);
        closeIterator(this);
      });
    },
    find(predicate) {
      const value = findValue(this, predicate, true);
      return value === DONE ? undefined : value;
    },
    some(predicate) {
      return findValue(this, predicate, true) !== DONE;
    },
    every(predicate) {
      return findValue(this, predicate, false) === DONE;
    },
    forEach(callback) {
      const next = getNextMethod(this, callback);
      for (let index = 0, value; (value = readValue(this, next)) !== DONE; index++) {
        callOrClose(this, callback, value, index);
      }
    },
    reduce(reducer, ...initial) {
      const next = getNextMethod(this, reducer);
      let accumulator = initial.length ? initial[0] : readValue(this, next);
      if (accumulator === DONE) throw new TypeError("reduce of an empty iterator needs an initial value");
      const callReducer = (/** @type {unknown} */ value, /** @type {number} */ index) =>
        reducer(accumulator, value, index);
      for (let index = initial.length ? 0 : 1, value; (value = readValue(this, next)) !== DONE; index++) {
        accumulator = callOrClose(this, callReducer, value, index);
      }
      return accumulator;
    },
  };
  /** @type {(...iterables: any[]) => object} */
  const concat = (...iterables) => {
    const iteratorMethods = iterables.map((iterable) => {
      const method = requireObject(iterable)[iteratorSymbol];
      if (typeof method !== "function") throw new TypeError("an argument of Iterator.concat is not iterable");
      return method;
    });
    let index = 0, /** @type {any} */ inner, /** @type {any} */ innerNext;
    return createHelper(undefined, () => {
      for (;;) {
        const value = inner ? readValue(inner, innerNext) : DONE;
        if (value !== DONE || index === iterables.length) return value;
        inner = requireObject(apply(iteratorMethods[index], iterables[index++], NO_ARGUMENTS));
        innerNext = inner.next;
      }
    }, () => inner && closeIterator(inner));
  };

  // Assignment to an existing property keeps its attributes.
  Object.assign(Iterator.prototype, methods);
  Object.assign(Iterator, { concat });
  Object.assign(helperPrototype, { next: Helper.prototype.next, return: Helper.prototype.return });
  const accessors = {
    set constructor(/** @type {unknown} */ value) {
      if (requireObject(this) === Iterator.prototype) throw new TypeError("'constructor' is read-only");
      if (hasOwn(this, "constructor")) this.constructor = value;
      else Object.defineProperty(this, "constructor", { value, writable: true, enumerable: true, configurable: true });
    },
  };
  defineProperty(Iterator.prototype, "constructor", {
    set: Object.getOwnPropertyDescriptor(accessors, "constructor")?.set,
  });
});
