/** The small pieces that every page uses. */

import { followLink } from "../base/address.js";
import { h, withText } from "../base/dom.js";

/** @import { Content, Props } from "../base/dom.js" */

const ICONS = {
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  plus: "M8 3v10M3 8h10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5 14 14",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  close: "m4 4 8 8M12 4l-8 8",
  back: "M10 3 5 8l5 5",
  down: "M8 3v10M4.5 9.5 8 13l3.5-3.5",
  up: "M8 13V3M4.5 6.5 8 3l3.5 3.5",
};

/** @param {keyof typeof ICONS} kind */
export function icon(kind) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICONS[kind] }));
}

/**
 * A name that a user chose. It is set apart, so that right-to-left text cannot reorder the words around it.
 * @param {string} text
 * @param {number} longest characters to show; the whole name is then in the tooltip
 */
export function name(text, longest = 120) {
  const characters = [...text];
  if (characters.length <= longest) return h("bdi.name", {}, text);
  const tail = Math.floor(longest / 4); // long names often differ only at the end
  const short = `${characters.slice(0, longest - tail).join("")}…${characters.slice(-tail).join("")}`;
  return h("bdi.name", { title: text }, short);
}

/**
 * @param {string} href within the console
 * @param {Content} content
 * @param {Props} props
 */
export function link(href, content, props = {}) {
  return h("a", { href, onclick: followLink, ...props }, content);
}

/**
 * @param {Content} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Props} props
 */
export function button(label, onclick, props = {}) {
  return h("button.button", { type: "button", onclick, ...props }, label);
}

/**
 * @param {Content} label
 * @param {"plain" | "good" | "warn" | "accent"} tone
 */
export function badge(label, tone = "plain") {
  return h("span.badge", { class: tone }, label);
}

/**
 * @param {Content} content
 * @param {Props} props
 */
export function warning(content, props = {}) {
  return h("div.callout", props, icon("warning"), h("div", {}, content));
}

/**
 * @param {string} title
 * @param {Content} tools stand beside the title
 * @param {Content[]} content
 */
export function panel(title, tools, ...content) {
  const head = h("div.panel-head", {}, h("h2", {}, title), h("div.tools", {}, tools));
  return h("section.panel", { "aria-label": title }, head, content);
}

/**
 * What stands where there is nothing to show.
 * @param {string} title
 * @param {Content[]} content
 */
export function empty(title, ...content) {
  return h("div.empty", {}, h("p.empty-title", {}, title), h("p", {}, content));
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(text: string) => void} take
 */
export function searchBox(label, value, take) {
  const props = { type: "search", value, placeholder: label, "aria-label": label, maxlength: 200 };
  return h("div.search", {}, icon("search"), h("input", { ...props, oninput: withText(take) }));
}

/**
 * A row of buttons, of which one is pressed.
 * @template {string} Value
 * @param {string} label
 * @param {[Value, string][]} options each value with its label
 * @param {string} chosen
 * @param {(value: Value) => void} take
 */
export function switcher(label, options, chosen, take) {
  const buttons = options.map(([value, text]) =>
    h("button", { key: value, type: "button", "aria-pressed": value === chosen, onclick: () => take(value) }, text),
  );
  return h("div.switcher", { role: "group", "aria-label": label }, buttons);
}

/**
 * @param {[string, string][]} options each value with its label
 * @param {Props} props
 */
export function select(options, props) {
  const choices = options.map(([value, text]) => h("option", { key: value, value }, text));
  return h("select", props, choices);
}

/**
 * A bar for a figure that is also given in words.
 * @param {number} fraction
 */
export function meter(fraction) {
  return h("span.meter", { "aria-hidden": true, style: { "--fill": `${100 * Math.min(fraction, 1)}%` } });
}

/** @param {string | undefined} colour a CSS variable; without one the swatch is hollow */
export function swatch(colour) {
  return h("span.swatch", {
    class: !colour && "hollow",
    style: { background: colour ? `var(${colour})` : "" },
  });
}
