/** The one unit in which a campaign's ads are compared. It always includes their values, as the policy does. */

import { decimalsFor, fixed, percent } from "../base/format.js";

/** @import { ArmStatus, CampaignStatus } from "../base/types.js" */

/**
 * @typedef {object} Measure
 * @property {boolean} numeric whether clicks carry amounts
 * @property {boolean} valued whether any ad has a value other than 1
 * @property {string} title
 * @property {string} unit follows a figure in a sentence; it is empty for click rates
 * @property {(perImpression: number) => string} format
 */

/**
 * @param {CampaignStatus} status
 * @returns {Measure}
 */
export function measureOf(status) {
  const numeric = status.rewards === "numeric";
  const valued = status.arms.some((arm) => arm.value !== 1);
  const shown = status.arms.filter((arm) => arm.impressions);
  const largest = shown.reduce((most, arm) => Math.max(most, Math.abs(worth(arm))), 0);
  if (!numeric && !valued) {
    const decimals = decimalsFor(100 * largest);
    return { numeric, valued, title: "Estimated rate now", unit: "", format: (rate) => percent(rate, decimals) };
  }
  const [scale, title, unit] = numeric
    ? [1, "Earns per impression", "per impression"]
    : [1_000, "Earns per 1,000", "per 1,000 impressions"];
  const decimals = decimalsFor(scale * largest);
  return { numeric, valued, title, unit, format: (earned) => fixed(scale * earned, decimals) };
}

/** @param {ArmStatus} arm what it is expected to earn from an impression */
export function worth({ value, rate }) {
  return value * rate;
}

/**
 * The 95% interval of `worth`, or null while there is too little evidence for one.
 * @param {ArmStatus} arm
 * @returns {[number, number] | null}
 */
export function interval({ value, lower, upper }) {
  return lower === null || upper === null ? null : [value * lower, value * upper];
}

/** @param {ArmStatus} arm one without a finite score is tried first */
export function priority(arm) {
  return arm.score ?? Number.MAX_VALUE;
}
