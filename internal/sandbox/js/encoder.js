// Encodes requests, results and console output as JSON.
(/** @param {EncoderHost} host @returns {Encoder} */ (host) => {
  "use strict";
  // The purposes of a JSON text; quickjs/numbers.go has the list.
  const [OUTPUT, REQUEST] = [0, 1];
  const MAX_REFERENCE_DEPTH = 4;
  // These keep encodeWithinLimit far from the stack and heap limits.
  const [MAX_COMPLETION_DEPTH, MAX_COMPLETION_BLOB_BYTES] = [100, 4 << 20];
  // A script may replace any of these.
  const { stringify, rawJSON } = JSON;
  const { Promise, Error, String, Uint8Array } = globalThis;
  const { defineMethod, encodePlain, codec, bytes: { bytesOf, encode: encodeUTF8 } } = host;

  /** The purpose of the text that encodeValue is producing, if it is running. @type {number | undefined} */
  let currentPurpose;
  let maxBlobBytes = Infinity;

  /** @type {(bytes: Uint8Array, name?: string, type?: string) => object} */
  const encodeBlob = (bytes, name, type) => {
    if (currentPurpose === REQUEST) return { $harborBytes: bytes.toBase64(), name, type };
    if (bytes.length > maxBlobBytes) throw new RangeError(`it holds ${bytes.length} bytes of binary data`);
    return { name, type, size: bytes.length, base64: bytes.toBase64() };
  };
  /** @type {Replacer} */
  const replaceBlob = (_, value) =>
    (value?.[bytesOf] ? encodeBlob(value[bytesOf], value.name, value.type || undefined) : value);

  /**
   * Converts a type that JSON would encode as {}. The script's own JSON.stringify is not affected.
   * @type {(type: {prototype: object}, convert: (value: any) => unknown) => void}
   */
  const defineConversion = (type, convert) => {
    defineMethod(type.prototype, "toJSON", /** @this {unknown} */ function () {
      return currentPurpose === undefined ? this : convert(this);
    });
  };
  defineConversion(Uint8Array, (bytes) => encodeBlob(bytes));
  defineConversion(ArrayBuffer, (buffer) => encodeBlob(new Uint8Array(buffer)));
  defineConversion(Set, (items) => [...items]);
  defineConversion(Map, (entries) => Object.fromEntries(entries));
  defineConversion(Error, (error) => ({ name: error.name, message: error.message, ...error }));
  defineConversion(Promise, () => {
    throw new TypeError("a Promise was used as data; await it, or use Promise.all for an array of them");
  });
  defineMethod(BigInt.prototype, "toJSON", /** @this {bigint} */ function () {
    return rawJSON(String(this));
  });

  /** @type {(purpose: number, value: unknown, replacer?: Replacer) => string} */
  const encodeValue = (purpose, value, replacer) => {
    const plain = !replacer && encodePlain(value, purpose);
    if (plain) return plain;
    const outerPurpose = currentPurpose;
    currentPurpose = purpose;
    try {
      replacer ??= host.usesBlobs() ? replaceBlob : undefined;
      if (purpose === REQUEST) replacer = host.validateArguments(replacer);
      else if (host.hasLossyLiterals()) replacer = codec.preserveNumbers(OUTPUT, replacer);
      return stringify(value, replacer) ?? "null";
    } finally {
      currentPurpose = outerPurpose;
    }
  };

  /** Returns a lower bound. @type {(holder: object, key: string, value: unknown) => number} */
  const estimateMemberBytes = (holder, key, value) => {
    if (value === undefined) return 0;
    return (Array.isArray(holder) ? 0 : key.length + 3) + (typeof value === "string" ? value.length + 2 : 1);
  };

  /**
   * Encodes parts of the document, following references up to `maxDepth`. It stops soon after `limit` bytes.
   * @type {(value: unknown, maxDepth: number, limit: number) => EncodedDocument}
   */
  const expandReferences = (value, maxDepth, limit) => {
    /** @type {unknown[]} */
    const ancestors = [];
    const depths = [0];
    let remainingBytes = limit;
    const text = encodeValue(OUTPUT, value, function (key, child) {
      if (remainingBytes < 0) return undefined;
      remainingBytes -= estimateMemberBytes(this, key, child);
      if (typeof child !== "object" || child === null) return child;
      while (ancestors.length && ancestors.at(-1) !== this) {
        ancestors.pop();
        depths.pop();
      }
      const $ref = ancestors.length ? host.getReference(child) : undefined;
      const depth = depths[ancestors.length] + ($ref ? 1 : 0);
      if (ancestors.includes(child)) return { $ref: $ref ?? host.getReference(this) ?? "#" };
      if (depth > maxDepth) return { $ref };
      ancestors.push(child);
      depths.push(depth);
      return child;
    });
    const isTruncated = remainingBytes < 0;
    return { text, isTruncated, isWithinLimit: !isTruncated && encodeUTF8(text).length <= limit };
  };

  return {
    replaceBlob,
    encodeRequest: (value) => encodeValue(REQUEST, value),
    encodeOutput: (value, replacer) => encodeValue(OUTPUT, value, replacer),

    encodeDocument(value, limit) {
      // Plain data has no unresolved reference and no cycle.
      const plain = encodePlain(value, OUTPUT, limit);
      if (plain) return { text: plain, isWithinLimit: true, isTruncated: false };
      let deepest = expandReferences(value, 0, limit);
      if (!deepest.isWithinLimit) return deepest;
      const complete = expandReferences(value, Infinity, limit);
      if (complete.isWithinLimit) return complete;
      for (let depth = 1; depth <= MAX_REFERENCE_DEPTH; depth++) {
        const expanded = expandReferences(value, depth, limit);
        if (!expanded.isWithinLimit) break;
        deepest = expanded;
      }
      return deepest;
    },

    encodeWithinLimit(value, limit, replacer) {
      const plain = !replacer && encodePlain(value, OUTPUT, limit);
      if (plain) return plain;
      /** @type {Map<unknown, number>} */
      const depths = new Map();
      let remainingBytes = limit;
      maxBlobBytes = MAX_COMPLETION_BLOB_BYTES;
      try {
        return encodeValue(OUTPUT, value, function (key, original) {
          const child = (replacer ?? replaceBlob).call(this, key, original);
          const depth = (depths.get(this) ?? 0) + 1;
          if (typeof child === "object") depths.set(child, depth);
          remainingBytes -= estimateMemberBytes(this, key, child);
          if (remainingBytes < 0) throw new RangeError(`it exceeds the output limit of ${limit} bytes`);
          if (depth > MAX_COMPLETION_DEPTH) throw new RangeError(`it has more than ${MAX_COMPLETION_DEPTH} levels`);
          return child;
        });
      } finally {
        maxBlobBytes = Infinity;
      }
    },
  };
});
