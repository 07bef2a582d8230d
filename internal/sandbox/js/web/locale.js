// Implements toLocaleString and localeCompare for en-US, since the engine has no Intl.
// An unsupported locale or option throws, because ignoring it would give a wrong result.
(/** @param {ByteFunctions} _ @param {GlobalsHost["resolveTimeZone"]} resolveTimeZone */ (_, resolveTimeZone) => {
  /** @typedef {Record<string, any>} Options */
  /** @typedef {unknown[] | {min: number, max: number} | RegExp} OptionRule The valid values of an option. */
  /** @typedef {Record<string, OptionRule>} OptionRules */

  const BOOLEAN = [true, false], DIGITS = ["numeric", "2-digit"];
  const NAMES = ["long", "short", "narrow"], STYLES = ["full", "long", "medium", "short"];

  /** @param {string} feature @param {string} alternative */
  const createUnsupportedError = (feature, alternative) =>
    new RangeError(`${feature} is not supported in this sandbox; ${alternative}`);

  /** @param {OptionRule} rule @param {any} value */
  function matchesRule(rule, value) {
    if (Array.isArray(rule)) return rule.includes(value);
    if (rule instanceof RegExp) return rule.test(value);
    return Number.isInteger(value) && value >= rule.min && value <= rule.max;
  }

  /** @param {OptionRule} rule */
  function describeRule(rule) {
    if (Array.isArray(rule)) return rule.join(", ");
    return rule instanceof RegExp ? `a value like ${rule}` : `${rule.min} to ${rule.max}`;
  }

  /**
   * @param {unknown} locales @param {Options | undefined} options @param {OptionRules} rules
   * @param {string} alternative What an error suggests. @returns {Options}
   */
  function validateOptions(locales, options, rules, alternative) {
    const locale = Array.isArray(locales) ? locales[0] : locales;
    if (locale !== undefined && !/^(?:en(?:-US)?|default)$/i.test(`${locale}`)) {
      throw createUnsupportedError(`The locale "${locale}"`, `use "en-US", or ${alternative}`);
    }
    for (const name in options) {
      const value = options[name];
      if (value === undefined) continue;
      if (!Object.hasOwn(rules, name)) {
        throw createUnsupportedError(`The option ${name}`, `use ${Object.keys(rules).join(", ")}, or ${alternative}`);
      }
      if (!matchesRule(rules[name], value)) {
        throw createUnsupportedError(`${name}: "${value}"`, `use ${describeRule(rules[name])}, or ${alternative}`);
      }
    }
    return options ?? {};
  }

  /** @type {OptionRules} */
  const NUMBER_OPTIONS = {
    style: ["decimal", "currency", "percent"], currency: /^[a-z]{3}$/i, currencyDisplay: ["symbol", "code"],
    useGrouping: BOOLEAN, notation: ["standard", "compact"], compactDisplay: ["short"],
    signDisplay: ["auto", "always", "exceptZero", "negative", "never"],
    minimumFractionDigits: { min: 0, max: 100 }, maximumFractionDigits: { min: 0, max: 100 },
    minimumIntegerDigits: { min: 1, max: 21 },
    minimumSignificantDigits: { min: 1, max: 21 }, maximumSignificantDigits: { min: 1, max: 21 },
  };
  // Currency symbols and digits are those of Unicode CLDR 48.
  /** @type {Record<string, string>} */
  const SYMBOLS = {
    AUD: "A$", BRL: "R$", CAD: "CA$", CNY: "CN¥", EUR: "€", GBP: "£", HKD: "HK$", ILS: "₪", INR: "₹",
    JPY: "¥", KRW: "₩", MXN: "MX$", NZD: "NZ$", PHP: "₱", TWD: "NT$", USD: "$", VND: "₫", XAF: "FCFA",
    XCD: "EC$", XCG: "Cg.", XOF: "F\u202fCFA", XPF: "CFPF", XXX: "¤",
  };
  /** The currencies that do not have 2 decimal places, indexed by how many they have. */
  const CURRENCIES_BY_DECIMALS = [
    "ADP AFN ALL BIF BYR CLP COP DJF ESP GNF HUF IDR IQD IRR ISK ITL JPY KMF KPW KRW LAK LBP LUF MGA MGF MMK MRO " +
      "PKR PYG RWF SLL SOS STD SYP TMM TRL UGX UYI VND VUV XAF XOF XPF YER ZMK ZWD",
    "", "", "BHD JOD KWD LYD OMR TND", "CLF UYW",
  ];

  /**
   * Rounds 0.digits × 10^point, half away from zero. Working on the digits makes 1.005 round up, as Intl does.
   * @param {string} digits @param {number} point @param {number} keepCount The number of digits to keep.
   * @returns {[whole: string, fraction: string]}
   */
  function roundDigits(digits, point, keepCount) {
    if (keepCount < digits.length) {
      const kept = digits.slice(0, Math.max(keepCount, 0));
      digits = digits[keepCount] >= "5" ? String(BigInt(kept) + 1n) : kept;
      point += digits.length - kept.length;
    }
    digits = "0".repeat(Math.max(-point, 0)) + digits.padEnd(point, "0");
    return [digits.slice(0, Math.max(point, 0)) || "0", digits.slice(Math.max(point, 0)).replace(/0+$/, "")];
  }

  /** @param {number | bigint} size @param {Options} options @param {number} decimals The style's default. */
  function formatMagnitude(size, options, decimals) {
    const [mantissa, exponent] = typeof size === "bigint"
      ? [String(size), String(size).length - 1]
      : size.toExponential().split("e");
    const { style, minimumFractionDigits, maximumFractionDigits, maximumSignificantDigits } = options;
    const digits = mantissa.replace(".", ""), compact = options.notation === "compact";
    const point = Number(exponent) + 1 + (style === "percent" && size ? 2 : 0);
    const significant = options.minimumSignificantDigits ?? (maximumSignificantDigits && 1);
    const isAutoPrecision = compact && (minimumFractionDigits ?? maximumFractionDigits) === undefined;
    const defaultMaximum = style === "percent" ? 0 : style === "currency" && !compact ? decimals : 3;
    const minFraction = minimumFractionDigits ?? Math.min(compact ? 0 : decimals, maximumFractionDigits ?? decimals);
    const maxFraction = maximumFractionDigits ?? Math.max(minFraction, defaultMaximum);

    for (let scale = compact ? Math.min(Math.max(Math.floor((point - 1) / 3), 0), 4) : 0; ; scale++) {
      const scaledPoint = point - 3 * scale;
      let keepCount = isAutoPrecision ? Math.max(scaledPoint, 2) : scaledPoint + maxFraction;
      if (significant) keepCount = maximumSignificantDigits ?? 21;
      let [whole, fraction] = roundDigits(digits, scaledPoint, keepCount);
      if (compact && scale < 4 && whole.length > 3) continue;
      const digitCount = (whole + fraction).replace(/^0+(?=.)/, "").length;
      fraction = fraction.padEnd(significant ? fraction.length + significant - digitCount : minFraction, "0");
      whole = whole.padStart(options.minimumIntegerDigits ?? 1, "0");
      if (options.useGrouping ?? (!compact || whole.length > 4)) whole = whole.replace(/\B(?=(?:\d{3})+$)/g, ",");
      return whole + (fraction && "." + fraction) + ["", "K", "M", "B", "T"][scale];
    }
  }

  /** @param {number | bigint} value @param {unknown} [locales] @param {Options} [options] */
  function formatNumber(value, locales, options) {
    options = validateOptions(locales, options, NUMBER_OPTIONS, "format the number with toFixed()");
    if (options.style === "currency" && !options.currency) {
      throw new TypeError('style: "currency" needs a currency, such as "USD"');
    }
    const code = options.style === "currency" ? options.currency.toUpperCase() : "";
    const listedDecimals = CURRENCIES_BY_DECIMALS.findIndex((codes) => codes.includes(code));
    const decimals = listedDecimals < 0 ? 2 : listedDecimals;
    const digitKind = options.minimumSignificantDigits ?? options.maximumSignificantDigits ? "Significant" : "Fraction";
    if (options[`minimum${digitKind}Digits`] > options[`maximum${digitKind}Digits`]) {
      throw new RangeError(`minimum${digitKind}Digits is greater than maximum${digitKind}Digits`);
    }
    const size = typeof value === "bigint" ? (value < 0 ? -value : value) : Math.abs(value);
    const body = size === Infinity ? "∞" : Number.isNaN(size) ? "NaN" : formatMagnitude(size, options, decimals);

    const display = options.signDisplay ?? "auto", isZero = !/[1-9∞]/.test(body);
    let sign = display === "always" || display === "exceptZero" ? "+" : "";
    if (value < 0 || Object.is(value, -0)) sign = "-";
    if (display === "never" || (isZero && (display === "exceptZero" || display === "negative"))) sign = "";
    const symbol = (options.currencyDisplay !== "code" && SYMBOLS[code]) || code;
    const separator = /[A-Z.]$/.test(symbol) && /^\d/.test(body) ? "\u00a0" : "";
    return sign + symbol + separator + body + (options.style === "percent" ? "%" : "");
  }

  /** @type {OptionRules} */
  const DATE_OPTIONS = {
    timeZone: /^/, // the host validates it
    timeZoneName: ["short", "long", "shortOffset", "longOffset"], dateStyle: STYLES, timeStyle: STYLES,
    weekday: NAMES, year: DIGITS, month: [...DIGITS, ...NAMES], day: DIGITS,
    hour: DIGITS, minute: DIGITS, second: DIGITS, hour12: BOOLEAN, hourCycle: ["h12", "h23"],
  };
  const DATE_ALTERNATIVE = "build the text from toISOString() or the getUTC methods";
  const MONTHS = "January February March April May June July August September October November December".split(" ");
  const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
  const DAY = { year: "numeric", month: "numeric", day: "numeric" };
  const CLOCK = { hour: "numeric", minute: "numeric", second: "numeric" };
  /** @type {Record<string, Options>} */
  const DATE_STYLES = {
    full: { ...DAY, month: "long", weekday: "long" }, long: { ...DAY, month: "long" },
    medium: { ...DAY, month: "short" }, short: { ...DAY, year: "2-digit" },
  };
  /** @type {Record<string, Options>} */
  const TIME_STYLES = {
    full: { ...CLOCK, timeZoneName: "long" }, long: { ...CLOCK, timeZoneName: "short" },
    medium: CLOCK, short: { ...CLOCK, second: undefined },
  };

  /** @param {number} value @param {string} [width] */
  function formatDigits(value, width) {
    if (!width) return "";
    return width === "2-digit" ? String(value % 100).padStart(2, "0") : String(value);
  }
  /** @param {string} name @param {string} [width] */
  function formatName(name, width) {
    if (!width) return "";
    return width === "long" ? name : name.slice(0, width === "narrow" ? 1 : 3);
  }
  /** @param {string} separator @param {string[]} parts */
  const joinParts = (separator, ...parts) => parts.filter(Boolean).join(separator);

  /** @param {Date} date @param {Options} options */
  function formatDateFields(date, options) {
    const isSupported = options.month
      ? !options.weekday || options.day
      : [options.weekday, options.year, options.day].filter(Boolean).length <= 1;
    if (!isSupported) {
      throw createUnsupportedError("That mix of date parts", `add month and day, or ${DATE_ALTERNATIVE}`);
    }
    const fullYear = date.getUTCFullYear();
    const year = formatDigits(fullYear > 0 ? fullYear : 1 - fullYear, options.year);
    const day = formatDigits(date.getUTCDate(), options.day);
    const text = NAMES.includes(options.month)
      ? joinParts(day ? ", " : " ", joinParts(" ", formatName(MONTHS[date.getUTCMonth()], options.month), day), year)
      : joinParts("/", formatDigits(date.getUTCMonth() + 1, options.month), day, year);
    return joinParts(", ", formatName(WEEKDAYS[date.getUTCDay()], options.weekday), text);
  }

  /** @param {Date} date @param {Options} options @param {string} zoneName */
  function formatTimeFields(date, options, zoneName) {
    if (options.hour && options.second && !options.minute) {
      throw createUnsupportedError("That mix of time parts", `add minute, or ${DATE_ALTERNATIVE}`);
    }
    const isTwelveHour = options.hour12 ?? options.hourCycle !== "h23", hour = date.getUTCHours();
    const width = [options.hour, options.minute, options.second].filter(Boolean).length > 1 ? "2-digit" : "numeric";
    const text = joinParts(":",
      isTwelveHour ? formatDigits(hour % 12 || 12, options.hour) : formatDigits(hour, options.hour && "2-digit"),
      formatDigits(date.getUTCMinutes(), options.minute && width),
      formatDigits(date.getUTCSeconds(), options.second && width));
    const dayPeriod = options.hour && isTwelveHour ? (hour < 12 ? "AM" : "PM") : "";
    return joinParts(" ", text, dayPeriod, options.timeZoneName && zoneName);
  }

  /**
   * Returns a Date whose UTC fields are the local time of `date` in `timeZone`, and the name of that zone.
   * @param {Date} date @param {Options} options @returns {[Date, string]}
   */
  function convertToTimeZone(date, { timeZone = "UTC", timeZoneName = "shortOffset" }) {
    const zone = resolveTimeZone(`${timeZone}`, date.getTime(), timeZoneName);
    if (!zone) {
      throw createUnsupportedError(`timeZone: "${timeZone}"`,
        'use an IANA name such as "Europe/Berlin", or an offset such as "+05:30"');
    }
    const [offsetSeconds, zoneName] = zone, localDate = new Date(date.getTime() + 1000 * offsetSeconds);
    if (!zoneName) {
      throw createUnsupportedError(`The long name of "${timeZone}"`,
        'use timeZoneName: "short" or "longOffset", or timeStyle: "long"');
    }
    if (Number.isNaN(localDate.getTime())) {
      throw createUnsupportedError("A local time outside the range of Date", 'use timeZone: "UTC"');
    }
    return [localDate, zoneName];
  }

  /**
   * @param {Date | number} value @param {"both" | "date" | "time"} kind
   * @param {unknown} [locales] @param {Options} [options]
   */
  function formatDate(value, kind, locales, options) {
    const date = new Date(value);
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    const explicit = validateOptions(locales, options, DATE_OPTIONS, DATE_ALTERNATIVE);
    const hasDay = explicit.weekday || explicit.year || explicit.month || explicit.day;
    const hasClock = explicit.hour || explicit.minute || explicit.second;
    /** @type {Options[]} */
    let implied = [];
    if (explicit.dateStyle || explicit.timeStyle) {
      const hasOtherKindStyle = (kind === "date" && explicit.timeStyle) || (kind === "time" && explicit.dateStyle);
      if (hasDay || hasClock || explicit.timeZoneName || hasOtherKindStyle) {
        throw new TypeError(
          "dateStyle and timeStyle cannot be mixed with single parts, nor be given to the other's method");
      }
      implied = [DATE_STYLES[explicit.dateStyle], TIME_STYLES[explicit.timeStyle]];
    } else if (kind === "date" ? !hasDay : kind === "time" ? !hasClock : !hasDay && !hasClock) {
      implied = kind === "date" ? [DAY] : kind === "time" ? [CLOCK] : [DAY, CLOCK];
    }
    const fields = Object.assign({}, explicit, ...implied);
    const onlyWeekday = fields.weekday && !fields.month && fields.hour && !fields.timeZoneName &&
      (fields.minute || (fields.hour12 ?? fields.hourCycle !== "h23"));
    const separator = fields.month === "long" ? " at " : onlyWeekday ? " " : ", ";
    const [localDate, zoneName] = convertToTimeZone(date, fields);
    return joinParts(separator, formatDateFields(localDate, fields), formatTimeFields(localDate, fields, zoneName));
  }

  /** @type {OptionRules} */
  const COMPARE_OPTIONS = {
    numeric: BOOLEAN, ignorePunctuation: BOOLEAN, sensitivity: ["base", "accent", "case", "variant"],
    caseFirst: ["upper", "lower", "false", false], usage: ["sort"], localeMatcher: ["lookup", "best fit"],
  };
  /** @type {Record<string, string>} */
  const STRENGTHS = { base: "ks-level1", accent: "ks-level2", case: "kc-true-ks-level1", variant: "ks-level3" };

  /** The tag by which the host compares strings. @param {unknown} [locales] @param {Options} [options] */
  function buildCollationTag(locales, options) {
    options = validateOptions(locales, options, COMPARE_OPTIONS, "compare the strings with < and >");
    const alternate = options.ignorePunctuation ? "shifted" : "noignore";
    const strength = STRENGTHS[options.sensitivity ?? "variant"];
    return `en-u-ka-${alternate}-kf-${options.caseFirst ?? false}-kn-${Boolean(options.numeric)}-${strength}`;
  }

  /** Throws for the languages that have case mappings of their own. @param {unknown} [locales] */
  function checkCaseLocale(locales) {
    const locale = Array.isArray(locales) ? locales[0] : locales;
    if (locale === undefined || /^(?!(?:az|el|hy|lt|tr)\b)[a-z]{2}(?:-[a-z]{2})?$/i.test(`${locale}`)) return;
    validateOptions(locale, undefined, {}, "call toLowerCase() or toUpperCase()");
  }

  return { formatNumber, formatDate, buildCollationTag, checkCaseLocale };
});
