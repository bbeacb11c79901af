/** The record of a campaign's edits, in words. */

import { h } from "../base/dom.js";
import { count, counted, exact, exactPercent, moment } from "../base/format.js";
import { button, empty, name, panel } from "../parts/basics.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Change, Changes, FieldChange } from "../base/types.js" */

const MOST_LINES = 6; // of one edit, which may have added thousands of ads
const PERCENTAGES = new Set(["holdout", "min_share", "max_share", "settled_loss"]);

/** @type {Record<string, string>} */
const LABELS = {
  min_share: "minimum share",
  max_share: "maximum share",
  url: "link",
  click_window_seconds: "click window, in seconds,",
  half_life_seconds: "half-life, in seconds,",
  log_retention_seconds: "time that the log is kept, in seconds,",
  log_max_decisions: "most decisions in the log",
  settled_loss: "loss that counts as settled",
};

/**
 * @param {Changes} record
 * @param {(before: number | null) => void} turn shows the edits before that revision, or the latest
 * @param {boolean} latest whether these are the latest
 */
export function changesPanel({ changes, next }, turn, latest) {
  const entries = changes.map((change) =>
    h("li", { key: change.revision }, h("time", {}, moment(change.time)), h("div", {}, lines(change))),
  );
  const buttons = [
    button("Latest", () => turn(null), { class: "small", "aria-disabled": latest }),
    button("Older", () => next !== null && turn(next), { class: "small", "aria-disabled": next === null }),
  ];
  const list = entries.length ? h("ol.changes", {}, entries) : empty("No changes", "No edit has been recorded.");
  return panel("Changes", null, list, (!latest || next !== null) && h("div.pager", {}, buttons));
}

/** @param {Change} change */
function lines({ revision, fields }) {
  const added = fields.filter(({ field }) => field === "added").length;
  const told = revision === 1 ? fields.filter(({ field }) => field !== "added") : fields;
  return [
    revision === 1 && h("p", {}, `Created the campaign with ${counted(added, "ad")}.`),
    told.slice(0, MOST_LINES).map((field) => h("p", {}, describe(field, revision === 1), ".")),
    told.length > MOST_LINES && h("p.muted", {}, `And ${count(told.length - MOST_LINES)} more.`),
  ];
}

/**
 * @param {FieldChange} change
 * @param {boolean} first whether the campaign was created with it
 * @returns {Content}
 */
function describe({ field, arm, before, after }, first) {
  const ad = arm !== null && name(arm, 60);
  if (field === "added") return ["Added ", ad];
  if (field === "paused") return [after ? "Paused " : "Resumed ", ad];
  if (field === "retired") return [after ? "Retired " : "Brought back ", ad];
  const setting = [`the ${LABELS[field] ?? field.replaceAll("_", " ")}`, ad && [" of ", ad]];
  if (first) return ["Set ", setting, ` to ${settingText(field, after)}`];
  return ["Changed ", setting, ` from ${settingText(field, before)} to ${settingText(field, after)}`];
}

/**
 * @param {string} field
 * @param {unknown} value
 */
function settingText(field, value) {
  if (typeof value === "number") return PERCENTAGES.has(field) ? exactPercent(value) : exact(value);
  return (Array.isArray(value) ? value.join(", ") : String(value ?? "")) || "none";
}
