/** What is being shown now, from the exact counts of the last few minutes. */

import { sum } from "../base/format.js";

/** @import { ArmStatus, CampaignStatus, Series, Timeline } from "../base/types.js" */

export const RECENT_SECONDS = 900;
const IDLE_SECONDS = 60; // at least; where impressions are rare, a longer gap is no sign that they have stopped
const ENOUGH_IMPRESSIONS = 200;

/**
 * @typedef {object} Serving
 * @property {number} impressions in the window; 0 if the campaign is idle
 * @property {number} seconds the window's length
 * @property {number | null} silence seconds since the last impression, or null if there was none lately
 * @property {Map<string, {share: number, exact: boolean}>} ads those with impressions in the window
 */

/**
 * The window is the latest steps that hold enough impressions. It starts after any of an ad that no longer plays.
 * @param {CampaignStatus} status
 * @param {Timeline} recent
 * @returns {Serving}
 */
export function servingOf(status, { arms, start, step_seconds: step, now }) {
  const playing = status.arms.filter((arm) => !arm.paused);
  const ids = new Set(playing.map((arm) => arm.id));
  const totals = (arms[0]?.impressions ?? []).map((_, at) => sum(arms.map((each) => each.impressions[at] ?? 0)));
  const last = totals.findLastIndex((total) => total > 0);
  const silence = last < 0 ? null : Math.max(now - (start + (last + 1) * step), 0);
  const stopped = arms.filter(({ arm }) => arm !== null && !ids.has(arm));
  const earliest = Math.max(0, ...stopped.map((each) => each.impressions.findLastIndex((shown) => shown > 0) + 1));
  let first = last + 1;
  let impressions = 0;
  while (first > earliest && (impressions < ENOUGH_IMPRESSIONS || first >= last)) impressions += totals[--first] ?? 0;

  const busySteps = totals.filter((total) => total > 0).length;
  const usualGap = (step * (last - totals.findIndex((total) => total > 0))) / Math.max(busySteps - 1, 1);
  if (impressions <= 0 || (silence ?? 0) > Math.max(IDLE_SECONDS, 4 * usualGap)) {
    return { impressions: 0, seconds: 0, silence, ads: new Map() };
  }
  const shareOf = (/** @type {Series} */ series) => sum(series.impressions.slice(first)) / impressions;
  return { impressions, seconds: now - (start + first * step), silence, ads: shares(playing, arms, shareOf) };
}

/**
 * The timeline names the busiest ads and sums the rest, which is split here by the shares in the status.
 * @param {ArmStatus[]} playing
 * @param {Series[]} series
 * @param {(series: Series) => number} shareOf
 */
function shares(playing, series, shareOf) {
  const named = new Map(series.map((each) => [each.arm, shareOf(each)]));
  const weight = sum(playing.map((arm) => (named.has(arm.id) ? 0 : arm.share)));
  /** @type {Serving["ads"]} */
  const found = new Map();
  for (const arm of playing) {
    const share = named.get(arm.id) ?? ((named.get(null) ?? 0) * arm.share) / weight;
    if (share > 0) found.set(arm.id, { share, exact: named.has(arm.id) });
  }
  return found;
}
