/** A timeline's series, made ready to draw: their names, their colours and their rates. */

import { sum } from "../base/format.js";

/** @import { Series } from "../base/types.js" */

/** @typedef {"arms" | "segments" | "positions"} Breakdown */
/** @typedef {Series & {key: string, label: string, colour: string}} Line `colour` names a CSS variable */

const COLOURS = 12; // in theme.css; a timeline has no more series than that, besides the one for the rest
const REST = { arms: "All other ads", segments: "All other segments", positions: "All other positions" };
const CLICKS_A_POINT = 30;

/** @param {Record<string, string>} context */
export function contextLabel(context) {
  const pairs = Object.entries(context).map(([field, value]) => `${field}: ${value}`);
  return pairs.join(", ") || "No context";
}

/** Gives each series in a chart a colour of its own, which it keeps for as long as it is in the chart. */
export class Palette {
  /** @type {Map<string, number>} */
  #taken = new Map();

  /**
   * @param {Series[]} series
   * @param {Breakdown} breakdown
   * @returns {Line[]}
   */
  lines(series, breakdown) {
    const keys = series.map(({ arm, context, position }) => JSON.stringify(arm ?? context ?? position));
    this.#taken = new Map([...this.#taken].filter(([key]) => keys.includes(key)));
    return series.map((each, place) => {
      const key = keys[place] ?? "";
      const label =
        each.arm ?? (each.context ? contextLabel(each.context) : each.position && `Position ${each.position}`);
      return { ...each, key, label: label || REST[breakdown], colour: label ? this.#colour(key) : "--series-rest" };
    });
  }

  /** @param {string} key */
  #colour(key) {
    const used = new Set(this.#taken.values());
    const number = this.#taken.get(key) ?? Array.from({ length: COLOURS }).findIndex((_, free) => !used.has(free));
    this.#taken.set(key, number);
    return `--series-${number + 1}`;
  }
}

/**
 * How many impressions a point needs for its rate to mean something, at the rate of all the series together.
 * @param {Series[]} series
 */
export function impressionsAPoint(series) {
  const clicks = sum(series.map((each) => sum(each.clicks)));
  return (CLICKS_A_POINT * sum(series.map((each) => sum(each.impressions)))) / Math.max(clicks, CLICKS_A_POINT);
}

/**
 * The points of a rate's line. Each pools steps until it has `enough` impressions, and stands at their mean step.
 * A null breaks the line where the series had no traffic for a while.
 * @param {number[]} impressions
 * @param {number[]} earned clicks or rewards
 * @param {number} enough
 * @returns {({step: number, rate: number} | null)[]}
 */
export function ratePoints(impressions, earned, enough) {
  /** @type {{first: number, last: number, shown: number, earned: number, steps: number}[]} */
  const pools = [];
  const longGap = Math.max(impressions.length / 10, 3);
  impressions.forEach((shown, step) => {
    if (shown <= 0) return;
    let pool = pools.at(-1);
    const left = sum(impressions.slice(step));
    if (!pool || step - pool.last > longGap || (pool.shown >= enough && left >= enough / 2)) {
      pool = { first: step, last: step, shown: 0, earned: 0, steps: 0 };
      pools.push(pool);
    }
    pool.last = step;
    pool.shown += shown;
    pool.earned += earned[step] ?? 0;
    pool.steps += shown * step;
  });
  // The rate of a handful of impressions is noise, and one click among them would flatten every other line.
  const telling = pools.filter((pool) => pool.shown >= enough / 10);
  return telling.flatMap((pool, place) => {
    const point = { step: pool.steps / pool.shown, rate: pool.earned / pool.shown };
    return pool.first - (telling[place - 1]?.last ?? pool.first) > longGap ? [null, point] : [point];
  });
}
