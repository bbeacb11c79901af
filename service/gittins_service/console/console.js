/** Starts the console: finds out what the key may do, and shows the page that the address names. */

import { parameter } from "./base/address.js";
import { call, keyEvents } from "./base/api.js";
import { byId, h, render } from "./base/dom.js";
import { Feed } from "./base/feed.js";
import { currentKey, keepKey } from "./base/key.js";
import { calculatorPage } from "./calculator/page.js";
import { campaignPage } from "./campaign/page.js";
import { overviewPage } from "./overview/page.js";
import { closeDialogs } from "./parts/dialog.js";
import { bar, outage, waiting } from "./parts/frame.js";
import { dismiss } from "./parts/notices.js";
import { fitTables } from "./parts/table.js";
import { signInPage } from "./sign-in.js";

/** @import { Page } from "./base/page.js" */

/** @type {"admin" | "serving" | null} */
let role = null;
/** @type {Page} */
let page = { title: "", view: () => null };
let pagesShown = 0;
/** @type {number | null} where to scroll to, once the page has its figures */
let scrollWanted = null;
let scrollTimer = 0;

function draw() {
  const { feed } = page;
  const calculating = parameter("view") === "calculator";
  render(byId("bar"), bar({ role, calculating, feed, signOut: currentKey() ? () => askForKey(false) : null }));
  render(byId("outage"), outage(feed));
  render(byId("main"), h("div.page", { key: pagesShown, class: feed?.error?.isOutage && "old" }, page.view()));
  fitTables();
  page.drawn?.();
  if (scrollWanted !== null && (!feed || feed.data)) {
    scrollTo(0, scrollWanted);
    scrollWanted = null;
  }
}

/** @param {Page} next */
function show(next) {
  page.feed?.stop();
  page.leave?.();
  closeDialogs();
  clearTimeout(scrollTimer);
  page = next;
  pagesShown += 1;
  scrollWanted = history.state?.scroll ?? 0;
  document.title = `${page.title} · Gittins`;
  draw();
  page.feed?.refresh();
}

function showAddressedPage() {
  const host = { admin: role === "admin", draw };
  if (parameter("campaign")) show(campaignPage(host, parameter("campaign")));
  else show(parameter("view") === "calculator" ? calculatorPage(host) : overviewPage(host));
}

function connect() {
  /** @type {Feed<{role: "admin" | "serving"}>} */
  const feed = new Feed(
    (signal) => call("v1/role", { signal }),
    () => {
      role = feed.data?.role ?? null;
      if (role) showAddressedPage();
      else if (feed.error?.code === "forbidden" && currentKey())
        askForKey(true); // as for a page's key
      else draw();
    },
  );
  show({ title: "Connecting", feed, view: () => waiting(feed) });
}

/** @param {boolean} refused */
function askForKey(refused) {
  role = null;
  keepKey("");
  dismiss();
  const signIn = (/** @type {string} */ key) => {
    keepKey(key);
    connect();
  };
  show(signInPage(refused, signIn, draw));
}

/** The browser would restore the scroll before the figures have come, so the history keeps it for `draw`. */
function noteScroll() {
  clearTimeout(scrollTimer);
  if (scrollWanted === null) scrollTimer = setTimeout(() => history.replaceState({ scroll: scrollY }, ""), 100);
}

history.scrollRestoration = "manual";
addEventListener("scroll", noteScroll, { passive: true });
addEventListener("resize", fitTables);
addEventListener("popstate", () => {
  if (!role) return;
  showAddressedPage();
  byId("main").focus({ preventScroll: true });
});
byId("skip").addEventListener("click", (event) => {
  event.preventDefault(); // a fragment would add a step to the history
  byId("main").focus();
});
keyEvents.addEventListener("refused", () => askForKey(Boolean(currentKey())));
connect();
