/** A campaign in plain sentences: which ad leads, how sure that is, what is shown now and why, and what it earned. */

import { h } from "../base/dom.js";
import { amount, chance, change, count, counted, duration, exactPercent, percent, share, sum } from "../base/format.js";
import { meter, name } from "../parts/basics.js";
import { term } from "../parts/terms.js";
import { interval, priority, worth } from "./measure.js";
import { RECENT_SECONDS } from "./serving.js";

/** @import { Content } from "../base/dom.js" */
/** @import { ArmStatus, CampaignStatus, Lift } from "../base/types.js" */
/** @import { Measure } from "./measure.js" */
/** @import { Serving } from "./serving.js" */

/** @typedef {[headline: Content, ...sentences: Content[]]} Answer */

/**
 * @param {CampaignStatus} status
 * @param {Measure} measure
 * @param {Serving} serving
 */
export function summary(status, measure, serving) {
  const playing = status.arms.filter((arm) => !arm.paused);
  const leader = playing.some((arm) => arm.impressions) ? playing.find((arm) => arm.id === status.leader) : undefined;
  /** @type {[string, Answer][]} */
  const answers = [
    ["Which ad leads?", lead(playing, leader, measure)],
    ["How sure is that?", sureness(status, playing, leader)],
    ["What is shown now?", shownNow(status, playing, leader, serving)],
    ["What has it earned?", earnings(status, measure)],
  ];
  const cards = answers.map(([question, [headline, ...sentences]]) =>
    h("div.answer", {}, h("h2", {}, question), h("p.headline", {}, headline), h("p", {}, sentences)),
  );
  return h("section.panel.summary", { "aria-label": "Summary" }, cards);
}

/** @param {ArmStatus} arm */
function ad(arm) {
  return name(arm.id, 48);
}

/**
 * @param {ArmStatus[]} arms
 * @param {(arm: ArmStatus) => number} figure
 */
function highest(arms, figure) {
  return arms.reduce((best, arm) => (best && figure(best) >= figure(arm) ? best : arm), arms[0]);
}

/**
 * @param {ArmStatus[]} playing
 * @param {ArmStatus | undefined} leader
 * @param {Measure} measure
 * @returns {Answer}
 */
function lead(playing, leader, { format, unit }) {
  if (!playing.length) return ["None", "Every ad is paused."];
  if (!leader) return ["None yet", "No ad has been clicked yet, so there is nothing to compare."];
  const opening = [ad(leader), " is the ", term("leader")];
  if (!leader.impressions) return [ad(leader), opening, ", but only by assumption: it has not been shown yet."];
  const range = interval(leader);
  const rivals = playing.filter((arm) => arm !== leader && arm.impressions);
  const second = highest(rivals, (arm) => -(arm.expected_loss ?? 0));
  return [
    ad(leader),
    opening,
    unit
      ? `, earning about ${format(worth(leader))} ${unit}`
      : `, with a click rate now of about ${format(worth(leader))}`,
    range ? [" (", term("95% interval"), ` ${format(range[0])} to ${format(range[1])}).`] : ".",
    second && [" Its closest rival is ", ad(second), `, at ${format(worth(second))}.`],
  ];
}

/**
 * @param {CampaignStatus} status
 * @param {ArmStatus[]} playing
 * @param {ArmStatus | undefined} leader
 * @returns {Answer}
 */
function sureness(status, playing, leader) {
  if (!leader) return ["No evidence", "This is worked out once there are clicks to compare."];
  if (playing.length === 1) return ["No rival", "Only one ad is playing, so there is nothing to compare it with."];
  const best = leader.probability_best ?? 0;
  const loss = worth(leader) ? (leader.expected_loss ?? 0) / Math.abs(worth(leader)) : Number.POSITIVE_INFINITY;
  const cost = loss < 0.001 ? "under 0.1%" : loss > 1 ? "a large part" : `about ${percent(loss, 1)}`;
  return [
    [chance(best), meter(best)],
    ["That is the leader’s ", term("chance of being best"), ". The campaign is "],
    status.settled ? term("settled") : ["not ", term("settled"), " yet"],
    `: keeping only the leader would be expected to lose ${cost} of the earnings.`,
  ];
}

/**
 * @param {CampaignStatus} status
 * @param {ArmStatus[]} playing
 * @param {ArmStatus | undefined} leader
 * @param {Serving} serving
 * @returns {Answer}
 */
