/** What was typed into the calculator, and the request that it comes to. */

import { count } from "../base/format.js";
import { EntryError, parseCount, parseNumber } from "../base/numbers.js";

/** @import { Counting, Row } from "./paste.js" */

/**
 * @typedef {object} Entries
 * @property {Counting} counting
 * @property {Row[]} rows
 * @property {string} ahead "open", "horizon" or "gamma"
 * @property {string} horizon
 * @property {string} gamma
 * @property {string} prior "learnt" or "uniform"
 */

/**
 * The body of POST /v1/choose.
 * @typedef {object} Question
 * @property {{id: string, clicks: number, impressions: number, value: number}[]} arms
 * @property {number | null} horizon
 * @property {number | null} gamma
 * @property {number[] | null} prior
 */

export const MAX_OPTIONS = 200;
const MAX_HORIZON = 100_000_000;
const STORED_AS = "gittins calculator";

/** @returns {Row} */
export function blankRow() {
  return { name: "", first: "", second: "", value: "" };
}

/** @param {number} place from 0 */
export function defaultName(place) {
  return `Option ${place + 1}`;
}

/**
 * What this tab last held, so that a reload loses nothing.
 * @returns {Entries}
 */
export function recallEntries() {
  const rows = [blankRow(), blankRow(), blankRow()];
  /** @type {Entries} */
  const fresh = { counting: "wins", rows, ahead: "open", horizon: "1,000", gamma: "0.99", prior: "learnt" };
  try {
    return { ...fresh, ...JSON.parse(sessionStorage.getItem(STORED_AS) ?? "{}") };
  } catch {
    return fresh; // the browser refuses storage
  }
}

/** @param {Entries} entries */
export function keepEntries(entries) {
  try {
    sessionStorage.setItem(STORED_AS, JSON.stringify(entries));
  } catch {
    // see `recallEntries`
  }
}

/**
 * @template Value
 * @param {string} field
 * @param {() => Value} parse
 */
function read(field, parse) {
  try {
    return parse();
  } catch (error) {
    throw error instanceof EntryError ? new EntryError(error.message, field) : error;
  }
}

/**
 * Null while no option has been typed. Raises `EntryError`, whose field for a cell is like "second 3".
 * @param {Entries} entries
 * @returns {Question | null}
 */
export function questionOf({ counting, rows, ahead, horizon, gamma, prior }) {
  const ids = new Set();
  const arms = rows.flatMap((row, place) => {
    if (!Object.values(row).some((text) => text.trim())) return [];
    const id = row.name.trim() || defaultName(place);
    if (ids.has(id)) throw new EntryError("Another option has this name.", `name ${place}`);
    ids.add(id);
    const clicks = read(`first ${place}`, () => parseCount(row.first.trim() || "0"));
    const second = read(`second ${place}`, () => parseCount(row.second.trim() || "0"));
    if (counting === "clicks" && clicks > second) {
      throw new EntryError(`Must be at least the ${count(clicks)} clicks.`, `second ${place}`);
    }
    const value = read(`value ${place}`, () => parseNumber(row.value.trim() || "1"));
    return [{ id, clicks, impressions: counting === "wins" ? clicks + second : second, value }];
  });
  const question = {
    arms,
    horizon: ahead === "horizon" ? read("horizon", () => parseHorizon(horizon)) : null,
    gamma: ahead === "gamma" ? read("gamma", () => parseGamma(gamma)) : null,
    prior: prior === "uniform" ? [1, 1] : null,
  };
  return arms.length ? question : null;
}

/** @param {string} text */
function parseHorizon(text) {
  const tries = parseCount(text, 1);
  if (tries > MAX_HORIZON) throw new EntryError(`Must be at most ${count(MAX_HORIZON)}.`);
  return tries;
}

/** @param {string} text */
function parseGamma(text) {
  const gamma = parseNumber(text);
  if (gamma >= 1) throw new EntryError("Must be below 1, such as 0.99.");
  return gamma;
}
