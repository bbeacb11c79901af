/** Short messages about what was just done, in a corner of the page. */

import { byId, h, render } from "../base/dom.js";
import { button, icon } from "./basics.js";

/** @import { Content } from "../base/dom.js" */

const SHOWN_MS = 5_000;
let timer = 0;

/**
 * @param {Content} message
 * @param {"done" | "failed"} outcome a failure stays until it is dismissed
 */
export function notify(message, outcome = "done") {
  const close = button(icon("close"), dismiss, { class: "quiet small", "aria-label": "Dismiss" });
  render(byId("notices"), h("div.notice", { class: outcome }, h("span", {}, message), close));
  clearTimeout(timer);
  if (outcome === "done") timer = setTimeout(dismiss, SHOWN_MS);
}

export function dismiss() {
  render(byId("notices"));
}
