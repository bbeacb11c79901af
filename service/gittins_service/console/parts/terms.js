/** The console's terms, each of which can be opened for its meaning wherever it appears. */

import { byId, h, render } from "../base/dom.js";

/** @import { Content } from "../base/dom.js" */

export const MEANINGS = {
  leader: "The ad that is expected to earn the most from an impression, on the evidence so far.",
  "chance of being best":
    "How likely it is, on the evidence so far, that this one truly earns more than every other. The chances add up to 100%.",
  settled: "Showing only the leader from now on is expected to lose so little that the test could end.",
  impressions: "How many times an ad was shown. Totals include any counts that the campaign was started with.",
  "click rate": "Clicks divided by impressions, exactly as counted.",
  "estimated click rate":
    "The best estimate of the ad’s click rate now, allowing for luck, late clicks, good and bad hours, segments and positions. The line is its 95% interval.",
  "estimated earnings":
    "The best estimate of what the ad earns now: its estimated rate or reward, times its value. The line is the 95% interval.",
  value: "What one click on the ad, or one unit of its reward, is worth. Ads are compared by value times rate.",
  rewards: "The sum of the amounts reported for the ad, such as revenue, before its value is applied.",
  priority:
    "The estimate plus a bonus for what another try could teach: the Gittins index, times the value. The highest goes next, so one that is little known can go before the leader.",
  "traffic now": "The ad’s share of the latest impressions. A figure marked ≈ is an estimate.",
  lift: "How much more the campaign has earned than it would have by showing all its ads equally often.",
  "measured lift":
    "How much more the campaign has earned than it would have by showing all its ads equally often. It needs a holdout: a share of pages filled at random. The campaign’s page says how sure the figure is.",
  state:
    "Learning: more evidence is still worth having. Settled: keeping only the leader would lose very little. Anything else is a warning, which the campaign’s page explains.",
  holdout: "The share of pages that are filled at random. They are the yardstick against which lift is measured.",
  budget: "The impressions planned. Less is spent on learning as they run out. Serving does not stop at the budget.",
  "95% interval": "The range that holds the true figure with a chance of 95%. It narrows as evidence comes in.",
  segment: "Visitors who share a context, such as device: phone. Each segment can have its own best ad.",
  position: "An ad’s place on a page that shows several. Lower places are usually clicked less, which is allowed for.",
  "estimated rate": "The best estimate of the chance that the next try wins, with luck allowed for.",
  "earnings per try": "The best estimate of the chance that the next try wins, times the value of a win.",
  "learning bonus": "What another try is worth for what it teaches. It grows with doubt, and with the look-ahead.",
};

/** @typedef {keyof typeof MEANINGS} Term */

/**
 * The term within a sentence. A <button> would let a line break between the term and its punctuation.
 * @param {Term} which
 * @param {Content} words
 */
export function term(which, words = which) {
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    define(which, /** @type {Element} */ (event.currentTarget));
  };
  return h("span.term", { ...opener(which), role: "button", tabindex: 0, onkeydown }, words);
}

/**
 * A question mark to stand beside a heading.
 * @param {Term} which
 */
export function help(which) {
  return h("button.help", { ...opener(which), type: "button", "aria-label": `Explain “${which}”` }, "?");
}

/** @param {Term} which */
function opener(which) {
  const onclick = (/** @type {MouseEvent} */ event) => define(which, /** @type {Element} */ (event.currentTarget));
  return { title: MEANINGS[which], onclick };
}

/**
 * @param {Term} which
 * @param {Element} beside
 */
function define(which, beside) {
  const box = byId("definition");
  render(box, h("strong", {}, which), h("p", {}, MEANINGS[which]));
  box.showPopover();
  const { left, top, bottom } = beside.getBoundingClientRect();
  const fitsBelow = bottom + box.offsetHeight + 16 < innerHeight;
  const rightmost = document.documentElement.clientWidth - box.offsetWidth - 12;
  box.style.left = `${scrollX + Math.max(Math.min(left - 12, rightmost), 12)}px`;
  box.style.top = `${scrollY + (fitsBelow ? bottom + 8 : top - box.offsetHeight - 8)}px`;
  beside.addEventListener("blur", () => box.matches(":hover") || box.hidePopover(), { once: true });
}
