/** The charts' legend, which is also a table of their figures: for the whole span, or for the step pointed at. */

import { h } from "../base/dom.js";
import { amount, count, NONE, percent, period, share, sum } from "../base/format.js";
import { name, swatch } from "../parts/basics.js";

/** @import { Picture } from "./plots.js" */
/** @import { Line } from "./series.js" */

/**
 * @param {Picture} picture
 * @param {string} noun what each series is of
 * @param {number | null} step
 * @param {(key: string) => void} isolate
 */
export function legend({ timeline, lines, visible, numeric }, noun, step, isolate) {
  const within = (/** @type {number[]} */ counts) => (step === null ? sum(counts) : (counts[step] ?? 0));
  const total = sum(lines.map((line) => within(line.impressions)));
  const from = timeline.start + (step ?? 0) * timeline.step_seconds;
  const to = step === null ? timeline.now : Math.min(from + timeline.step_seconds, timeline.now);

  /** @param {Line} line */
  function row(line) {
    const [shown, earned] = [within(line.impressions), within(numeric ? line.reward : line.clicks)];
    const alone = visible.length < lines.length && visible.includes(line);
    const props = { type: "button", "aria-pressed": alone, title: "Show only this", onclick: () => isolate(line.key) };
    return h(
      "tr",
      { key: line.key, class: !visible.includes(line) && "hidden" },
      h(
        "th",
        { scope: "row" },
        h("button", props, swatch(visible.includes(line) ? line.colour : undefined), name(line.label, 60)),
      ),
      h("td", {}, count(shown)),
      h("td", {}, total > 0 ? share(shown / total) : NONE),
      h("td", {}, shown > 0 ? (numeric ? amount : percent)(earned / shown) : NONE),
    );
  }

  const headings = [noun, "Shown", "Share", numeric ? "Reward" : "Rate"].map((text) => h("th", { scope: "col" }, text));
  return h(
    "table.legend",
    {},
    h("caption", {}, period(from, to)),
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, lines.map(row)),
  );
}
