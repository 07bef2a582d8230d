// Blob and File, after the W3C File API, without streams.
((/** @type {{encode(text: string): Uint8Array, bytesOf: symbol}} */ host) => {
  /** @param {unknown} type */
  const normalizeMediaType = (type = "") => /[^ -~]/.test(`${type}`) ? "" : `${type}`.toLowerCase();

  class Blob {
    #bytes;
    #type;

    /** @param {Iterable<unknown>} parts @param {{type?: string} | null} [options] */
    constructor(parts = [], options) {
      if (typeof parts !== "object" || !parts?.[Symbol.iterator]) {
        throw new TypeError("A Blob is made from an array of parts, such as [bytes]");
      }
      const chunks = Array.from(parts, (part) => {
        if (part instanceof Blob) return part.#bytes;
        if (ArrayBuffer.isView(part)) return new Uint8Array(part.buffer, part.byteOffset, part.byteLength);
        return part instanceof ArrayBuffer ? new Uint8Array(part) : host.encode(`${part}`.toWellFormed());
      });
      /** @type {Uint8Array} */
      const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
      let offset = 0;
      for (const chunk of chunks) {
        bytes.set(chunk, offset);
        offset += chunk.length;
      }
      this.#bytes = bytes;
      this.#type = normalizeMediaType(options?.type);
    }

    get size() { return this.#bytes.length; }
    get type() { return this.#type; }
    /** @param {number} [start] @param {number} [end] @param {string} [type] */
    slice(start, end, type) { return new Blob([this.#bytes.subarray(start, end)], { type }); }
    async text() { return new TextDecoder().decode(this.#bytes); }
    async bytes() { return this.#bytes.slice(); }
    async arrayBuffer() { return this.#bytes.slice().buffer; }
    get [host.bytesOf]() { return this.#bytes; }
    /** @returns {string} */
    get [Symbol.toStringTag]() { return "Blob"; }
  }

  class File extends Blob {
    #name;
    #lastModified;

    /**
     * @param {Iterable<unknown>} parts @param {string} name
     * @param {{type?: string, lastModified?: number} | null} [options]
     */
    constructor(parts, name, options) {
      if (name === undefined) {
        throw new TypeError('A File needs parts and a name, as in new File([bytes], "report.pdf")');
      }
      super(parts, options);
      this.#name = `${name}`.toWellFormed();
      this.#lastModified = Math.trunc(Number(options?.lastModified ?? Date.now())) || 0;
    }

    get name() { return this.#name; }
    get lastModified() { return this.#lastModified; }
    get [Symbol.toStringTag]() { return "File"; }
  }

  return { Blob, File };
});
