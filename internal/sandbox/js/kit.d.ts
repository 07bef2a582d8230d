/** How a failure crosses from the gateway to a script. */
interface Failure {
  code: string;
  message: string;
  retryable: boolean;
  hint?: string;
  status?: number | string;
  rules?: { rule: string; reason: string }[];
  data?: unknown;
}

type Replacer = (this: any, key: string, value: any) => unknown;

/** The functions that the runtime gives a prelude. */
interface Kit {
  defineGlobal(name: string, value: unknown): void;
  /** Defines a global whose value is created on first use. */
  defineLazyGlobal(name: string, createValue: () => unknown): void;
  /** Sends a synchronous message to the host, and returns its result. */
  queryHost(topic: string, name?: string, body?: string): any;
  /** Sends an asynchronous message to the host; `buildResult` returns the promise's value, or throws. */
  sendRequest<T>(topic: string, name: string, body: string, buildResult: (head: any, data: any) => T): Promise<T>;
  /** Returns JSON for a call, with numbers and bytes intact. Throws a TypeError for a value that JSON would change. */
  encodeRequest(value: unknown): string;
  /** Returns JSON as in a result. */
  encodeOutput(value: unknown): string;
  /** Evaluates a function expression, whose stack frames name the saved script `name`. */
  compileSavedScript(name: string, source: string): Function;
  /** Reports whether `callback` has been called in this run. */
  wasCalled(callback: Function): boolean;
  /** Makes `error` carry a gateway failure, whose code is kept if nothing catches it. */
  attachFailure(error: Error, failure: Failure): Error;
  /** Passes the script's result through `replacer`, as JSON.stringify would. */
  setResultReplacer(replacer: Replacer): void;
  /** Returns the job's document. From then on, references in the result are expanded only up to `outputBytes`. */
  loadDocument(outputBytes: number): any;
}

/** A prelude defines a tool's globals, and may return a function to run before each script. */
type Prelude = (kit: Kit) => ((setup: any) => void) | void;