function shownNow(status, playing, leader, { ads, impressions, seconds, silence }) {
  const shareOf = (/** @type {ArmStatus} */ arm) => ads.get(arm.id)?.share ?? 0;
  const [top, next] = [highest(playing, shareOf), highest(playing, priority)];
  if (!top || !next) return ["Nothing", "No ad can be shown until one is resumed."];
  if (!impressions) {
    const upNext = leader && [" The highest ", term("priority"), " is that of ", ad(next), ", so it is next in line."];
    if (!status.spent) return ["Nothing yet", "No ad server has asked this campaign for an ad.", upNext];
    const quiet = silence ?? RECENT_SECONDS;
    if (quiet < 60) return ["Changing over", "An ad was just stopped, and its traffic goes to the others.", upNext];
    return ["Nothing", `No ad has been shown for ${silence === null ? "over" : "about"} ${duration(quiet)}.`, upNext];
  }
  return [
    [ad(top), h("span.figure", {}, share(shareOf(top)))],
    [
      ad(top),
      ` took ${share(shareOf(top))} of the ${counted(impressions, "impression")} in the last ${duration(seconds)}`,
    ],
    reason(status, top, next, leader, shareOf),
    status.holdout > 0 && [" The ", term("holdout"), ` fills ${exactPercent(status.holdout)} of pages at random.`],
  ];
}

/**
 * Why `top` takes the most traffic, as the end of a sentence.
 * @param {CampaignStatus} status
 * @param {ArmStatus} top
 * @param {ArmStatus} next the ad with the highest priority
 * @param {ArmStatus | undefined} leader
 * @param {(arm: ArmStatus) => number} shareOf
 * @returns {Content}
 */
function reason(status, top, next, leader, shareOf) {
  const near = 0.03;
  if (!leader || status.holdout === 1) return ".";
  if (leader.max_share < 1 && shareOf(leader) > leader.max_share - near) {
    return `. The leader is held to its maximum share of ${exactPercent(leader.max_share)}.`;
  }
  if (status.position_factors.length > 1) {
    const others = [". Each page has several ", term("position", "positions"), ", which the next best ads fill."];
    return [top === leader && ", because it leads", others];
  }
  if (top === leader) {
    const varied = status.segments > 1 && shareOf(top) < 0.9;
    return [
      ", because it leads.",
      varied && [" Other ads are shown in ", term("segment", "segments"), " where they may do better."],
    ];
  }
  if (top.min_share > 0 && shareOf(top) < top.min_share + near) {
    return `, because its minimum share is ${exactPercent(top.min_share)}.`;
  }
  if (status.segments > 1) return [", because it may be best in some ", term("segment", "segments"), "."];
  if (priority(next) > priority(top)) {
    return [". It was worth testing, but ", ad(next), " now has the highest ", term("priority"), "."];
  }
  return [", because it might yet prove better than the leader, which gives it the highest ", term("priority"), "."];
}

/**
 * @param {CampaignStatus} status
 * @param {Measure} measure
 * @returns {Answer}
 */
function earnings(status, { numeric, valued }) {
  const arms = [...status.arms, ...status.retired];
  const impressions = sum(arms.map((arm) => arm.impressions));
  if (!impressions) return ["Nothing yet", "No impressions have been counted."];
  const clicks = counted(sum(arms.map((arm) => arm.clicks)), "click");
  const money = amount(sum(arms.map((arm) => arm.value * (numeric ? arm.reward_sum : arm.clicks))));
  const starting = impressions > status.spent ? ", with the starting counts" : "";
  const worthOfClicks = numeric || valued ? `, worth ${money}${valued ? " at today’s values" : ""}` : "";
  const totals = `${counted(impressions, "impression")} brought ${clicks}${worthOfClicks}${starting}. `;
  const lifts = [status.lift, status.modelled_lift].filter((each) => each !== null);
  const lift = lifts.find(isClear) ?? lifts[0];
  const headline = numeric || valued ? money : clicks;
  if (!lift) return [headline, totals, "There is too little traffic yet to work out the ", term("lift"), "."];
  const figure = isClear(lift) && h("span.figure", { class: lift.estimate > 0 && "good" }, change(lift.estimate));
  return [[h("span", {}, headline), figure], totals, liftSentence(lift)];
}

/** @param {Lift} lift */
function isClear({ lower, upper }) {
  return lower > 0 || upper < 0;
}

/**
 * @param {Lift} lift
 * @returns {Content}
 */
function liftSentence(lift) {
  const range = [" (", term("95% interval"), ` ${change(lift.lower)} to ${change(lift.upper)})`];
  const source = lift.method === "holdout" ? ["measured against the ", term("holdout")] : "estimated by the model";
  const opening = ["The ", term("lift"), " over an even split, ", source];
  if (!isClear(lift)) return [opening, ", is not clear yet", range, "."];
  const size = Math.abs(lift.gained);
  const gain = `${lift.unit === "clicks" ? `${count(size)} clicks` : amount(size)} ${lift.gained < 0 ? "less" : "more"}`;
  return [opening, `, is ${change(lift.estimate)}`, range, `, or about ${gain}.`];
}
