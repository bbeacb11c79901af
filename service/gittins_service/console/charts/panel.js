/** The panel of traffic and rates over time, by ad, by segment or by position. */

import { amendAddress, parameter } from "../base/address.js";
import { explain } from "../base/api.js";
import { h } from "../base/dom.js";
import { duration, sum } from "../base/format.js";
import { empty, panel, swatch, switcher, warning } from "../parts/basics.js";
import { help } from "../parts/terms.js";
import { legend } from "./legend.js";
import { loadPlotly, MARGIN, plotRates, plotTraffic, ripeSteps } from "./plots.js";
import { Palette } from "./series.js";

/** @import { Content } from "../base/dom.js" */
/** @import { CampaignStatus, Timeline } from "../base/types.js" */
/** @import { Picture } from "./plots.js" */
/** @import { Breakdown, Line } from "./series.js" */

/** @type {[string, string][]} seconds, and their label */
const SPANS = [
  ["300", "5 min"],
  ["3600", "1 hour"],
  ["86400", "1 day"],
  ["604800", "7 days"],
  ["", "All"],
];
const NOUNS = { arms: "Ad", segments: "Segment", positions: "Position" };
const DELAYS_TO_RIPEN = 2; // most clicks have come after this many mean delays

export class ChartsPanel {
  #span = SPANS.find(([seconds]) => seconds === parameter("span"))?.[0] ?? "";
  #breakdown = parameter("by") || "arms";
  #shares = Boolean(parameter("shares"));
  #palettes = { arms: new Palette(), segments: new Palette(), positions: new Palette() };
  /** @type {Line[]} */
  #adLines = [];
  /** @type {string | null} an ad that was asked for, though it is not among the busiest */
  #extraAd = null;
  /** @type {string | null} the key of the only series to draw */
  #isolated = null;
  /** @type {number | null} the Unix time that is pointed at */
  #cursor = null;
  /** @type {Picture | null} */
  #picture = null;
  /** @type {unknown[]} what the plots were last drawn from */
  #plotted = [];
  #problem = "";
  #life = new AbortController();
  #draw;
  #refresh;

