// Adds the global `scripts` to a prelude. A saved script has `harbor` in every tool.
(/** @param {Prelude} prelude @param {Prelude} executePrelude @returns {Prelude} */
(prelude, executePrelude) => (kit) => {
  "use strict";
  // A script may replace any of these.
  const { Error, Map, Promise, String } = globalThis;

  /**
   * @typedef {object} SavedScript
   * @property {string} name
   * @property {string} program An expression; see transpile.Program.
   * @property {string[]} references The saved scripts that it names.
   * @property {Function} [createFunction]
   * @typedef {{value: SavedScript, error?: Failure}} Response
   */
  /** The first response for each name, which is the version that the run keeps. @type {Map<string, Response>} */
  const responses = new Map();
  /** Also loads its references, which may first run after a suspension. @type {(name: string) => Response} */
  const loadScript = (name) => {
    let response = responses.get(name);
    if (!response) {
      response = /** @type {Response} */ (kit.queryHost("script", name, ""));
      responses.set(name, response);
      response.value?.references.forEach(loadScript);
    }
    return response;
  };

  /** Converts run_js's whole tool result to the head and data of execute. @type {(head: any, data: any) => any[]} */
  const unwrapToolResult = ({ tool, ...head }, data) => {
    if (!tool) return [head, data];
    /** @type {{type: string, text?: string}[]} */
    const content = data.content ?? [];
    const texts = content.filter((block) => block.type === "text").map((block) => block.text);
    return [texts.length < content.length ? { ...head, content } : head, data.structuredContent ?? texts.join("\n")];
  };
  const createHarbor = () => {
    /** @type {Record<string, unknown>} */
    const globals = {};
    executePrelude({
      ...kit,
      defineGlobal: (name, value) => void (globals[name] = value),
      sendRequest: (topic, name, body, buildResult) => kit.sendRequest(topic, name, body, (head, data) => {
        const [unwrappedHead, unwrappedData] = unwrapToolResult(head, data);
        return buildResult(unwrappedHead, unwrappedData);
      }),
    });
    return globals.harbor;
  };

  const scripts = {
    /** @param {unknown} name @param {unknown} input */
    async run(name, input = {}) {
      const { value: script, error } = loadScript(String(name));
      if (error) throw kit.attachFailure(new Error(), error);
      script.createFunction ??= kit.compileSavedScript(script.name, `(input, harbor) => ${script.program}`);
      /** @type {unknown} */
      let completion;
      const recordCompletion = (/** @type {unknown} */ value) => (completion = value);
      const result = await script.createFunction(input, harbor ??= createHarbor())(recordCompletion);
      if (typeof result === "function") return kit.wasCalled(result) ? completion : result(input);
      // The value of a final block may be incidental, and a promise that never settles.
      return result === undefined && !(completion instanceof Promise) ? completion : result;
    },
  };
  kit.defineGlobal("scripts", scripts);
  const setUpTool = prelude(kit);
  /** @type {unknown} */
  let harbor = Reflect.get(globalThis, "harbor");
  // In run_js, a server named scripts takes the global.
  Object.assign(Reflect.get(globalThis, "mcp") ?? {}, { scripts });
  return (setup) => {
    setUpTool?.(setup);
    setup?.savedScripts?.forEach(loadScript);
  };
})
