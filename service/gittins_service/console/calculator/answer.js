/** The calculator's answer: which option to try next, why, and how that depends on the look-ahead. */

import { call } from "../base/api.js";
import { h } from "../base/dom.js";
import { chance, count, decimalsFor, fixed, percent } from "../base/format.js";
import { badge, name, swatch } from "../parts/basics.js";
import { table } from "../parts/table.js";
import { term } from "../parts/terms.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Choice, Ranked } from "../base/types.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Question } from "./question.js" */

/** @typedef {{question: Question, choice: Choice, byHorizon: Choice[]}} Answer */

const HORIZONS = [1, 100, 10_000, 1_000_000];

/**
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {Promise<Answer>}
 */
export async function fetchAnswer(question, signal) {
  /** @type {(changes: object) => Promise<Choice>} */
  const choose = (changes) => call("v1/choose", { method: "POST", body: { ...question, seed: 0, ...changes }, signal });
  const others = question.arms.length > 1 ? HORIZONS.map((horizon) => choose({ horizon, gamma: null })) : [];
  // The answer stands without the comparison, whose long look-aheads a busy service may refuse.
  const [choice, byHorizon] = await Promise.all([choose({ standings: true }), Promise.all(others).catch(() => [])]);
  return { question, choice, byHorizon };
}

/**
 * @param {Answer} answer
 * @returns {Content}
 */
export function answerView({ question, choice, byHorizon }) {
  const arms = new Map(question.arms.map((arm) => [arm.id, arm]));
  const valued = question.arms.some((arm) => arm.value !== 1);
  const worth = (/** @type {Ranked} */ row) => (arms.get(row.id)?.value ?? 1) * row.mean;
  const [best] = choice.ranking;
  if (!best) return null;
  const decimals = decimalsFor((valued ? 1 : 100) * best.score);
  const format = (/** @type {number} */ figure) => (valued ? fixed : percent)(figure, decimals);
  const tried = (/** @type {Ranked} */ row) => Boolean(arms.get(row.id)?.impressions);

  /** @param {Ranked} row */
  function bar(row) {
    const width = (/** @type {number} */ part) => ({ width: `${best?.score ? (100 * part) / best.score : 0}%` });
    const parts = [
      h("span.known", { style: width(worth(row)) }),
      h("span.bonus", { style: width(row.score - worth(row)) }),
    ];
    return h("span.estimate", {}, h("span", {}, format(row.score)), h("span.stack", { "aria-hidden": true }, parts));
  }

  /** @type {Column<Ranked>[]} */
  const columns = [
    {
      title: "Option",
      kind: "title",
      cell: (row) => h("span.badges", {}, name(row.id, 60), row === best && badge("Next", "good")),
    },
    {
      title: valued ? "Earns per try" : "Estimated rate",
      term: valued ? "earnings per try" : "estimated rate",
      cell: (row) => [format(worth(row)), !tried(row) && h("small", {}, "assumed")],
    },
    { title: "Learning bonus", term: "learning bonus", cell: (row) => `+${format(row.score - worth(row))}` },
    { title: "Priority", kind: "wide", term: "priority", cell: bar },
    { title: "Chance best", term: "chance of being best", cell: (row) => chance(row.probability_best) },
  ];
  const verdict = h(
    "div.verdict",
    { role: "status" },
    h("p.headline", {}, h("span", {}, "Try ", name(best.id, 60), " next")),
    h("p", {}, reason(choice, best, worth, format)),
  );
  return [
    verdict,
    table({ label: "Options, best first", columns, rows: choice.ranking, key: (row) => row.id }),
    h("p.hint.bar-key", {}, swatch("--series-1"), "Estimate", swatch("--series-2"), "Learning bonus"),
    sensitivity(byHorizon),
  ];
}

/**
 * @param {Choice} choice
 * @param {Ranked} best
 * @param {(row: Ranked) => number} worth
 * @param {(figure: number) => string} format
 * @returns {Content}
 */
function reason({ ranking, leader: leaderId }, best, worth, format) {
  const [, second] = ranking;
  const leader = ranking.find((row) => row.id === leaderId) ?? best;
  const priority = [term("priority"), ` of ${format(best.score)}`];
  if (!second) return ["It is the only option, with a ", priority, ". Add another to compare them."];
  if (second.score === best.score)
    return ["It ties with ", name(second.id, 60), " at a ", priority, ", so either will do."];
  if (worth(best) >= worth(leader)) {
    return [
      `It has the best estimate, ${format(worth(best))}, and no other option is in enough doubt to be worth a try first. `,
      ["Its ", priority, " is ahead of the ", format(second.score), " of ", name(second.id, 60), "."],
    ];
  }
  return [
    [name(leader.id, 60), ` looks better so far, at ${format(worth(leader))} against ${format(worth(best))}. But `],
    [
      name(best.id, 60),
      ` is less well known, and has a chance of ${chance(best.probability_best)} of being the best. `,
    ],
    ["There are enough tries ahead to profit from finding out, which gives it the highest ", priority, "."],
  ];
}

/** @param {Choice[]} choices one for each of `HORIZONS` */
function sensitivity(choices) {
  if (!choices.length) return null;
  const same = choices.every(({ arm }) => arm === choices[0]?.arm);
  const cells = choices.map(({ arm }, place) => {
    const tries = HORIZONS[place] ?? 0;
    return h(
      "div",
      {},
      h("dt", {}, tries === 1 ? "1 try left" : `${count(tries)} tries left`),
      h("dd", {}, name(arm, 40)),
    );
  });
  const title = same ? "The answer is the same for each of these look-aheads" : "The answer depends on the look-ahead";
  return h("div.sensitivity", {}, h("h3", {}, title), h("dl", {}, cells));
}
