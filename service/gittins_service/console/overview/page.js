/** All the campaigns, a row each. The service searches, sorts and pages them. */

import { addressOf } from "../base/address.js";
import { call } from "../base/api.js";
import { h } from "../base/dom.js";
import { Feed } from "../base/feed.js";
import { chance, change, count, counted, moment, NONE, percent, share } from "../base/format.js";
import { createByHand } from "../editing/create.js";
import { createFromReport } from "../editing/report.js";
import { badge, button, empty, icon, link, meter, name, searchBox } from "../parts/basics.js";
import { waiting } from "../parts/frame.js";
import { Listing, pager, table } from "../parts/table.js";
import { term } from "../parts/terms.js";
import { warningTitle } from "../parts/warnings.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Host, Page } from "../base/page.js" */
/** @import { CampaignSummary, Overview } from "../base/types.js" */
/** @import { Column } from "../parts/table.js" */

const ROWS = 50;

/** @type {Column<CampaignSummary>[]} */
const COLUMNS = [
  { title: "Campaign", kind: "title", sort: "name", cell: title },
  { title: "State", kind: "text", sort: "warnings", oneWay: true, term: "state", cell: state },
  { title: "Leader", kind: "text", term: "leader", cell: (row) => (leads(row) ? name(row.leader ?? "", 60) : NONE) },
  {
    title: "Chance best",
    sort: "probability_best",
    term: "chance of being best",
    cell: (row) => (leads(row) ? [chance(row.probability_best ?? 0), meter(row.probability_best ?? 0)] : NONE),
  },
  { title: "Ads", sort: "arms", cell: (row) => (row.time === null ? NONE : count(row.arms)) },
  { title: "Impressions", sort: "impressions", term: "impressions", cell: impressions },
  { title: "Clicks", sort: "clicks", cell: (row) => (row.time === null ? NONE : count(row.clicks)) },
  {
    title: "Click rate",
    sort: "rate",
    term: "click rate",
    cell: (row) => (row.impressions ? percent(row.clicks / row.impressions) : NONE),
  },
  { title: "Lift", term: "measured lift", cell: (row) => (row.lift === null ? NONE : change(row.lift)) },
];

/** @param {CampaignSummary} row */
function leads(row) {
  return row.leader !== null && row.impressions > 0;
}

/** @param {CampaignSummary} row */
function title(row) {
  return link(addressOf({ campaign: row.name }), name(row.name, 200));
}

/** @param {CampaignSummary} row */
function impressions({ time, impressions, spent, budget }) {
  if (time === null) return NONE;
  const ofBudget = budget !== null && h("small", {}, `${share(spent / budget)} of budget`);
  return h("span", { title: `Counted at ${moment(time)}` }, count(impressions), ofBudget);
}

/**
 * @param {CampaignSummary} row
 * @returns {Content}
 */
function state(row) {
  if (row.time === null) return badge("Being counted");
  const warnings = row.warnings.map((each) =>
    h("span.badge.warn", { title: each.message }, icon("warning"), warningTitle(each)),
  );
  if (warnings.length) return h("span.badges", {}, warnings);
  if (!row.impressions) return badge("Not started");
  return row.settled ? badge("Settled", "good") : badge("Learning", "accent");
}

/**
 * @param {Host} host
 * @returns {Page}
 */
export function overviewPage({ admin, draw }) {
  const listing = new Listing("warnings", ROWS, () => {
    draw();
    feed.refresh();
  });
  if (!COLUMNS.some(({ sort }) => sort === listing.sort)) listing.sort = listing.usual;
  const feed = new Feed(load, draw);

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Overview & {offset: number, search: string}>}
   */
  async function load(signal) {
    const { search, sort, descending, offset } = listing;
    /** @type {Overview} */
    const found = await call("v1/overview", { query: { search, sort, descending, offset, limit: ROWS }, signal });
    if (listing.page <= listing.lastPage(found.matching)) return { ...found, offset, search };
    listing.page = listing.lastPage(found.matching); // an old link, or campaigns have been deleted
    return load(signal);
  }

  function list() {
    if (!feed.data) return waiting(feed);
    const { total, matching, campaigns, offset, search } = feed.data;
    if (!total) {
      const how = admin ? "Create one by hand, or from your ad platform’s report." : "The API key can create one.";
      const what = ["A campaign is a set of ads that compete for the same ", term("impressions"), ". "];
      return h("div.panel", {}, empty("No campaigns yet", what, how));
    }
    const tally = search ? `${count(matching)} of ${counted(total, "campaign")}` : counted(total, "campaign");
    const box = searchBox("Search campaigns", listing.search, (text) => listing.change({ search: text }));
    return h(
      "div.panel",
      {},
      h("div.panel-head", {}, box, h("span.muted", { role: "status" }, tally)),
      matching
        ? table({ label: "Campaigns", columns: COLUMNS, rows: campaigns, key: (row) => row.name, listing })
        : empty("No campaign matches", "No name contains “", name(search), "”."),
      pager(listing, offset, matching),
    );
  }

  const tools = admin && [
    button("Create from a report", createFromReport),
    button([icon("plus"), "New campaign"], createByHand, { class: "primary" }),
  ];
  const view = () => [h("div.page-head", {}, h("h1", {}, "Campaigns"), h("div.tools", {}, tools)), list()];
  return { title: "Campaigns", feed, view };
}
