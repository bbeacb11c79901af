/** The calculator: which of several options to try next, from counts that are typed or pasted. Nothing is stored. */

import { explain } from "../base/api.js";
import { h, withText } from "../base/dom.js";
import { count } from "../base/format.js";
import { EntryError } from "../base/numbers.js";
import { button, empty, icon, panel, switcher, warning } from "../parts/basics.js";
import { fieldView } from "../parts/form.js";
import { answerView, fetchAnswer } from "./answer.js";
import { parsePasted } from "./paste.js";
import { blankRow, defaultName, keepEntries, MAX_OPTIONS, questionOf, recallEntries } from "./question.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Host, Page } from "../base/page.js" */
/** @import { Field } from "../parts/form.js" */
/** @import { Answer } from "./answer.js" */
/** @import { Counting, Row } from "./paste.js" */
/** @import { Entries } from "./question.js" */

const TYPING_MS = 300;
const EXAMPLE = "Option;Wins;Losses\nOld favourite;1,204;22,796\nChallenger;96;1,904\nNewcomer;2;58";

/** @type {[Counting, string][]} */
const COUNTINGS = [
  ["wins", "Wins and losses"],
  ["clicks", "Clicks and impressions"],
];

/** @type {Record<"ahead" | "horizon" | "gamma" | "prior", Omit<Field, "parse" | "name">>} */
const SETTINGS = {
  ahead: {
    label: "How long will you keep choosing?",
    options: [
      ["open", "With no end in sight"],
      ["horizon", "For a set number of tries"],
      ["gamma", "For ever, with a discount"],
    ],
  },
  horizon: { label: "Tries left", kind: "number", hint: "Of all the options together, counting the next one." },
  gamma: {
    label: "Discount",
    kind: "number",
    hint: "Each try matters this much beside the one before. So 0.99 looks about 100 tries ahead, and 0.999 about 1,000.",
  },
  prior: {
    label: "What do you expect of an untried option?",
    options: [
      ["learnt", "A rate much like the others’"],
      ["uniform", "Any rate from 0 to 100%, as in textbooks"],
    ],
  },
};

/**
 * @param {Host} host
 * @returns {Page}
 */
