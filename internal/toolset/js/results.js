// Adds the global `results` to a prelude. execution/result_queries.go answers its messages.
(/** @param {Prelude} prelude @returns {Prelude} */ (prelude) => (kit) => {
  "use strict";
  // A script may replace any of these.
  const { parse } = JSON;
  const { ArrayBuffer, Error, String, TypeError, Uint8Array } = globalThis;

  /** @type {(topic: string, name: unknown, body?: string) => any} */
  const queryValue = (topic, name, body = "") => {
    const { value, error } = kit.queryHost(topic, String(name ?? ""), body);
    if (error) throw kit.attachFailure(new Error(), error);
    return value;
  };

  /** Returns the format of `value`, a colon, and its data. @type {(value: any) => string} */
  const encodeValue = (value) => {
    if (typeof value === "string") return `text:${value.toWellFormed()}`;
    if (value instanceof ArrayBuffer) value = new Uint8Array(value);
    if (ArrayBuffer.isView(value)) {
      return `bytes:${new Uint8Array(value.buffer, value.byteOffset, value.byteLength).toBase64()}`;
    }
    if (value === undefined || typeof value === "function" || typeof value === "symbol") {
      throw new TypeError(`results.save(name, value) needs text, bytes or JSON, and value is of type ${typeof value}`);
    }
    return `json:${kit.encodeOutput(value)}`;
  };

  const results = {
    /** @param {unknown} name @param {any} value */
    async save(name, value) {
      if (typeof name !== "string") throw new TypeError("results.save(name, value) needs a string as name");
      const isBlob = typeof value?.arrayBuffer === "function";
      return queryValue("saveResult", name, encodeValue(isBlob ? await value.arrayBuffer() : value));
    },
    /** @param {unknown} id */
    async get(id) {
      const { format, data } = queryValue("getResult", id);
      if (format === "bytes") return Uint8Array.fromBase64(data);
      return format === "json" ? parse(data) : data;
    },
    list: async () => queryValue("listResults", ""),
    delete: async (/** @type {unknown} */ id) => queryValue("deleteResult", id),
  };
  kit.defineGlobal("results", results);
  const setUpTool = prelude(kit);
  // In run_js, a server named results takes the global.
  Object.assign(Reflect.get(globalThis, "mcp") ?? {}, { results });
  return setUpTool;
})
