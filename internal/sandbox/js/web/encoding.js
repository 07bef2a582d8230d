// TextEncoder and TextDecoder, after the WHATWG Encoding Standard, for three encodings.
((/** @type {{encode(text: string): Uint8Array, decode(bytes: Uint8Array): string}} */ host) => {
  /**
   * Returns the decoded text, and the number of trailing bytes that form an incomplete character.
   * @typedef {(bytes: Uint8Array, onInvalid: () => string) => [text: string, incompleteCount: number]} Decoder
   */

  /** @param {Uint8Array | Uint16Array} units */
  function joinCodeUnits(units) {
    let text = "";
    for (let i = 0; i < units.length; i += 4096) {
      text += Reflect.apply(String.fromCharCode, null, units.subarray(i, i + 4096));
    }
    return text;
  }

  /** @type {Decoder} */
  function decodeUTF8(bytes, onInvalid) {
    const decoded = host.decode(bytes);
    if (!decoded.includes("\ufffd") && decoded.isWellFormed()) return [decoded, 0];
    let text = "", start = 0;
    for (let i = 0; i < bytes.length;) {
      const leadIndex = i, lead = bytes[i++];
      if (lead < 0x80) continue;
      const size = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
      let low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
      let high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
      for (; i < leadIndex + size && bytes[i] >= low && bytes[i] <= high; i++) {
        low = 0x80;
        high = 0xbf;
      }
      if (i === leadIndex + size) continue;
      text += host.decode(bytes.subarray(start, leadIndex));
      if (size && i === bytes.length) return [text, i - leadIndex];
      text += onInvalid();
      start = i;
    }
    return [text + host.decode(bytes.subarray(start)), 0];
  }

  /** @type {Decoder} */
  function decodeUTF16(bytes, onInvalid) {
    let end = bytes.length & ~1;
    if ((bytes[end - 1] & 0xfc) === 0xd8) end -= 2;
    const text = joinCodeUnits(new Uint16Array(bytes.slice(0, end).buffer));
    return [text.isWellFormed() ? text : text.replace(/\p{Cs}/gu, onInvalid), bytes.length - end];
  }

  /** The characters of windows-1252 for the bytes 0x80 to 0x9f. */
  const WINDOWS_1252_HIGH = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
  /** The standard maps the label latin1 to windows-1252. @type {Decoder} */
  const decodeWindows1252 = (bytes) =>
    [joinCodeUnits(bytes).replace(/[\x80-\x9f]/g, (unit) => WINDOWS_1252_HIGH[unit.charCodeAt(0) - 0x80]), 0];

  const ENCODINGS = [
    { name: "utf-8", labels: /^(?:utf-?8|unicode-1-1-utf-8)$/, decoder: decodeUTF8 },
    { name: "utf-16le", labels: /^(?:utf-16(?:le)?|ucs-2|unicode)$/, decoder: decodeUTF16 },
    {
      name: "windows-1252",
      labels: /^(?:latin1|l1|iso[-_]?8859-?1|(?:us-)?ascii|(?:windows-|cp)1252)$/,
      decoder: decodeWindows1252,
    },
  ];

  class TextEncoder {
    get encoding() { return "utf-8"; }
    encode(text = "") { return host.encode(`${text}`.toWellFormed()); }
    /** @param {string} text @param {Uint8Array} destination */
    encodeInto(text, destination) {
      const bytes = this.encode(`${text}`.slice(0, destination.length + 1));
      let written = Math.min(bytes.length, destination.length);
      while ((bytes[written] & 0xc0) === 0x80) written--;
      destination.set(bytes.subarray(0, written));
      return { read: host.decode(bytes.subarray(0, written)).length, written };
    }
    get [Symbol.toStringTag]() { return "TextEncoder"; }
  }

  class TextDecoder {
    #encoding;
    #fatal;
    #ignoreBOM;
    #pending = new Uint8Array();
    #hasOutput = false;

    /** @param {{fatal?: boolean, ignoreBOM?: boolean} | null} [options] */
    constructor(label = "utf-8", options) {
      const encoding = ENCODINGS.find(({ labels }) => labels.test(`${label}`.trim().toLowerCase()));
      if (!encoding) throw new RangeError(`The encoding "${label}" is not supported; use utf-8, utf-16le or latin1`);
      this.#encoding = encoding;
      this.#fatal = Boolean(options?.fatal);
      this.#ignoreBOM = Boolean(options?.ignoreBOM);
    }
    get encoding() { return this.#encoding.name; }
    get fatal() { return this.#fatal; }
    get ignoreBOM() { return this.#ignoreBOM; }

    /** @param {ArrayBufferView | ArrayBuffer} [input] @param {{stream?: boolean} | null} [options] */
    decode(input = new Uint8Array(), options) {
      if (!ArrayBuffer.isView(input) && !(input instanceof ArrayBuffer)) {
        throw new TypeError("decode takes a Uint8Array or an ArrayBuffer");
      }
      let bytes = ArrayBuffer.isView(input)
        ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
        : new Uint8Array(input);
      const pending = this.#pending, hasOutput = this.#hasOutput;
      if (pending.length) {
        const joined = new Uint8Array(pending.length + bytes.length);
        joined.set(pending);
        joined.set(bytes, pending.length);
        bytes = joined;
      }
      [this.#pending, this.#hasOutput] = [new Uint8Array(), false];

      const onInvalid = () => {
        if (this.#fatal) throw new TypeError(`The data is not valid ${this.encoding}`);
        return "\ufffd";
      };
      let [text, incompleteCount] = this.#encoding.decoder(bytes, onInvalid);
      if (options?.stream) {
        this.#pending = bytes.slice(bytes.length - incompleteCount);
        this.#hasOutput = hasOutput || text !== "";
      } else if (incompleteCount) {
        text += onInvalid();
      }
      return text[0] === "\ufeff" && !hasOutput && !this.#ignoreBOM ? text.slice(1) : text;
    }
    get [Symbol.toStringTag]() { return "TextDecoder"; }
  }

  return { TextEncoder, TextDecoder };
});