  /**
   * @param {() => void} draw
   * @param {() => void} refresh fetches the timeline again, with `query`
   */
  constructor(draw, refresh) {
    this.#draw = draw;
    this.#refresh = refresh;
    const { signal } = this.#life;
    addEventListener("resize", () => this.plot(), { signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.plot(), { signal });
  }

  get query() {
    return { seconds: this.#span, arm: this.#extraAd };
  }

  leave() {
    this.#life.abort();
    this.#picture = null;
  }

  /**
   * An ad's colour in the charts, as a button that shows the ad there alone.
   * @param {string} id
   */
  swatch(id) {
    const line = this.#adLines.find(({ arm }) => arm === id);
    const onclick = () => {
      this.#extraAd = id;
      this.#setBreakdown("arms", JSON.stringify(id));
      this.#refresh();
      document.querySelector(".charts")?.scrollIntoView({ block: "nearest" });
    };
    const props = { type: "button", onclick, title: "Show in the charts", "aria-label": `Chart ${id}` };
    return h("button.chart-ad", props, swatch(line?.colour));
  }

  /**
   * @param {CampaignStatus} status
   * @param {Timeline} timeline
   */
  view(status, timeline) {
    const offered = /** @type {Breakdown[]} */ (["arms", "segments", "positions"]).filter(
      (kind) => kind === "arms" || timeline[kind].length > 1,
    );
    const breakdown = offered.find((kind) => kind === this.#breakdown) ?? "arms";
    this.#adLines = this.#palettes.arms.lines(timeline.arms, "arms");
    const lines =
      breakdown === "arms" ? this.#adLines : this.#palettes[breakdown].lines(timeline[breakdown], breakdown);
    const alone = lines.filter(({ key }) => key === this.#isolated);
    const picture = {
      timeline,
      lines,
      visible: alone.length ? alone : lines,
      shares: this.#shares,
      numeric: status.rewards === "numeric",
      unripeSeconds: DELAYS_TO_RIPEN * (status.delay_seconds ?? 0),
    };
    this.#picture = lines.some((line) => sum(line.impressions) > 0) ? picture : null;
    /** @type {[Breakdown, string][]} */
    const kinds = offered.map((kind) => [kind, `By ${NOUNS[kind].toLowerCase()}`]);
    const tools = [
      breakdown !== "arms" && help(breakdown === "segments" ? "segment" : "position"),
      kinds.length > 1 && switcher("Breakdown", kinds, breakdown, (kind) => this.#setBreakdown(kind, null)),
      switcher("Span of time", SPANS, this.#span, (span) => {
        this.#span = span;
        amendAddress({ span });
        this.#draw();
        this.#refresh();
      }),
    ];
    const nothing = empty("No traffic in this span", "Starting counts are not traffic, so they are never drawn.");
    return panel("Over time", tools, this.#picture ? this.#charts(picture, NOUNS[breakdown]) : nothing);
  }

  /**
   * @param {Breakdown} breakdown
   * @param {string | null} isolated
   */
  #setBreakdown(breakdown, isolated) {
    this.#breakdown = breakdown;
    this.#isolated = isolated;
    amendAddress({ by: breakdown !== "arms" && breakdown });
    this.#draw();
  }

  /**
   * @param {Picture} picture
   * @param {string} noun
   * @returns {Content}
   */
  #charts(picture, noun) {
    const { timeline, lines, numeric, shares } = picture;
    const steps = lines[0]?.impressions.length ?? 0;
    const pointed = this.#cursor === null ? -1 : Math.floor((this.#cursor - timeline.start) / timeline.step_seconds);
    const step = pointed >= 0 && pointed < steps ? pointed : null;
    const each = duration(timeline.step_seconds)
      .replace(/^1 /, "")
      .replace("60 seconds", "minute")
      .replace("60 minutes", "hour")
      .replace("24 hours", "day");
    const traffic = shares ? "Share of impressions" : `Impressions every ${each}`;
    const rate = numeric ? "Reward per impression" : "Click rate";
    /** @type {[string, string][]} */
    const scales = [
      ["", "Count"],
      ["true", "Share"],
    ];
    const scale = switcher("Scale", scales, shares ? "true" : "", (chosen) => {
      this.#shares = Boolean(chosen);
      amendAddress({ shares: this.#shares });
      this.#draw();
    });
    const isolate = (/** @type {string} */ key) => {
      this.#isolated = this.#isolated === key ? null : key;
      this.#draw();
    };
    const notes = [
      "As counted, before any value is applied. Where traffic is thin, a point pools several steps.",
      ripeSteps(picture) < steps && " Clicks are still coming in for the shaded part.",
    ];
    const plots = [
      this.#problem && warning(this.#problem),
      h("div.chart-head", {}, h("h3", {}, traffic), scale),
      this.#frame("traffic", traffic, timeline, steps, step),
      h("div.chart-head", {}, h("h3", {}, rate)),
      this.#frame("rates", rate, timeline, steps, step),
      h("p.hint", {}, notes),
    ];
    const key = h(
      "div",
      { "aria-live": document.activeElement?.matches(".chart") ? "polite" : null },
      legend(picture, noun, step, isolate),
    );
    return h("div.charts", {}, h("div.plots", {}, plots), key);
  }

  /**
   * The place of one chart. Pointing at a step, or reaching it with the arrow keys, puts its figures in the legend.
   * @param {string} id
   * @param {string} title
   * @param {Timeline} timeline
   * @param {number} steps
   * @param {number | null} step
   */
  #frame(id, title, timeline, steps, step) {
    const point = (/** @type {number | null} */ wanted) => {
      const within = wanted === null ? null : Math.min(Math.max(wanted, 0), steps - 1);
      this.#cursor = within === null ? null : timeline.start + within * timeline.step_seconds;
      if (within !== step) this.#draw();
    };
    const follow = (/** @type {PointerEvent} */ event) => {
      const { left, width } = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
      point(Math.floor((steps * (event.clientX - left - MARGIN.l)) / (width - MARGIN.l - MARGIN.r)));
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      const moves = { ArrowLeft: (step ?? steps) - 1, ArrowRight: (step ?? -1) + 1, Home: 0, End: steps, Escape: null };
      if (!Object.hasOwn(moves, event.key) || event.altKey) return;
      event.preventDefault();
      point(Reflect.get(moves, event.key));
    };
    const props = {
      tabindex: 0,
      role: "application",
      "aria-label": `Chart: ${title}. The arrow keys choose a time, and the legend gives its figures.`,
      style: { "--left": `${MARGIN.l}px`, "--right": `${MARGIN.r}px`, "--bottom": `${MARGIN.b}px`, "--steps": steps },
      onpointermove: follow,
      onpointerdown: follow,
      onpointerleave: (/** @type {PointerEvent} */ event) => event.pointerType === "mouse" && point(null),
      onblur: () => queueMicrotask(() => this.#picture && point(null)),
      onkeydown,
    };
    const cursor = step !== null && h("div.cursor", { style: { "--step": step } });
    return h("div.chart", props, cursor, h("div.plot", { id, opaque: true, "aria-hidden": true }));
  }

  /** Fills the charts that `view` made room for, unless nothing that they show has changed. */
  async plot() {
    if (!this.#picture) return;
    const plotly = await loadPlotly().catch((error) => {
      this.#problem = `${explain(error)} The legend has the totals.`;
    });
    const [traffic, rates] = ["traffic", "rates"].map((id) => document.getElementById(id));
    const picture = this.#picture;
    if (!plotly || !picture || !traffic || !rates) return;
    this.#problem = "";
    const dark = matchMedia("(prefers-color-scheme: dark)").matches;
    const sources = [
      picture.timeline,
      traffic,
      traffic.clientWidth,
      dark,
      this.#breakdown,
      this.#isolated,
      this.#shares,
    ];
    if (sources.every((source, place) => source === this.#plotted[place])) return;
    this.#plotted = sources;
    await Promise.all([plotTraffic(plotly, traffic, picture), plotRates(plotly, rates, picture)]);
  }
}
