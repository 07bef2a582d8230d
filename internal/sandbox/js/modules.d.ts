// The interfaces between runtime.js and the modules that it loads.

/** What each module in web/ receives. */
interface ByteFunctions {
  /** The key of a Blob's bytes. */
  bytesOf: symbol;
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
}

interface GlobalsHost extends Pick<Kit, "defineGlobal" | "defineLazyGlobal"> {
  /** Defines a property that is not enumerable, like a built-in. */
  defineMethod(object: object, name: string, value: unknown): void;
  loadModule(name: string): any;
  bytes: ByteFunctions;
  compareStrings(left: string, right: string, collationTag?: string): number;
  /** Returns undefined for an unknown zone. `name` is empty if the zone has none in `nameStyle`. */
  resolveTimeZone(zone: string, time: number, nameStyle: string): [offsetSeconds: number, name: string] | undefined;
  generateUUID(): string;
}

interface WebGlobals {
  /** Whether the script has read the Blob or File global. */
  usesBlobs(): boolean;
  loadAllModules(): void;
}

interface EncoderHost
  extends Pick<GlobalsHost, "defineMethod" | "bytes">, Pick<JSONHost, "encodePlain" | "hasLossyLiterals"> {
  codec: JSONCodec;
  usesBlobs(): boolean;
  validateArguments(replacer?: Replacer): Replacer;
  /** Returns the $ref by which an object of the document was reached. */
  getReference(value: unknown): string | undefined;
}

interface EncodedDocument {
  text: string;
  isWithinLimit: boolean;
  isTruncated: boolean;
}

interface Encoder {
  replaceBlob: Replacer;
  encodeRequest(value: unknown): string;
  encodeOutput(value: unknown, replacer?: Replacer): string;
  /** Encodes parts of the document, with references expanded as deeply as `limit` bytes allow. */
  encodeDocument(value: unknown, limit: number): EncodedDocument;
  /** Like encodeOutput, but throws a RangeError before `value` could exhaust the heap or the stack. */
  encodeWithinLimit(value: unknown, limit: number, replacer?: Replacer): string;
}

/** The host functions that json.js uses. `purpose` is an `encoding` of quickjs/numbers.go. */
interface JSONHost {
  /** Returns undefined for text that is left to the engine. `shouldRecord` may be false only for a single number. */
  parseJSON(text: string, shouldRecord: boolean): unknown;
  /** Returns undefined if `value` is not plain data, or its JSON is longer than `limit`. */
  encodePlain(value: unknown, purpose: number, limit?: number): string | undefined;
  /** Returns the digits of `value` if they differ from JSON.stringify's, or for a request `[problem]`. */
  resolveNumber(
    holder: object, name: string, nearestKey: string, value: number, purpose: number,
  ): string | [string] | undefined;
  /** Whether the run has read a number that a double cannot hold. */
  hasLossyLiterals(): boolean;
}

interface JSONCodec {
  /** Returns a replacer that applies `replacer`, then gives each number the digits that it was read with. */
  preserveNumbers(
    purpose: number,
    replacer?: Replacer,
    createError?: (key: string, value: number, problem: string) => Error,
  ): Replacer;
}

interface JSON {
  isRawJSON(value: unknown): boolean;
  rawJSON(text: string): unknown;
}

interface Uint8Array {
  toBase64(): string;
}