export function calculatorPage({ draw }) {
  const entries = recallEntries();
  /** @type {Answer | null} */
  let answer = null;
  /** @type {unknown} why there is no answer */
  let problem = null;
  let pasteProblem = "";
  let working = false;
  let request = new AbortController();
  let timer = 0;

  /** @param {Partial<Entries>} changes */
  function change(changes = {}) {
    Object.assign(entries, changes);
    keepEntries(entries);
    cancel();
    working = true;
    pasteProblem = "";
    timer = setTimeout(calculate, TYPING_MS);
    draw();
  }

  function cancel() {
    request.abort();
    clearTimeout(timer);
  }

  async function calculate() {
    request = new AbortController();
    const { signal } = request;
    try {
      const question = questionOf(entries);
      answer = question && (await fetchAnswer(question, signal));
      problem = null;
    } catch (error) {
      if (signal.aborted) return;
      answer = null;
      problem = error;
    }
    working = false;
    draw();
  }

  /** @param {string} field */
  function faultOf(field) {
    return problem instanceof EntryError && problem.field === field ? problem.message : "";
  }

  /**
   * @param {string} text several cells, which take the place of the rows from `place` on
   * @param {number} place
   */
  function paste(text, place) {
    try {
      const { rows, counting } = parsePasted(text);
      if (place + rows.length > MAX_OPTIONS)
        throw new EntryError(`The calculator takes up to ${count(MAX_OPTIONS)} options.`);
      entries.rows.splice(place, rows.length, ...rows);
      change({ counting: counting ?? entries.counting });
    } catch (error) {
      pasteProblem = explain(error);
      draw();
    }
  }

  /**
   * @param {Row} row
   * @param {number} place
   * @param {[keyof Row, string, string][]} cells each with its heading and its placeholder
   * @returns {Content}
   */
  function rowView(row, place, cells) {
    const inputs = cells.map(([cell, heading, placeholder]) => {
      const onpaste = (/** @type {ClipboardEvent} */ event) => {
        const text = event.clipboardData?.getData("text") ?? "";
        if (!/[\t\n]/.test(text.trim()) && !(cell === "name" && /\d[\s,;]+\d[\d,]*\s*$/.test(text))) return;
        event.preventDefault();
        paste(text, place);
      };
      return h("input", {
        value: row[cell],
        placeholder: placeholder || defaultName(place),
        inputmode: cell === "name" ? null : "decimal",
        autocomplete: "off",
        "aria-label": `${heading} of option ${place + 1}`,
        "aria-invalid": Boolean(faultOf(`${cell} ${place}`)),
        oninput: withText((text) => change({ rows: entries.rows.with(place, { ...row, [cell]: text }) })),
        onpaste,
      });
    });
    const remove = () => change({ rows: entries.rows.length > 1 ? entries.rows.toSpliced(place, 1) : [blankRow()] });
    const faults = cells.map(
      ([cell, heading]) => faultOf(`${cell} ${place}`) && `${heading}: ${faultOf(`${cell} ${place}`)}`,
    );
    return [
      h(
        "div.option",
        {},
        inputs,
        button(icon("close"), remove, { class: "quiet small", "aria-label": `Remove option ${place + 1}` }),
      ),
      faults.map((fault) => fault && h("p.fault", { role: "alert" }, fault)),
    ];
  }

  function options() {
    const wins = entries.counting === "wins";
    /** @type {[keyof Row, string, string][]} */
    const cells = [
      ["name", "Name", ""],
      ["first", wins ? "Wins" : "Clicks", "0"],
      ["second", wins ? "Losses" : "Impressions", "0"],
      ["value", "Value", "1"],
    ];
    const add = () => entries.rows.length < MAX_OPTIONS && change({ rows: [...entries.rows, blankRow()] });
    const buttons = [
      button([icon("plus"), "Add an option"], add, { class: "small" }),
      button("Clear", () => change({ rows: [blankRow(), blankRow(), blankRow()] }), { class: "quiet small" }),
    ];
    const body = [
      h(
        "div.option.headings",
        { "aria-hidden": true },
        cells.map(([, heading]) => h("span", {}, heading)),
      ),
      entries.rows.map((row, place) => rowView(row, place, cells)),
      pasteProblem && warning(pasteProblem, { role: "alert" }),
      h("div.tools", {}, buttons),
      h(
        "p.hint",
        {},
        "You can paste several rows into any cell. Value is what one success is worth, if the options differ in that.",
      ),
    ];
    const counting = switcher("Counts", COUNTINGS, entries.counting, (chosen) => change({ counting: chosen }));
    return panel("Options", counting, h("div.panel-body.options", {}, body));
  }

  function lookAhead() {
    const setting = (/** @type {keyof typeof SETTINGS} */ name) =>
      fieldView({ name, ...SETTINGS[name] }, entries[name], faultOf(name), (text) => change({ [name]: text }));
    const body = [
      h(
        "p",
        {},
        "The look-ahead is how many more tries you will make, and it often decides the answer. With one try left, take the option that looks best. With many, a doubtful option is worth testing: if it proves better, you gain on every later try.",
      ),
      setting("ahead"),
      entries.ahead === "open" &&
        h("p.hint", {}, "The look-ahead then grows with your counts, so that learning never stops."),
      entries.ahead === "horizon" && setting("horizon"),
      entries.ahead === "gamma" && setting("gamma"),
      setting("prior"),
    ];
    return panel("Look-ahead", null, h("div.panel-body", {}, body));
  }

  function result() {
    if (answer) return h("div", { class: working && "outdated", "aria-busy": working }, answerView(answer));
    if (problem instanceof EntryError) return empty("No answer yet", "Mend the entry that is marked.");
    if (problem)
      return h(
        "div.panel-body",
        {},
        warning(explain(problem), { role: "alert" }),
        h(
          "div",
          {},
          button("Try again", () => change()),
        ),
      );
    const example = button("Fill in an example", () => paste(EXAMPLE, 0), { class: "small" });
    return empty(working ? "Working…" : "No options yet", "Type how each option has done so far.", h("br"), example);
  }

  const view = () => [
    h(
      "div.page-head",
      {},
      h(
        "div",
        {},
        h("h1", {}, "Calculator"),
        h("p.muted", {}, "Find out which option to try next, and why. No campaign is needed, and none is changed."),
      ),
    ),
    h(
      "div.calculator",
      {},
      options(),
      lookAhead(),
      panel("Answer", answer && working && h("span.muted", {}, "Working…"), result()),
    ),
  ];
  timer = setTimeout(calculate);
  return { title: "Calculator", view, leave: cancel };
}
