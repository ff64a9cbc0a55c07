/** Numbers, units and times as people read them. */

/** @param {string} digits */
const superscript = (digits) =>
  digits.replace(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᐟ·"["0123456789-/.".indexOf(digit)] ?? "");

/** @param {number | null | undefined} value @param {number} [digits] Significant digits. */
export function number(value, digits = 3) {
  if (value == null || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size === Infinity) return value > 0 ? "∞" : "−∞";
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) {
    const [mantissa, exponent] = value.toExponential(digits - 1).split("e");
    return `${mantissa.replace("-", "−")}×10${superscript(exponent)}`;
  }
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (value + 0 || 0).toLocaleString("en", rounding).replace("-", "−");
}

/** "W m-2 day-1/2" as "W m⁻² day⁻¹ᐟ²". A pure number has no unit. @param {string | null | undefined} text */
export function units(text) {
  if (!text || text === "1") return "";
  return text.replace(
    /(?<=[a-z)]|\b[A-Z])(?:\*\*|\^)?(?:\((-?\d[\d./]*)\)|(-?\d(?:[./]\d)?))(?=[\s)]|$)/g,
    (_, a, b) => superscript((a ?? b).replace("0.5", "1/2")),
  );
}

/** @param {string} label @param {string | null | undefined} unit */
export const withUnits = (label, unit) => (units(unit) ? `${label} (${units(unit)})` : label);

/** @param {number} amount @param {string} [noun] */
export function count(amount, noun) {
  const text = amount.toLocaleString("en");
  return noun ? `${text} ${noun}${amount === 1 ? "" : "s"}` : text;
}

/** Progress, rounded down so that only finished work is at 100%. @param {number} fraction */
export const percent = (fraction) => `${Math.floor(100 * fraction)}%`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {string} stamp */
export function ago(stamp) {
  const minutes = (Date.now() - Date.parse(stamp)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(stamp).toLocaleDateString("en-GB", { dateStyle: "medium" });
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, size)) / 3));
  return `${number(size / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** What shortens the dates in a text to the data's step: months for monthly data. @param {{ step?: string | null }} axis */
export function shortTimes({ step }) {
  const kept = { month: "$1$2", year: "$1" }[/month|year/.exec(step ?? "")?.[0] ?? ""];
  return (/** @type {string} */ text) =>
    kept ? text.replace(/\b(\d{4})(-\d\d)-\d\d(?:T[\d:.]*\d)?/g, kept) : text;
}

/** "piecewise_linear" as "Piecewise linear". @param {string} name */
export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {number} degrees @param {string} positive @param {string} negative */
function bearing(degrees, positive, negative) {
  const size = +Math.abs(degrees).toFixed(3);
  return `${size}°${size === 0 || size === 180 ? "" : degrees > 0 ? positive : negative}`;
}

/** @param {number} degrees */
export const latitude = (degrees) => bearing(degrees, "N", "S");

/** @param {number} degrees */
export const longitude = (degrees) => bearing(degrees - 360 * Math.round(degrees / 360), "E", "W");

/** @param {number} lat @param {number} lon */
export const place = (lat, lon) => `${latitude(lat)} ${longitude(lon)}`;
