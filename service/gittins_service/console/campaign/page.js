/** One campaign: its summary, its ads, its charts and its changes. */

import { amendAddress, parameter } from "../base/address.js";
import { ApiError, call, campaignPath } from "../base/api.js";
import { h, withText } from "../base/dom.js";
import { Feed } from "../base/feed.js";
import { count, counted, exactPercent } from "../base/format.js";
import { ChartsPanel } from "../charts/panel.js";
import { contextLabel } from "../charts/series.js";
import { Editor } from "../editing/editor.js";
import { button, empty, icon, link, name, panel, searchBox, select, warning } from "../parts/basics.js";
import { waiting } from "../parts/frame.js";
import { Listing } from "../parts/table.js";
import { term } from "../parts/terms.js";
import { warningTitle } from "../parts/warnings.js";
import { AdTable } from "./ads.js";
import { changesPanel } from "./changes.js";
import { LogDownload } from "./log.js";
import { measureOf } from "./measure.js";
import { RECENT_SECONDS, servingOf } from "./serving.js";
import { summary } from "./summary.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Host, Page } from "../base/page.js" */
/** @import { CampaignStatus, Changes, Timeline } from "../base/types.js" */
/** @import { Ad } from "./ads.js" */

const ADS_A_PAGE = 25;
const CHANGES_A_PAGE = 10;

/**
 * @typedef {object} Figures
 * @property {CampaignStatus} status
 * @property {CampaignStatus | null} inSegment the status within the segment that is chosen
 * @property {Timeline} recent
 * @property {Timeline} timeline over the span that is chosen
 * @property {Changes} changes
 * @property {string} changesFor the revision and page that `changes` was fetched for
 */

/**
 * @param {Host} host
 * @param {string} campaign
 * @returns {Page}
 */
