// The web globals and locale methods. Their sources in web/ are parsed on first use, unless the image has them.
(/** @param {GlobalsHost} host @returns {WebGlobals} */ (host) => {
  "use strict";
  const { defineMethod, defineGlobal, defineLazyGlobal } = host;
  // A script may replace this global.
  const { String } = globalThis;

  /** @type {Record<string, any>} */
  const modules = { __proto__: null };
  const loadWebModule = (/** @type {string} */ name) =>
    (modules[name] ??= host.loadModule(`web/${name}`)(host.bytes, host.resolveTimeZone));
  const globalsByModule = {
    url: ["URL", "URLSearchParams"],
    encoding: ["TextEncoder", "TextDecoder"],
    clone: ["structuredClone"],
    blob: ["Blob", "File"],
    locale: [],
  };
  let usesBlobs = false;
  for (const [moduleName, globalNames] of Object.entries(globalsByModule)) {
    for (const name of globalNames) {
      defineLazyGlobal(name, () => {
        usesBlobs ||= moduleName === "blob";
        return loadWebModule(moduleName)[name];
      });
    }
  }

  const loadLocale = () => loadWebModule("locale");
  /** @type {(type: {prototype: object}, name: string, format: (value: any, args: any[]) => unknown) => void} */
  const defineLocaleMethod = (type, name, format) => defineMethod(type.prototype, name, {
    // As a method, it has the built-in's name and is not a constructor.
    [name](/** @type {any[]} */ ...args) {
      if (this == null) throw new TypeError(`${name} was called on ${this}`);
      return format(this, args);
    },
  }[name]);
  for (const type of [Number, BigInt]) {
    defineLocaleMethod(type, "toLocaleString", (number, args) => loadLocale().formatNumber(number.valueOf(), ...args));
  }
  for (const [name, kind] of [["", "both"], ["Date", "date"], ["Time", "time"]]) {
    defineLocaleMethod(Date, `toLocale${name}String`, (date, args) => loadLocale().formatDate(date, kind, ...args));
  }
  for (const type of [Array, Object.getPrototypeOf(Uint8Array)]) {
    defineLocaleMethod(type, "toLocaleString", (items, args) =>
      Array.from({ length: items.length }, (_, index) => items[index]?.toLocaleString(...args)).join());
  }
  for (const convertCase of [String.prototype.toLowerCase, String.prototype.toUpperCase]) {
    defineLocaleMethod(String, convertCase.name.replace("to", "toLocale"), (text, [locales]) => {
      if (locales !== undefined) loadLocale().checkCaseLocale(locales);
      return convertCase.call(text);
    });
  }
  defineMethod(String.prototype, "localeCompare", {
    /** @param {unknown} other @param {unknown} [locales] @param {unknown} [options] */
    localeCompare(other, locales = undefined, options = undefined) {
      if (this == null) throw new TypeError(`localeCompare was called on ${this}`);
      const left = `${this}`, right = `${other}`;
      const isDefault = locales === undefined && options === undefined;
      return host.compareStrings(left, right, isDefault ? undefined : loadLocale().buildCollationTag(locales, options));
    },
  }.localeCompare);

  defineGlobal("crypto", { randomUUID: () => host.generateUUID() });
  defineGlobal("performance", { now: Date.now });
  defineGlobal("fetch", () => {
    throw new Error("Outbound network access is disabled");
  });
  return { usesBlobs: () => usesBlobs, loadAllModules: () => Object.keys(globalsByModule).forEach(loadWebModule) };
});
