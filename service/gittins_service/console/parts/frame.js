/** What stands above every page: the links, who is signed in, and how fresh the figures are. */

import { addressOf } from "../base/address.js";
import { explain } from "../base/api.js";
import { h } from "../base/dom.js";
import { moment } from "../base/format.js";
import { badge, button, empty, link, warning } from "./basics.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Page } from "../base/page.js" */

/**
 * @param {object} state
 * @param {"admin" | "serving" | null} state.role
 * @param {boolean} state.calculating
 * @param {Page["feed"]} state.feed
 * @param {(() => void) | null} state.signOut
 * @returns {Content}
 */
export function bar({ role, calculating, feed, signOut }) {
  const links = [
    link("./", "Campaigns", { "aria-current": calculating ? null : "page" }),
    link(addressOf({ view: "calculator" }), "Calculator", { "aria-current": calculating ? "page" : null }),
  ];
  return [
    h("span.brand", {}, h("img", { src: "console/icon.svg", alt: "" }), h("span", {}, "Gittins")),
    role && h("nav", { "aria-label": "Console" }, links),
    h(
      "div.session",
      {},
      freshness(feed),
      role === "serving" && badge("Read only"),
      signOut && button("Sign out", signOut, { class: "quiet small" }),
    ),
  ];
}

/** @param {Page["feed"]} feed */
function freshness(feed) {
  if (!feed?.updated) return null;
  const time = h("span.time", {}, ` · ${moment(feed.updated)}`);
  return h("span.freshness", { class: feed.error ? "old" : "live" }, feed.error ? "Not live" : "Live", time);
}

/** @param {Page["feed"]} feed */
export function outage(feed) {
  if (!feed?.error?.isOutage) return null;
  const age = feed.updated ? ` The figures below are old: the last update was at ${moment(feed.updated)}.` : "";
  const words = [h("strong", {}, explain(feed.error)), `${age} The console keeps trying.`];
  return warning(words, { class: "outage", role: "alert" });
}

/**
 * What a page shows until it has figures.
 * @param {NonNullable<Page["feed"]>} feed
 */
export function waiting({ error }) {
  if (!error) return h("p.loading", {}, "Loading…");
  return h("div.panel", {}, empty("Nothing to show", error.isOutage ? "No figures have come yet." : explain(error)));
}
