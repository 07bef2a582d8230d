// URL and URLSearchParams, after the WHATWG URL Standard. It leaves out Windows drive
// letters in file: URLs, and maps international host names by NFKC and lower case only.
((/** @type {{encode(text: string): Uint8Array, decode(bytes: Uint8Array): string}} */ host) => {
  /**
   * A path that does not begin with "/" is opaque. The query and fragment keep their "?" and "#".
   * @typedef {{scheme: string, user: string, password: string, host: string | null, port: string,
   *   path: string, query: string, fragment: string}} Parts
   */

  const DEFAULT_PORTS = new Map([
    ["http", "80"], ["https", "443"], ["ws", "80"], ["wss", "443"], ["ftp", "21"], ["file", ""],
  ]);
  const CONTROLS = /[^ -~]+/g, FRAGMENT = /[^!-~]+|["<>`]/g, QUERY = /[^!-~]+|["#<>]/g;
  const SPECIAL_QUERY = /[^!-~]+|["#<>']/g;
  const PATH = /[^!-~]+|["#<>?^`{}]/g, USERINFO = /[^!-~]+|["#<>?`{}/:;=@[\\\]^|]/g, FORM = /[^\w*.\- ]+/g;
  /** The invisible characters that UTS #46 removes from a host name. */
  const IGNORED_IN_HOST =
    /[\xad\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u2060-\u2064\u206a-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0]/g;

  /** @param {unknown} value */
  const toUSVString = (value) => `${value}`.toWellFormed();
  /** @param {unknown} value */
  const removeTabsAndNewlines = (value) => toUSVString(value).replace(/[\t\n\r]/g, "");
  /** @param {string} text @param {RegExp} set */
  const percentEncode = (text, set) => text.replace(set, (run) =>
    encodeURIComponent(run).replace(/[!'()~]/g, (c) => "%" + c.charCodeAt(0).toString(16).toUpperCase()));
  /** @param {string} text */
  const percentDecode = (text) => text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    host.decode(Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16))));
  /** @param {string} text @param {string} delimiter @returns {[string, string]} The second part keeps the delimiter. */
  const splitAtDelimiter = (text, delimiter) => {
    const index = text.indexOf(delimiter);
    return index < 0 ? [text, ""] : [text.slice(0, index), text.slice(index)];
  };

  /** RFC 3492. @param {string} label */
  function encodePunycode(label) {
    const points = Array.from(label, (c) => c.codePointAt(0) ?? 0);
    /** @param {number} d */
    const encodeDigit = (d) => "abcdefghijklmnopqrstuvwxyz0123456789"[d];
    let out = label.replace(/[^\0-\x7f]/g, ""), handledCount = out.length;
    let n = 128, delta = 0, bias = 72, damp = 700;
    if (handledCount === points.length) return label;
    if (out) out += "-";
    for (const next of [...new Set(points)].filter((p) => p > 127).sort((a, b) => a - b)) {
      delta += (next - n) * (handledCount + 1);
      for (const point of points) {
        if (point < next) delta++;
        if (point !== next) continue;
        let q = delta, k = 36;
        for (let t; q >= (t = Math.min(Math.max(k - bias, 1), 26)); k += 36) {
          out += encodeDigit(t + (q - t) % (36 - t));
          q = Math.floor((q - t) / (36 - t));
        }
        out += encodeDigit(q);
        delta = Math.floor(delta / damp);
        delta += Math.floor(delta / ++handledCount);
        for (k = 0; delta > 455; k += 36) delta = Math.floor(delta / 35);
        [bias, delta, damp] = [k + Math.floor(36 * delta / (delta + 38)), 0, 2];
      }
      [delta, n] = [delta + 1, next + 1];
    }
    return "xn--" + out;
  }

  /** @param {string[]} labels */
  function parseIPv4(labels) {
    const numbers = labels.map((text) => /^0x[\da-f]*$/.test(text) ? parseInt(text + (text[2] ? "" : "0"), 16)
      : /^0[0-7]*$/.test(text) ? parseInt(text, 8) : /^[1-9]\d*$/.test(text) ? Number(text) : NaN);
    const last = numbers.pop() ?? NaN;
    if (numbers.length > 3 || !numbers.every((n) => n < 256) || !(last < 256 ** (4 - numbers.length))) return null;
    const address = numbers.reduce((sum, n, i) => sum + n * 256 ** (3 - i), last);
    return [24, 16, 8, 0].map((shift) => address >>> shift & 255).join(".");
  }

  /** @param {string} text */
  function parseIPv6(text) {
    text = text.replace(/(?<=:)\d+\.\d+\.\d+\.\d+$/, (quad) => parseIPv4(quad.split(".")) !== quad ? quad
      : quad.split(".").map((n, i) => (i === 2 ? ":" : "") + Number(n).toString(16).padStart(2, "0")).join(""));
    const [head, tail, more] = text.split("::").map((half) => half ? half.split(":") : []);
    const gap = 8 - head.length - (tail?.length ?? 0);
    if (more || (tail ? gap < 1 : gap !== 0)) return null;
    const groups = [...head, ...Array(gap).fill("0"), ...tail ?? []];
    if (!groups.every((group) => /^[\da-f]{1,4}$/i.test(group))) return null;
    const full = groups.map((group) => parseInt(group, 16).toString(16)).join(":");
    const [zeros] = [...full.matchAll(/\b0(?::0)+\b/g)].sort((a, b) => b[0].length - a[0].length);
    if (!zeros) return `[${full}]`;
    return `[${full.slice(0, Math.max(zeros.index - 1, 0))}::${full.slice(zeros.index + zeros[0].length + 1)}]`;
  }

  /** @param {Parts} url @param {string} name @returns {boolean} Whether the name was valid. */
  function setHostname(url, name) {
    /** @type {string | null} */
    let parsed;
    if (name[0] === "[") {
      parsed = name.endsWith("]") ? parseIPv6(name.slice(1, -1)) : null;
    } else if (!DEFAULT_PORTS.has(url.scheme)) {
      parsed = /[\0 #/:<>?@[\\\]^|]/.test(name) ? null : percentEncode(name, CONTROLS);
    } else {
      name = percentDecode(name).replace(IGNORED_IN_HOST, "").normalize("NFKC").toLowerCase()
        .replaceAll("\u3002", ".");
      const labels = name.replace(/\.$/, "").split(".");
      if (/[\0- #%/:<>?@[\\\]^|\x7f\ufffd]/.test(name)) parsed = null;
      else if (/^(?:\d+|0x[\da-f]*)$/.test(labels[labels.length - 1])) parsed = parseIPv4(labels);
      else if (url.scheme === "file" && (name === "localhost" || !name)) parsed = "";
      else parsed = name.split(".").map(encodePunycode).join(".") || null;
    }
    if (parsed !== null) url.host = parsed;
    return parsed !== null;
  }

  /** @param {Parts} url @param {string} port @returns {boolean} Whether the port was valid. */
  function setPort(url, port) {
    if (!/^\d*$/.test(port) || Number(port) > 65535 || (port && !allowsCredentials(url))) return false;
    port &&= String(Number(port));
    url.port = port === DEFAULT_PORTS.get(url.scheme) ? "" : port;
    return true;
  }

  /** @param {string} text */
  const splitPort = (text) => {
    const index = text.indexOf(":", text.indexOf("]"));
    return index < 0 ? [text, ""] : [text.slice(0, index), text.slice(index + 1)];
  };
  /** @param {Parts} url */
  const allowsCredentials = (url) => Boolean(url.host) && url.scheme !== "file";
  /** @param {Parts} url */
  const isOpaque = (url) => url.host === null && url.path[0] !== "/";
  /** @param {Parts} url @param {string} text */
  const normalizeSlashes = (url, text) => DEFAULT_PORTS.has(url.scheme) ? text.replaceAll("\\", "/") : text;
  /** @param {Parts} url @param {string} query */
  const setQuery = (url, query) => {
    url.query = percentEncode(query, DEFAULT_PORTS.has(url.scheme) ? SPECIAL_QUERY : QUERY);
  };

  /** @param {Parts} url @param {string} path */
  function setPath(url, path) {
    /** @type {string[]} */
    const kept = [];
    const segments = percentEncode(path, PATH).replace(/^\//, "").split("/");
    segments.forEach((segment, i) => {
      const dots = segment.replace(/%2e/gi, ".");
      if (dots === "..") kept.pop();
      if (dots !== "." && dots !== "..") kept.push(segment);
      else if (i === segments.length - 1) kept.push("");
    });
    url.path = !path && url.host !== null && !DEFAULT_PORTS.has(url.scheme) ? "" : "/" + kept.join("/");
  }

  /** @param {unknown} input @param {Parts} [base] @returns {Parts | null} */
  function parseURL(input, base) {
    const trimmed = removeTabsAndNewlines(input).replace(/^[\0- ]+|(?<![\0- ])[\0- ]+$/g, "");
    const [beforeFragment, fragment] = splitAtDelimiter(trimmed, "#");
    const [start, query] = splitAtDelimiter(beforeFragment, "?");
    const scheme = /^[a-z][a-z\d+.-]*(?=:)/i.exec(start)?.[0].toLowerCase();
    if (scheme && !(scheme === base?.scheme && DEFAULT_PORTS.has(scheme))) base = undefined;
    if (!scheme && (!base || (isOpaque(base) && (beforeFragment || !fragment)))) return null;

    /** @type {Parts} */
    let url = {
      scheme: scheme ?? base?.scheme ?? "",
      user: "", password: "", host: null, port: "", path: "", query: "", fragment: "",
    };
    const rest = normalizeSlashes(url, scheme ? start.slice(scheme.length + 1) : start);
    const requiresHost = Boolean(DEFAULT_PORTS.get(url.scheme));
    if (rest.startsWith("//") || (requiresHost && !base)) {
      const [authority, path] = splitAtDelimiter(requiresHost ? rest.replace(/^\/+/, "") : rest.slice(2), "/");
      const index = authority.lastIndexOf("@");
      const [user, password] = splitAtDelimiter(authority.slice(0, Math.max(index, 0)), ":");
      const [name, port] = splitPort(authority.slice(index + 1));
      if (!setHostname(url, name) || !setPort(url, port)) return null;
      if (authority !== name && !allowsCredentials(url)) return null;
      [url.user, url.password] = [percentEncode(user, USERINFO), percentEncode(password.slice(1), USERINFO)];
      setPath(url, path);
    } else if (base) {
      url = { ...base };
      if (rest) setPath(url, rest[0] === "/" ? rest : base.path.slice(0, base.path.lastIndexOf("/") + 1) + rest);
    } else if (url.scheme === "file" || rest[0] === "/") {
      if (url.scheme === "file") url.host = "";
      setPath(url, rest);
    } else url.path = percentEncode(rest, CONTROLS).replace(/ $/, "%20");
    if (rest || query) setQuery(url, query);
    url.fragment = percentEncode(fragment, FRAGMENT);
    return url;
  }

  /** @param {unknown} input @param {unknown} base */
  function resolveURL(input, base) {
    const from = base === undefined ? undefined : parseURL(base);
    return from === null ? null : parseURL(input, from);
  }

  /** @param {string} query */
  const parseForm = (query) => query.replace(/^\?/, "").replaceAll("+", " ").split("&").filter(Boolean).map((pair) => {
    const [name, value] = splitAtDelimiter(pair, "=");
    return [percentDecode(name), percentDecode(value.slice(1))];
  });

  /** @param {string[]} pair */
  const formatPair = ([name, value]) =>
    `${percentEncode(name, FORM)}=${percentEncode(value, FORM)}`.replaceAll(" ", "+");

  /**
   * Links params to url, and fills it from url's query.
   * @type {(params: URLSearchParams, url: Parts) => URLSearchParams}
   */
  let attachToURL;

  class URLSearchParams {
    /** @type {string[][]} */
    #pairs;
    /** @type {Parts | undefined} */
    #url;
    /** Whether the URL's query equals toString(). */
    #isQuerySerialized = false;
    static {
      attachToURL = (params, url) => {
        [params.#url, params.#pairs, params.#isQuerySerialized] = [url, parseForm(url.query), false];
        return params;
      };
    }

    /** @param {string | Iterable<Iterable<unknown>> | Record<string, unknown> | null} [init] */
    constructor(init) {
      if (typeof init !== "object" || init === null) {
        this.#pairs = parseForm(init === undefined ? "" : toUSVString(init));
        return;
      }
      this.#pairs = Array.from(Symbol.iterator in init ? init : Object.entries(init), (pair) => {
        const items = typeof pair === "object" ? Array.from(pair, toUSVString) : [];
        if (items.length !== 2) throw new TypeError("Each query pair must be [name, value]");
        return items;
      });
    }

    #updateURL() {
      if (this.#url) this.#url.query = this.size ? `?${this}` : "";
      this.#isQuerySerialized = true;
    }
    /** @param {unknown} name @param {unknown} [value] @returns {(pair: string[]) => boolean} */
    #createMatcher(name, value) {
      const expectedName = toUSVString(name);
      return (pair) => pair[0] === expectedName && (value === undefined || pair[1] === toUSVString(value));
    }

    get size() { return this.#pairs.length; }
    /** @param {unknown} name */
    get(name) { return this.#pairs.find(this.#createMatcher(name))?.[1] ?? null; }
    /** @param {unknown} name */
    getAll(name) { return this.#pairs.filter(this.#createMatcher(name)).map((pair) => pair[1]); }
    /** @param {unknown} name @param {unknown} [value] */
    has(name, value) { return this.#pairs.some(this.#createMatcher(name, value)); }
    /** @param {unknown} name @param {unknown} value */
    append(name, value) {
      const pair = [toUSVString(name), toUSVString(value)];
      this.#pairs.push(pair);
      // Writing the whole query again would make a loop of appends quadratic.
      if (this.#url && this.#isQuerySerialized && this.size > 1) this.#url.query += "&" + formatPair(pair);
      else this.#updateURL();
    }
    /** @param {unknown} name @param {unknown} value */
    set(name, value) {
      const matches = this.#createMatcher(name), first = this.#pairs.find(matches);
      if (!first) return this.append(name, value);
      first[1] = toUSVString(value);
      this.#pairs = this.#pairs.filter((pair) => pair === first || !matches(pair));
      this.#updateURL();
    }
    /** @param {unknown} name @param {unknown} [value] */
    delete(name, value) {
      const matches = this.#createMatcher(name, value);
      this.#pairs = this.#pairs.filter((pair) => !matches(pair));
      this.#updateURL();
    }
    sort() {
      this.#pairs.sort(([a], [b]) => a < b ? -1 : a > b ? 1 : 0);
      this.#updateURL();
    }
    /**
     * Unlike a generator, the iterator stays usable after a loop over it exits early.
     * @template T @param {(pair: string[]) => T} select @returns {IterableIterator<T>}
     */
    #createIterator(select) {
      let index = 0;
      const next = () => index < this.size
        ? { value: select(this.#pairs[index++]), done: false }
        : { value: undefined, done: true };
      return Object.create(Iterator.prototype, {
        next: { value: next },
        [Symbol.toStringTag]: { value: "URLSearchParams Iterator" },
      });
    }
    entries() { return this.#createIterator((pair) => [...pair]); }
    keys() { return this.#createIterator(([name]) => name); }
    values() { return this.#createIterator(([, value]) => value); }
    [Symbol.iterator]() { return this.entries(); }
    /** @param {(value: string, name: string, params: URLSearchParams) => void} visit @param {unknown} [self] */
    forEach(visit, self) { for (const [name, value] of this) visit.call(self, value, name, this); }
    toString() { return this.#pairs.map(formatPair).join("&"); }
    get [Symbol.toStringTag]() { return "URLSearchParams"; }
  }

  class URL {
    #url;
    /** @type {URLSearchParams | undefined} */
    #params;

    /** @param {unknown} input @param {unknown} [base] */
    constructor(input, base) {
      const url = resolveURL(input, base);
      if (!url) throw new TypeError(`Invalid URL: ${toUSVString(input).slice(0, 200)}`);
      this.#url = url;
    }
    /** @param {unknown} input @param {unknown} [base] */
    static canParse(input, base) { return resolveURL(input, base) !== null; }
    /** @param {unknown} input @param {unknown} [base] */
    static parse(input, base) { return URL.canParse(input, base) ? new URL(input, base) : null; }

    /** @returns {string} */
    get href() {
      const { user, password, host, path, query, fragment } = this.#url;
      const credentials = user || password ? `${user}${password && ":" + password}@` : "";
      const authority = host !== null ? `//${credentials}${this.host}` : path.startsWith("//") ? "/." : "";
      return this.protocol + authority + path + query + fragment;
    }
    set href(value) {
      this.#url = new URL(value).#url;
      if (this.#params) attachToURL(this.#params, this.#url);
    }
    /** @returns {string} */
    get origin() {
      if (this.#url.scheme === "blob" && /^https?:/.test(this.pathname)) {
        return URL.parse(this.pathname)?.origin ?? "null";
      }
      return DEFAULT_PORTS.get(this.#url.scheme) ? `${this.protocol}//${this.host}` : "null";
    }
    get protocol() { return this.#url.scheme + ":"; }
    set protocol(value) {
      const url = this.#url;
      const scheme = /^[a-z][a-z\d+.-]*(?=:|$)/.exec(removeTabsAndNewlines(value).toLowerCase())?.[0];
      if (!scheme || DEFAULT_PORTS.has(scheme) !== DEFAULT_PORTS.has(url.scheme)) return;
      if (url.scheme === "file" && !url.host) return;
      if (scheme === "file" && (url.user || url.password || url.port)) return;
      url.scheme = scheme;
      setPort(url, url.port);
    }
    get username() { return this.#url.user; }
    set username(value) {
      if (allowsCredentials(this.#url)) this.#url.user = percentEncode(toUSVString(value), USERINFO);
    }
    get password() { return this.#url.password; }
    set password(value) {
      if (allowsCredentials(this.#url)) this.#url.password = percentEncode(toUSVString(value), USERINFO);
    }
    get host() { return this.hostname + (this.port && ":" + this.port); }
    set host(value) {
      const authority = this.#extractAuthority(value);
      const [name, port] = this.#url.scheme === "file" ? [authority, ""] : splitPort(authority);
      if ((name || !port) && this.#trySetHostname(name) && port) this.port = port;
    }
    get hostname() { return this.#url.host ?? ""; }
    set hostname(value) { this.#trySetHostname(this.#extractAuthority(value)); }
    /** @param {unknown} value */
    #extractAuthority(value) {
      return normalizeSlashes(this.#url, removeTabsAndNewlines(value)).split(/[/?#]/)[0];
    }
    /** @param {string} name */
    #trySetHostname(name) {
      const url = this.#url;
      return !isOpaque(url) && Boolean(name || !(url.user || url.password || url.port)) && setHostname(url, name);
    }
    get port() { return this.#url.port; }
    set port(value) {
      const digits = /^\d+|^$/.exec(removeTabsAndNewlines(value));
      if (digits) setPort(this.#url, digits[0]);
    }
    get pathname() { return this.#url.path; }
    set pathname(value) {
      if (!isOpaque(this.#url)) setPath(this.#url, normalizeSlashes(this.#url, removeTabsAndNewlines(value)));
    }
    get search() { return this.#url.query.length > 1 ? this.#url.query : ""; }
    set search(value) {
      setQuery(this.#url, toUSVString(value) && removeTabsAndNewlines(value).replace(/^\??/, "?"));
      if (this.#params) attachToURL(this.#params, this.#url);
    }
    get searchParams() { return this.#params ??= attachToURL(new URLSearchParams(), this.#url); }
    get hash() { return this.#url.fragment.length > 1 ? this.#url.fragment : ""; }
    set hash(value) {
      const fragment = toUSVString(value) && removeTabsAndNewlines(value).replace(/^#?/, "#");
      this.#url.fragment = percentEncode(fragment, FRAGMENT);
    }
    toString() { return this.href; }
    toJSON() { return this.href; }
    get [Symbol.toStringTag]() { return "URL"; }
  }

  return { URL, URLSearchParams };
});
