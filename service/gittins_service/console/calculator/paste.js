/** Reads options that were pasted as text: cells from a spreadsheet, CSV, or lines as someone would type them. */

import { EntryError } from "../base/numbers.js";

/** @typedef {"clicks" | "wins"} Counting whether the second count is of impressions, or of losses */
/** @typedef {{name: string, first: string, second: string, value: string}} Row the texts of one option */

const HEADINGS = {
  first: /^(wins?|success(es)?|clicks?|conversions?)$/i,
  losses: /^(loss(es)?|failures?|fails|misses)$/i,
  impressions: /^(impressions?|impr\.?|views|tries|trials|visitors|shown)$/i,
  value: /^(value|bid|worth)$/i,
};
const NUMBER = /^[-−]?\d[\d,.'’\s]*$/;

/**
 * @param {string} text
 * @returns {{rows: Row[], counting: Counting | null}} the counting is known only if there are headings
 */
export function parsePasted(text) {
  const lines = text.split(/\r\n?|\n/).filter((line) => line.trim());
  const headings = cellsOf(lines[0] ?? "");
  const at = (/** @type {RegExp} */ pattern) => headings.findIndex((cell) => pattern.test(cell));
  const [first, losses, impressions, value] = [
    at(HEADINGS.first),
    at(HEADINGS.losses),
    at(HEADINGS.impressions),
    at(HEADINGS.value),
  ];
  const second = impressions < 0 ? losses : impressions;
  if (first < 0 || second < 0) {
    const headed = lines.length > 1 && !headings.some((cell) => NUMBER.test(cell));
    return { rows: lines.slice(headed ? 1 : 0).map(unheadedRow), counting: null };
  }
  const named = headings.findIndex((_, place) => ![first, losses, impressions, value].includes(place));
  const rows = lines.slice(1).map((line) => {
    const cells = cellsOf(line);
    if (cells.length > headings.length && !isDelimited(line))
      cells.unshift(cells.splice(0, cells.length - headings.length + 1).join(" "));
    if (cells.length > headings.length) throw ambiguous(line);
    return {
      name: cells[named] ?? "",
      first: cells[first] ?? "",
      second: cells[second] ?? "",
      value: cells[value] ?? "",
    };
  });
  return { rows, counting: impressions < 0 ? "wins" : "clicks" };
}

/** @param {string} line */
function ambiguous(line) {
  return new EntryError(
    `Nothing was pasted, because “${line.trim().slice(0, 60)}” is not clearly a name and two counts. Put a tab, a semicolon, or a comma and a space between them.`,
  );
}

/**
 * What stands between a line's cells, or null for spaces. A comma within digits may be grouping them, as in 1,204.
 * @param {string} line
 */
function delimiterOf(line) {
  const bare = line.replace(/"[^"]*"/g, "x");
  const marked = ["\t", ";", "|"].find((mark) => bare.includes(mark)) ?? (/\d, +["\d]|, +\d/.test(bare) ? ", " : null);
  if (marked) return marked;
  return /(^|\s)\d[\d,.]*\s+\d[\d,.]*\s*$/.test(bare) || !bare.includes(",") ? null : ",";
}

/** @param {string} line */
function isDelimited(line) {
  return delimiterOf(line) !== null;
}

/** @param {string} line */
function cellsOf(line) {
  const delimiter = delimiterOf(line);
  const mark = delimiter === null ? "\\s+" : delimiter.replace("|", "\\|");
  const outsideQuotes = new RegExp(`${mark}(?=(?:[^"]*"[^"]*")*[^"]*$)`);
  const cells = (delimiter === "\t" ? line : line.trim().replace(/^\||\|$/g, "")).split(outsideQuotes);
  return cells.map((cell) =>
    cell
      .trim()
      .replace(/^"(.*)"$/, "$1")
      .replaceAll('""', '"'),
  );
}

/**
 * A name, which may be missing, and two counts. A value may follow, where no comma could be part of a number.
 * @param {string} line
 * @returns {Row}
 */
function unheadedRow(line) {
  const cells = cellsOf(line);
  const delimiter = delimiterOf(line);
  const hasValue = cells.length === 4 && delimiter !== null && NUMBER.test(cells[1] ?? "");
  if (hasValue && delimiter === "," && /\d,\d{3}(\D|$)/.test(line)) throw ambiguous(line);
  const value = hasValue ? (cells.pop() ?? "") : "";
  const [first = "", second = ""] = cells.slice(-2);
  const words = cells.slice(0, -2);
  const strayNumber = delimiter !== null && words.slice(1).some((word) => NUMBER.test(word));
  if (!NUMBER.test(first) || !NUMBER.test(second) || strayNumber) throw ambiguous(line);
  return { name: words.join(delimiter ?? " ").replace(/:$/, ""), first, second, value };
}
