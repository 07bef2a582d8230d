// Runs a script and describes its outcome as text. Both engines use it. Unlike JSON it tells apart holes,
// undefined, -0, NaN and types. Error messages differ between engines, so only the type is kept.
(async (script) => {
  const MAX_LENGTH = 2000;

  const describeProperties = (object) =>
    Object.keys(object).map((key) => `${JSON.stringify(key)}:${describeValue(object[key])}`).join();

  function describeValue(value) {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return "function";
    if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
    if (Array.isArray(value)) return `Array(${value.length})[${describeProperties(value)}]`;
    if (value instanceof Date) return `Date(${value.getTime()})`;
    if (value instanceof RegExp) return `${value}:${value.lastIndex}`;
    if (value instanceof Error) return value.name;
    const tag = value[Symbol.toStringTag] ?? "";
    return Symbol.iterator in value ? `${tag}(${[...value].map(describeValue)})` : `${tag}{${describeProperties(value)}}`;
  }

  function abbreviateText(text) {
    if (text.length <= MAX_LENGTH) return text;
    let hash = 0;
    for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
    return `length ${text.length}, hash ${hash}: ${text.slice(0, MAX_LENGTH)}`;
  }

  try {
    return abbreviateText(describeValue(await script())).toWellFormed();
  } catch (error) {
    const isUnsupported = error.message.includes("not supported") && !globalThis.process;
    return isUnsupported ? error.message.toWellFormed() : `threw ${error.name}`;
  }
})