export function campaignPage({ admin, draw }, campaign) {
  const feed = new Feed(load, draw);
  const refresh = () => feed.refresh();
  const listing = new Listing("traffic", ADS_A_PAGE, draw);
  const adTable = new AdTable(listing);
  const charts = new ChartsPanel(draw, refresh);
  const log = new LogDownload(campaign, draw);
  const editor = new Editor(campaign, refresh);
  let segment = parseContext(parameter("segment")) ? parameter("segment") : "";
  /** @type {number | null} */
  let changesBefore = null;

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Figures>}
   */
  async function load(signal) {
    if (campaign.includes("/") || /^\.\.?$/.test(campaign)) throw new ApiError("", { status: 404, code: "not_found" });
    const path = campaignPath(campaign);
    /** @type {[CampaignStatus, CampaignStatus | null, Timeline, Timeline]} */
    const [status, inSegment, recent, timeline] = await Promise.all([
      call(path, { signal }),
      segment ? call(path, { query: { context: segment }, signal }) : null,
      call(`${path}/timeline`, { query: { seconds: RECENT_SECONDS }, signal }),
      call(`${path}/timeline`, { query: charts.query, signal }),
    ]);
    const changesFor = `${status.etag} ${changesBefore}`;
    const query = { before: changesBefore, limit: CHANGES_A_PAGE };
    const changes =
      feed.data?.changesFor === changesFor ? feed.data.changes : await call(`${path}/changes`, { query, signal });
    return { status, inSegment, recent, timeline, changes, changesFor };
  }

  /** @param {CampaignStatus | undefined} status */
  function head(status) {
    const tools = status && [
      log.view(),
      admin && button("Settings", () => editor.editSettings(status)),
      admin && button([icon("plus"), "Add ads"], () => editor.addAds(status), { class: "primary" }),
    ];
    const back = link("./", [icon("back"), "All campaigns"], { class: "back" });
    const titles = h("div", {}, back, h("h1", {}, name(campaign, 200)), status && facts(status));
    return h("div.page-head", {}, titles, h("div.tools", {}, tools));
  }

  /** @param {Timeline} timeline */
  function segmentChooser({ segments }) {
    const contexts = segments.flatMap(({ context }) =>
      context && Object.keys(context).length ? JSON.stringify(context) : [],
    );
    const known = [...new Set(segment ? [...contexts, segment] : contexts)].sort();
    /** @type {[string, string][]} */
    const options = known.map((text) => [text, contextLabel(parseContext(text) ?? {})]);
    const onchange = withText((text) => {
      segment = text;
      amendAddress({ segment });
      refresh();
    });
    const props = { value: segment, onchange, "aria-label": "Segment for the estimates" };
    return known.length > 0 && select([["", "All segments"], ...options], props);
  }

  /**
   * @param {CampaignStatus} status
   * @param {Ad} ad
   * @returns {Content}
   */
  function actions(status, ad) {
    /** @type {(label: string, act: () => unknown) => Content} */
    const action = (label, act) =>
      button(label, (event) => event.detail < 2 && act(), { class: "small", "aria-label": `${label} ${ad.id}` });
    if (ad.retired) return action("Bring back", () => editor.bringBack(status, ad));
    return [
      action(ad.paused ? "Resume" : "Pause", () => editor.setPaused(status, ad, !ad.paused)),
      action("Edit", () => editor.editAd(status, ad)),
    ];
  }

  /** @param {Figures} figures */
  function body({ status, inSegment, recent, timeline, changes }) {
    const [measure, serving] = [measureOf(status), servingOf(status, recent)];
    const chartsView = charts.view(status, timeline); // first, since it gives the ads their colours
    const search = searchBox("Search ads", listing.search, (text) => listing.change({ search: text }));
    const ads = adTable.view(inSegment ?? status, measure, serving, {
      swatch: (ad) => charts.swatch(ad.id),
      actions: admin ? (ad) => actions(status, ad) : null,
    });
    const note = ["The leader, chances, estimates and priorities are for this ", term("segment"), "."];
    const turn = (/** @type {number | null} */ before) => {
      changesBefore = before;
      refresh();
    };
    return [
      status.warnings.map((each) =>
        warning([h("strong", {}, `${warningTitle(each)}. `), each.message], { key: each.code }),
      ),
      summary(status, measure, serving),
      panel(
        "Ads",
        [segmentChooser(timeline), search],
        inSegment && h("p.note", {}, note, " Traffic and counts are for all visitors."),
        ads,
      ),
      chartsView,
      changesPanel(changes, turn, changesBefore === null),
    ];
  }

  function view() {
    const gone = feed.error?.status === 404 && !feed.error.isOutage;
    const missing =
      gone && h("div.panel", {}, empty("No such campaign", "It may have been deleted, or its name mistyped."));
    return [head(feed.data?.status), feed.data ? body(feed.data) : missing || waiting(feed)];
  }

  return { title: campaign, feed, view, drawn: () => charts.plot(), leave: () => charts.leave() };
}

/**
 * @param {string} text a context as JSON, from the address
 * @returns {Record<string, string> | null}
 */
function parseContext(text) {
  try {
    const found = JSON.parse(text);
    return found?.constructor === Object ? found : null;
  } catch {
    return null;
  }
}

/** @param {CampaignStatus} status */
function facts({ arms, budget, spent, holdout, segments }) {
  const paused = arms.filter((arm) => arm.paused).length;
  const listed = [
    `${counted(arms.length, "ad")}${paused ? `, ${count(paused)} paused` : ""}`,
    budget !== null && [`${count(spent)} spent of a `, term("budget"), ` of ${count(budget)}`],
    holdout > 0 && [`${exactPercent(holdout)} `, term("holdout")],
    segments > 0 && [`${count(segments)} `, term("segment", segments === 1 ? "segment" : "segments")],
  ];
  const items = listed.map((fact) => fact && h("li", {}, fact));
  return h("ul.facts", {}, items);
}
