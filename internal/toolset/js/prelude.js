// The globals of each tool. A tool's prelude is this expression, followed by the name of its member.
(/** @returns {Record<string, Prelude>} */ () => {
  "use strict";
  /**
   * @typedef {object} Head The metadata of a call's response.
   * @property {number} [status]
   * @property {Record<string, string>} [headers]
   * @property {boolean} [tool] The data is an MCP tool's whole result.
   * @property {object[]} [content] An MCP tool's content, when some of it is not text.
   * @property {object[] | true} [textContent] Its content otherwise; true for one block whose text is the data.
   * @property {boolean} [truncated] The data is the start of a stream that had not ended.
   * @property {boolean} [replayed]
   * @property {Failure} [error]
   * @property {object[]} [errors] The errors of a GraphQL response, whose data is then partial or null.
   * @typedef {(service: string, operation: string, args: unknown, options: unknown) => Promise<unknown>} Invoke
   * @typedef {<T>(
   *   topic: string, name: string, args: unknown, options: unknown, buildResult: (head: Head, data: any) => T,
   * ) => Promise<T>} SendCall
   */

  /**
   * Sends a query whose response is {value} or {error}, and returns the value or throws the error.
   * @type {(kit: Kit, topic: string, name?: unknown, body?: unknown) => any}
   */
  const queryValue = (kit, topic, name, body) => {
    const { value, error } = kit.queryHost(topic, String(name ?? ""), String(body ?? ""));
    if (error) throw kit.attachFailure(new Error(), error);
    return value;
  };

  /**
   * Gives a failure all of its response's headers. They are not enumerable, so a returned failure stays short.
   * @type {<T extends object>(failure: T, head: Head) => T}
   */
  const addHeaders = (failure, { headers: value }) =>
    (value ? Object.defineProperty(failure, "headers", { value, writable: true, configurable: true }) : failure);

  const getMediaType = (/** @type {Head} */ head) =>
    /^(image|audio)\/[\w.+-]+/.exec(head.headers?.["content-type"] ?? "")?.[0];
  /** @type {(mimeType: string, bytes: Uint8Array) => object} */
  const createMediaBlock = (mimeType, bytes) => ({ type: mimeType.split("/")[0], mimeType, data: bytes.toBase64() });
  /** Reports whether `block` is an MCP content block other than text. @type {(block: any) => boolean} */
  const isAttachment = (block) => {
    const type = block?.type;
    if (type === "resource") return typeof block.resource?.uri === "string";
    if (type === "resource_link") return typeof block.uri === "string" && typeof block.name === "string";
    const isMedia = type === "image" || type === "audio";
    return isMedia && typeof block.data === "string" && typeof block.mimeType === "string";
  };
  /** @type {(head: Head, data: any) => boolean} */
  const hasNonTextContent = (head, data) =>
    head.content || (head.tool && data.content?.some((/** @type {any} */ block) => block?.type !== "text"));

  /**
   * Returns the function that sends calls. Media that they receive and the script returns become attachments.
   * @type {(kit: Kit) => SendCall}
   */
  const createCallSender = (kit) => {
    /** @type {WeakMap<object, string>} */
    const mediaTypes = new WeakMap();
    /** A tool may return one block both as content and as structuredContent. @type {Map<string, boolean>} */
    const isAttachedByID = new Map();
    /** @type {Replacer} */
    const replaceAttachment = function (key, value) {
      const mimeType = mediaTypes.get(this[key]);
      const block = mimeType ? createMediaBlock(mimeType, this[key]) : value;
      if (!isAttachment(block)) return value;
      const { type, data, resource, uri } = block;
      const id = data ?? resource?.blob ?? kit.encodeOutput(block);
      if (!isAttachedByID.has(id)) isAttachedByID.set(id, kit.queryHost("attach", "", kit.encodeOutput(block)));
      const attached = isAttachedByID.get(id);
      return { type, mimeType: block.mimeType ?? resource?.mimeType, uri: uri ?? resource?.uri, attached };
    };
    return (topic, name, args, options, buildResult) => {
      let body;
      try {
        body = kit.encodeRequest({ args, options });
      } catch (error) {
        body = kit.encodeRequest({ problem: String(error) });
      }
      if (/** @type {any} */ (options)?.allPages === true) return fetchAllPages(kit, topic, name, body, buildResult);
      return kit.sendRequest(topic, name, body, (/** @type {Head} */ head, data) => {
        if (data instanceof Uint8Array) {
          const mimeType = getMediaType(head);
          if (mimeType) mediaTypes.set(data, mimeType);
          kit.setResultReplacer(replaceAttachment);
        } else if (hasNonTextContent(head, data)) {
          kit.setResultReplacer(replaceAttachment);
        }
        return buildResult(head, data);
      });
    };
  };

  /**
   * Returns the proxy traps that make names enumerable.
   * @param {(target: any) => string[]} listNames
   * @param {(target: any, name: string) => unknown} getChild
   * @returns {ProxyHandler<any>}
   */
  const createEnumerationTraps = (listNames, getChild) => ({
    ownKeys: listNames,
    has: (target, name) => listNames(target).includes(String(name)),
    getOwnPropertyDescriptor: (target, name) =>
      ({ value: getChild(target, String(name)), enumerable: true, configurable: true }),
  });

  /**
   * Returns a function that gives a service's namespace: a proxy whose dotted names can be called or
   * extended. The gateway resolves them, so a run pays nothing for the operations that it does not use.
   * @typedef {{service: string, path: string, children?: Map<string, unknown>}} NamespaceNode
   * @type {(kit: Kit, invoke: Invoke) => (service: string) => unknown}
   */
  const createNamespaces = (kit, invoke) => {
    /** @type {(node: NamespaceNode) => string[]} */
    const listNames = ({ service, path }) => queryValue(kit, "names", service, path);
    /** @type {(node: NamespaceNode) => string} */
    const formatName = ({ service, path }) => (path ? `${service}.${path}` : service);
    /** @type {(cache: Map<string, unknown>, name: string, service: string, path: string) => unknown} */
    const getCachedProxy = (cache, name, service, path) => {
      if (!cache.has(name)) {
        const node = { service, path };
        cache.set(name, new Proxy(() => node, handler));
      }
      return cache.get(name);
    };
    /** @type {(node: NamespaceNode, name: string) => unknown} */
    const getChild = (node, name) =>
      getCachedProxy(node.children ??= new Map(), name, node.service, node.path ? `${node.path}.${name}` : name);
    /** All proxies share this, since each target returns its node. @type {ProxyHandler<() => NamespaceNode>} */
    const handler = {
      apply(getNode, _, args) {
        const { service, path } = getNode();
        return invoke(service, path, args[0] === undefined ? {} : args[0], args[1]);
      },
      get(getNode, name) {
        if (name === Symbol.toPrimitive) return () => formatName(getNode());
        if (name === "toJSON") return () => listNames(getNode());
        return typeof name === "symbol" || name === "then" ? undefined : getChild(getNode(), name);
      },
      ...createEnumerationTraps((getNode) => listNames(getNode()), (getNode, name) => getChild(getNode(), name)),
    };
    const services = new Map();
    return (service) => getCachedProxy(services, service, service, "");
  };

  /**
   * Defines a property that is computed on first use, and is not enumerable unless the script assigns it.
   * @type {(target: object, name: string, compute: () => unknown) => void}
   */
  const defineLazyProperty = (target, name, compute) => {
    /** @type {[unknown] | undefined} */
    let cached;
    Object.defineProperty(target, name, {
      configurable: true,
      get: () => (cached ??= [compute()])[0],
      set: (value) => Object.defineProperty(target, name, { value, enumerable: true, writable: true }),
    });
  };

  /** Parses the text blocks as one JSON value, or else as one value each. @type {(blocks: any[]) => unknown} */
  const parseTextBlocks = (blocks) => {
    const texts = blocks.filter((block) => block?.type === "text").map((block) => block.text);
    try {
      return JSON.parse(texts.join("\n"));
    } catch {
      try {
        return texts.length > 1 ? texts.map((text) => JSON.parse(text)) : undefined;
      } catch {
        return undefined;
      }
    }
  };

  /**
   * Gives a tool's result `content` and `json`, which a returned result omits, so that it has the data once.
   * @type {(result: object, blocks: object[]) => object}
   */
  const addToolContent = (result, blocks) => {
    if (!("content" in result)) defineLazyProperty(result, "content", () => blocks);
    defineLazyProperty(result, "json", () => parseTextBlocks(blocks));
    return result;
  };

  /** @type {(kit: Kit, sendCall: SendCall) => void} */
  const defineHarbor = (kit, sendCall) => {
    const skill = {
      async read(/** @type {{id?: string} | string} */ args) {
        const { value, error } = kit.queryHost("skill", String((typeof args === "string" ? args : args?.id) ?? ""));
        if (!value?.contentCall) return error ? { ok: false, error } : { ok: true, data: value };
        const { contentCall, ...fields } = value;
        return sendCall("call", contentCall.target, contentCall.args, undefined, (head, content) =>
          (head.error ? buildResult(head, content) : { ok: true, data: { ...fields, content } }));
      },
    };
    /** @type {(head: Head, data: unknown) => object} */
    const buildResult = (head, data) => {
      const blocks = head.textContent === true ? [{ type: "text", text: data }] : head.textContent ?? head.content;
      if (!blocks) return buildPlainResult(head, data);
      delete head.textContent;
      return addToolContent(buildPlainResult(head, data), blocks);
    };
    /** @type {(head: Head, data: unknown) => object} */
    const buildPlainResult = (head, data) => {
      if (!head.error) return { ok: true, data, ...head };
      if (head.errors) return addHeaders({ ok: false, data, error: { ...head.error, errors: head.errors } }, head);
      return addHeaders({ ok: false, error: data === undefined ? head.error : { ...head.error, data } }, head);
    };
    const getNamespace = createNamespaces(kit, (service, operation, args, options) =>
      sendCall("call", `${service}/${operation}`, args, options, buildResult));
    const getService = (/** @type {string} */ name) => (name === "skill" ? skill : getNamespace(name));
    kit.defineGlobal("harbor", new Proxy({}, {
      get: (_, name) =>
        (typeof name === "symbol" || name === "then" || name === "toJSON" ? undefined : getService(name)),
      ...createEnumerationTraps(() => queryValue(kit, "names"), (_, name) => getService(name)),
    }));
  };

  /** @type {(kit: Kit, sendCall: SendCall) => void} */
  const defineAPI = (kit, sendCall) => {
    kit.defineGlobal("api", {
      request(/** @type {unknown} */ request, /** @type {unknown} */ options) {
        const error = new Error(); // created here to capture the caller's line and column
        return sendCall("request", "", request, options, (head, data) => {
          const failure = head.error;
          if (failure && (head.status ?? 500) >= 500) {
            throw addHeaders(kit.attachFailure(error, data === undefined ? failure : { ...failure, data }), head);
          }
          const response = { data, status: head.status, ok: !failure, headers: head.headers };
          return failure || head.replayed || head.truncated ? Object.assign(response, head) : response;
        });
      },
    });
  };

  const defineHelp = (/** @type {Kit} */ kit) =>
    kit.defineGlobal("help", (/** @type {unknown[]} */ ...names) => queryValue(kit, "help", ...names));

  /** Returns the `category` of a run_js error. @type {(code: string, status?: number) => string} */
  const getErrorCategory = (code, status) => {
    if (status) return "tool";
    if (/^(UNKNOWN|INVALID)_/.test(code)) return "catalog";
    return /TOKEN|SESSION|PERMISSION|INTROSPECTION/.test(code) ? "authorization" : "downstream";
  };

  /** Returns an HTTP response as an MCP content block. @type {(kit: Kit, head: Head, data: unknown) => object} */
  const createContentBlock = (kit, head, data) => {
    if (typeof data === "string") return { type: "text", text: data };
    if (!(data instanceof Uint8Array)) return { type: "text", text: kit.encodeOutput(data) };
    const mimeType = getMediaType(head);
    if (mimeType) return createMediaBlock(mimeType, data);
    return { type: "text", text: `${data.length} bytes, which are in structuredContent` };
  };

  return {
    discover_skills: (kit) => (setup) => kit.defineLazyGlobal("skills", () => kit.loadDocument(setup.outputBytes)),

    search_code(kit) {
      defineHelp(kit);
      return (setup) => kit.defineLazyGlobal("spec", () => kit.loadDocument(setup.outputBytes));
    },

    api_execute(kit) {
      const sendCall = createCallSender(kit);
      defineHarbor(kit, sendCall);
      defineHelp(kit);
      defineAPI(kit, sendCall);
    },

    execute(kit) {
      const sendCall = createCallSender(kit);
      defineHarbor(kit, sendCall);
      defineAPI(kit, sendCall);
      defineHelp(kit);
    },

    run_js(kit) {
      const sendCall = createCallSender(kit);
      /** @type {Invoke} */
      const invokeTool = (server, tool, args = {}, options) => {
        const error = new Error(); // created here to capture the caller's line and column
        return sendCall("call", `${server}/${tool}`, args, options, (head, data) => {
          if (head.error) {
            const category = getErrorCategory(head.error.code, head.status);
            const details = head.tool ? { result: data } : { data, ...(head.errors && { errors: head.errors }) };
            throw addHeaders(Object.assign(kit.attachFailure(error, head.error), { category }, details), head);
          }
          if (head.tool) return Object.assign(data, { isError: false }, head.replayed && { replayed: true });
          return {
            get content() {
              return [createContentBlock(kit, head, data)];
            },
            structuredContent: data,
            isError: false,
            ...(head.truncated && { truncated: true }),
            ...(head.replayed && { replayed: true }),
          };
        });
      };
      const getNamespace = createNamespaces(kit, invokeTool);
      defineAPI(kit, sendCall); // A server named "api" replaces it below.
      kit.defineGlobal("mcp", { call: invokeTool });
      defineHelp(kit);
      return (setup) => {
        kit.defineGlobal("input", setup.input);
        for (const server of setup.servers) kit.defineGlobal(server, getNamespace(server));
      };
    },
  };
})()
