/**
 * Draws the two charts with Plotly, which is loaded when the first is needed.
 *
 * Plotly reads markup in the texts that it is given, so it is given numbers and dates only. The legend, which holds
 * the names, is the console's own.
 */

import { sum } from "../base/format.js";
import { impressionsAPoint, ratePoints } from "./series.js";

/** @import * as Plotly from "plotly.js" */
/** @import { Timeline } from "../base/types.js" */
/** @import { Line } from "./series.js" */

/**
 * @typedef {object} Picture
 * @property {Timeline} timeline
 * @property {Line[]} lines all of the breakdown
 * @property {Line[]} visible those to draw
 * @property {boolean} shares whether to draw shares of each step, or else counts
 * @property {boolean} numeric
 * @property {number} unripeSeconds the latest span, whose clicks are still coming
 */

export const MARGIN = { l: 56, r: 12, t: 8, b: 40 };
const CONFIG = { staticPlot: true };

/** @type {Promise<typeof Plotly> | null} */
let loading = null;

/** After a failure the next call tries again. */
export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = document.querySelector("meta[name=plotly]")?.getAttribute("content") ?? "";
    script.onload = () => resolve(Reflect.get(window, "Plotly"));
    script.onerror = () => {
      loading = null;
      script.remove();
      reject(new Error("The script that draws the charts could not be loaded."));
    };
    document.head.append(script);
  });
  return loading;
}

/** @param {string} variable */
function themed(variable) {
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
}

/**
 * Plotly knows no time zones, so it is given the viewer's wall-clock time.
 * @param {Timeline} timeline
 * @param {number} step from the timeline's start
 */
function wallClock({ start, step_seconds }, step) {
  const ms = 1_000 * (start + step * step_seconds);
  return new Date(ms - 60_000 * new Date(ms).getTimezoneOffset()).toISOString().slice(0, -1);
}

/**
 * @param {HTMLElement} element
 * @param {Picture} picture
 * @param {Partial<Plotly.LayoutAxis>} yaxis
 * @returns {Partial<Plotly.Layout>}
 */
function layout(element, { timeline, lines }, yaxis) {
  const axis = {
    gridcolor: themed("--line"),
    showline: false,
    zeroshowline: false,
  };
  const range = [wallClock(timeline, 0), wallClock(timeline, lines[0]?.impressions.length ?? 1)];
  const ticks = Math.max(Math.floor(element.clientWidth / 110), 4);
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { ...MARGIN, pad: 4 },
    font: { family: themed("--font"), size: 12, color: themed("--muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    barmode: "stack",
    xaxis: { ...axis, type: "date", range, showgrid: false, nticks: ticks, tickangle: 0, automargin: false },
    yaxis: { ...axis, nticks: 6, rangemode: "tozero", automargin: false, ...yaxis },
  };
}

/**
 * A bar for each step, with exactly the impressions of that step. Where there were none, nothing is drawn.
 * @param {typeof Plotly} plotly
 * @param {HTMLElement} element
 * @param {Picture} picture
 */
export function plotTraffic(plotly, element, picture) {
  const { timeline, lines, visible, shares } = picture;
  const totals = (lines[0]?.impressions ?? []).map((_, step) => sum(lines.map((line) => line.impressions[step] ?? 0)));
  const x = totals.map((_, step) => wallClock(timeline, step + 0.5));
  /** @type {Partial<Plotly.PlotData>[]} */
  const bars = visible.map((line) => ({
    type: "bar",
    x,
    y: line.impressions.map((shown, step) => (shown <= 0 ? null : shown / (shares ? (totals[step] ?? 1) : 1))),
    width: 1_000 * timeline.step_seconds * (element.clientWidth / x.length > 6 ? 0.86 : 1),
    marker: { color: themed(line.colour), line: { width: 0 } },
  }));
  const few = Math.max(...totals) < 6 ? { dtick: 1 } : {};
  const yaxis = shares ? { tickformat: ".0%", range: [0, 1], dtick: 0.25 } : { tickformat: "~s", ...few };
  return plotly.react(element, bars, layout(element, picture, yaxis), CONFIG);
}

/**
 * How many steps have had most of their clicks. A step counts if most of the time that it has covered is old enough.
 * @param {Picture} picture
 */
export function ripeSteps({ timeline: { start, step_seconds: length, now }, lines, unripeSeconds }) {
  const middles = (lines[0]?.impressions ?? []).map((_, step) => {
    const from = start + step * length;
    return (from + Math.min(from + length, now)) / 2;
  });
  return middles.filter((middle) => middle <= now - unripeSeconds).length;
}

/**
 * The latest steps are shaded and left out, or every line would seem to fall, unless there are no others.
 * @param {typeof Plotly} plotly
 * @param {HTMLElement} element
 * @param {Picture} picture
 */
export function plotRates(plotly, element, picture) {
  const { timeline, lines, visible, numeric } = picture;
  const enough = impressionsAPoint(lines);
  const ripe = ripeSteps(picture);
  /** @type {Partial<Plotly.PlotData>[]} */
  const curves = visible.map((line) => {
    const points = ratePoints(
      line.impressions.slice(0, ripe || undefined),
      numeric ? line.reward : line.clicks,
      enough,
    );
    return {
      type: "scatter",
      mode: "lines+markers",
      x: points.map((point) => point && wallClock(timeline, point.step + 0.5)),
      y: points.map((point) => point?.rate ?? null),
      line: { color: themed(line.colour), width: 2 },
      marker: { size: points.length > 30 ? 3 : 6 },
    };
  });
  const [x0, x1] = [wallClock(timeline, ripe), wallClock(timeline, lines[0]?.impressions.length ?? 1)];
  /** @type {Partial<Plotly.Shape>} */
  const shade = {
    x0,
    x1,
    y0: 0,
    y1: 1,
    yref: "paper",
    layer: "below",
    fillcolor: themed("--sunken"),
    line: { width: 0 },
  };
  const whole = layout(element, picture, { tickformat: numeric ? "~g" : "~%" });
  return plotly.react(element, curves, { ...whole, shapes: [shade] }, CONFIG);
}
