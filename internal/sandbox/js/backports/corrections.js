// Wraps built-ins whose results differ from Node.js and that have no upstream commit to backport.
// Assignment to an existing property keeps its attributes.
(() => {
  "use strict";
  const { apply } = Reflect;
  const { fromCharCode } = String;
  const { toString, toTimeString } = Date.prototype;
  const { escape } = /** @type {any} */ (RegExp);

  /** @type {(text: string) => string} */
  const appendZoneName = (text) => (text === "Invalid Date" ? text : `${text} (Coordinated Universal Time)`);
  Object.assign(Date.prototype, {
    toString() { return appendZoneName(apply(toString, this, [])); },
    toTimeString() { return appendZoneName(apply(toTimeString, this, [])); },
  });

  // The engine also escapes control characters, Latin-1 and surrogate pairs. An escaped backslash is matched
  // so that the text after it is not read as an escape.
  const EXCESS_ESCAPE = /\\(?:x(?!a0)(0[0-8ef]|[189a-f].)|u(d[89ab]..)\\u(d[c-f]..)|\\)/g;
  /** @type {(match: string, byte?: string, high?: string, low?: string) => string} */
  const removeEscape = (match, byte, high, low) => {
    if (byte) return fromCharCode(parseInt(byte, 16));
    return high && low ? fromCharCode(parseInt(high, 16), parseInt(low, 16)) : match;
  };
  Object.assign(RegExp, {
    /** @param {string} text */
    escape(text) { return escape(text).replace(EXCESS_ESCAPE, removeEscape); },
  });
});
