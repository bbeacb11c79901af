/** Numbers as people type them. One that could be read in two ways is refused. */

/** What a person typed cannot be used. The message says how to mend it. */
export class EntryError extends Error {
  /**
   * @param {string} message
   * @param {string | null} field the name of the form's field at fault
   */
  constructor(message, field = null) {
    super(message);
    this.field = field;
  }
}

const NUMBER = /^(?:\d*|[1-9]\d{0,2}(?:[,\s'’_]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$/i;

/**
 * A number that is not negative, such as 1,204.5 or 1e6.
 * @param {string} text
 */
export function parseNumber(text) {
  const plain = text.normalize("NFKC").trim();
  if (/^[-−]/.test(plain)) throw new EntryError("Must not be negative.");
  const number = /\d/.test(plain) && NUMBER.test(plain) ? Number(plain.replace(/[,\s'’_]/g, "")) : Number.NaN;
  if (Number.isFinite(number)) return number;
  throw new EntryError(/^\d+,\d+$/.test(plain) ? "Write decimals with a point, as in 0.5." : "Must be a number.");
}

/**
 * A point is refused even in 1.000, which is a thousand in much of the world.
 * @param {string} text
 * @param {number} least
 */
export function parseCount(text, least = 0) {
  const fraction = /^\s*[\d.,]*\.\d*\s*$|^\s*\d+,(\d\d?|\d{4,})\s*$/.test(text);
  const number = fraction ? Number.NaN : parseNumber(text);
  if (!Number.isInteger(number)) throw new EntryError("Must be a whole number, such as 1,204.");
  if (number < least) throw new EntryError(`Must be at least ${least}.`);
  if (number > 1e15) throw new EntryError("Is too large.");
  return number;
}

/**
 * The fraction that a percentage stands for, so "12.5" and "12.5%" give 0.125.
 * @param {string} text
 */
export function parsePercent(text) {
  const number = parseNumber(text.replace(/%\s*$/, ""));
  if (number > 100) throw new EntryError("Must be from 0 to 100.");
  return Number((number / 100).toPrecision(15));
}
