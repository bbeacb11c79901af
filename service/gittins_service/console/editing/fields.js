/** The settings that the console edits, each with its explanation and the way that it is read. */

import { exact } from "../base/format.js";
import { EntryError, parseCount, parseNumber, parsePercent } from "../base/numbers.js";
import { MEANINGS } from "../parts/terms.js";

/** @import { Field } from "../parts/form.js" */

/**
 * An empty field is sent as null, which gives the setting its default.
 * @param {(text: string) => unknown} parse
 */
export function optional(parse) {
  return (/** @type {string} */ text) => (text.trim() ? parse(text.trim()) : null);
}

/**
 * @param {string} name
 * @param {string} label
 * @param {string} placeholder the default
 * @param {string} hint
 * @returns {Field}
 */
function percentage(name, label, placeholder, hint) {
  const text = (/** @type {number} */ fraction) => exact(100 * fraction);
  return { name, label, hint, placeholder, unit: "%", kind: "number", parse: optional(parsePercent), text };
}

/** @type {Field} */
export const NAME = {
  name: "name",
  label: "Name",
  hint: "Your ad server asks for ads by this name. It cannot be changed later.",
  parse(text) {
    const name = text.trim();
    if (!name) throw new EntryError("Give the campaign a name.");
    if (/[/\p{Cs}]|^\.\.?$/u.test(name))
      throw new EntryError("A name cannot hold a slash, or be only one or two dots.");
    return name;
  },
};

/** @type {Field} */
export const AD_NAMES = {
  name: "ids",
  label: "Ads",
  kind: "lines",
  hint: "One name on each line, exactly as your ad server knows the ad.",
  parse(text) {
    const ids = new Set();
    for (const id of text.split("\n").map((line) => line.trim())) {
      if (ids.has(id)) throw new EntryError(`“${id}” is listed twice.`);
      if (id) ids.add(id);
    }
    if (!ids.size) throw new EntryError("Name at least one ad.");
    return [...ids];
  },
};

/** @type {Field} */
export const REWARDS = {
  name: "rewards",
  label: "What counts as success",
  parse: String,
  hint: "This cannot be changed later.",
  options: [
    ["clicks", "A click, or another yes or no"],
    ["numeric", "An amount, such as revenue"],
  ],
};

/** @type {Field} */
export const BUDGET = {
  name: "budget",
  label: "Budget",
  kind: "number",
  placeholder: "No end",
  hint: MEANINGS.budget,
  parse: optional((text) => parseCount(text, 1)),
  text: exact,
};

export const HOLDOUT = percentage("holdout", "Holdout", "0", MEANINGS.holdout);

export const SETTLED_LOSS = percentage(
  "settled_loss",
  "Settled below a loss of",
  "1",
  "The campaign counts as settled once keeping only the leader is expected to lose less than this share of the earnings.",
);

/** @type {Field} */
export const VALUE = {
  name: "value",
  label: "Value",
  kind: "number",
  placeholder: "1",
  hint: MEANINGS.value,
  parse: optional(parseNumber),
  text: exact,
};

export const MIN_SHARE = percentage(
  "min_share",
  "Minimum share",
  "0",
  "The ad gets at least this share of the impressions.",
);
export const MAX_SHARE = percentage(
  "max_share",
  "Maximum share",
  "100",
  "The ad gets at most this share of the impressions.",
);

/** @type {Field} */
export const LINK = {
  name: "url",
  label: "Link",
  placeholder: "https://",
  hint: "Where a click link for this ad leads. It is needed only if you use click links.",
  parse: optional(String),
};
