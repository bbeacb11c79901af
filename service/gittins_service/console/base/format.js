/** Figures as text. No count, and no number that someone typed, is ever rounded. */

export const NONE = "–";

/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/**
 * @param {number} number
 * @param {Intl.NumberFormatOptions} options
 */
function formatted(number, options) {
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat("en-US", { signDisplay: "negative", ...options });
  formats.set(key, format);
  return format.format(number).replace("-", "−");
}

/**
 * @param {number} number
 * @param {number} decimals
 */
export function fixed(number, decimals) {
  return formatted(number, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** @param {number} number */
export function count(number) {
  return fixed(number, 0);
}

/**
 * With all its digits, less the noise of binary fractions.
 * @param {number} number
 */
export function exact(number) {
  return formatted(number, { maximumSignificantDigits: 15 });
}

/**
 * The decimals that show three significant digits of a number, and two decimals at least.
 * @param {number} number
 */
export function decimalsFor(number) {
  return number ? Math.min(Math.max(2 - Math.floor(Math.log10(Math.abs(number))), 2), 12) : 2;
}

/** @param {number} number money, or another reward */
export function amount(number) {
  return fixed(number, decimalsFor(number));
}

/**
 * @param {number} fraction
 * @param {number} decimals
 */
export function percent(fraction, decimals = decimalsFor(1_000 * fraction)) {
  return `${fixed(100 * fraction, decimals)}%`;
}

/** @param {number} fraction a setting, such as the holdout */
export function exactPercent(fraction) {
  return `${exact(100 * fraction)}%`;
}

/**
 * A share of a whole, which reads as none or all only if it is.
 * @param {number} fraction
 */
export function share(fraction) {
  return fraction <= 0 || fraction >= 1 ? percent(fraction, 0) : chance(fraction);
}

/**
 * A chance, which never reads as certain.
 * @param {number} fraction
 */
export function chance(fraction) {
  if (fraction < 0.001) return "<0.1%";
  return fraction > 0.999 ? ">99.9%" : percent(fraction, 1);
}

/** @param {number} fraction a rise or a fall */
export function change(fraction) {
  return `${formatted(100 * fraction, { minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "exceptZero" })}%`;
}

/**
 * @param {number} number
 * @param {string} noun in the singular
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return counted(seconds, "second");
  if (seconds < 90 * 60) return counted(seconds / 60, "minute");
  return seconds < 36 * 3_600 ? counted(seconds / 3_600, "hour") : counted(seconds / 86_400, "day");
}

/**
 * In the viewer's time zone, and with the date unless that is today's.
 * @param {number} seconds Unix time
 */
export function moment(seconds) {
  const date = new Date(1_000 * seconds);
  const time = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString("en-GB", { dateStyle: "medium" })}, ${time}`;
}

/**
 * @param {number} from Unix time
 * @param {number} to
 */
export function period(from, to) {
  const [start, end] = [moment(from), moment(to)];
  return `${start} to ${end.length < start.length && !end.includes(",") ? `${end} today` : end}`;
}

/** @param {string} text one of the service's messages, which start in lower case and have no full stop */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

/** @param {number[]} numbers */
export function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
