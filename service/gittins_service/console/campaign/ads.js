/** The table of every ad in a campaign. Only one page of it is drawn, so its size does not matter. */

import { h } from "../base/dom.js";
import { amount, chance, count, decimalsFor, exact, exactPercent, NONE, percent, share } from "../base/format.js";
import { badge, empty, meter, name } from "../parts/basics.js";
import { pager, table } from "../parts/table.js";
import { interval, priority, worth } from "./measure.js";

/** @import { Content } from "../base/dom.js" */
/** @import { ArmStatus, CampaignStatus } from "../base/types.js" */
/** @import { Column, Listing } from "../parts/table.js" */
/** @import { Measure } from "./measure.js" */
/** @import { Serving } from "./serving.js" */

/** @typedef {ArmStatus & {retired: boolean, playing: boolean, traffic: number}} Ad */

const LAST = -Number.MAX_VALUE;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** @type {Record<string, (ad: Ad) => number>} */
const FIGURES = {
  traffic: (ad) => (ad.playing ? ad.traffic : ad.retired ? -2 : -1),
  chance: (ad) => ad.probability_best ?? LAST,
  estimate: (ad) => (ad.impressions ? worth(ad) : LAST),
  priority: (ad) => (ad.playing ? priority(ad) : LAST),
  impressions: (ad) => ad.impressions,
  clicks: (ad) => ad.clicks,
  rate: (ad) => (ad.impressions ? ad.clicks / ad.impressions : LAST),
  rewards: (ad) => ad.reward_sum,
  value: (ad) => ad.value,
};

export class AdTable {
  #listing;
  /** @type {{view: string, ids: string[]}} the rows last drawn, and the search, order and page that gave them */
  #drawn = { view: "", ids: [] };

  /** @param {Listing} listing */
  constructor(listing) {
    this.#listing = listing;
    if (listing.sort !== "name" && !Object.hasOwn(FIGURES, listing.sort)) listing.sort = listing.usual;
  }

  /**
   * @param {CampaignStatus} status
   * @param {Measure} measure
   * @param {Serving} serving
   * @param {{swatch: (ad: Ad) => Content, actions: ((ad: Ad) => Content) | null}} parts
   * @returns {Content}
   */
  view(status, measure, serving, { swatch, actions }) {
    const listing = this.#listing;
    const ads = this.#sorted(status, serving);
    if (!ads.length) return empty("No ad matches", "No name contains “", name(listing.search), "”.");
    const offset = (Math.min(listing.page, listing.lastPage(ads.length)) - 1) * listing.size;
    const rows = this.#steady(ads, offset);
    const started = status.arms.some((arm) => arm.impressions);
    const leader = started ? status.arms.find((arm) => arm.id === status.leader) : undefined;
    /** @type {(Column<Ad> | false)[]} */
    const columns = [
      { title: "Ad", kind: "title", sort: "name", cell: (ad) => title(ad, swatch(ad), ad.id === leader?.id) },
      { title: "Traffic now", sort: "traffic", term: "traffic now", cell: (ad) => traffic(ad, serving) },
      ...estimateColumns(measure, rows, leader),
      ...countColumns(measure),
      actions !== null && { title: "Actions", kind: "actions", cell: actions },
    ];
    const rowClass = (/** @type {Ad} */ ad) => !ad.playing && "stopped";
    return [
      table({ label: "Ads", columns, rows, key: (ad) => ad.id, listing, rowClass }),
      pager(listing, offset, ads.length),
    ];
  }

  /**
   * @param {CampaignStatus} status
   * @param {Serving} serving
   */
  #sorted({ arms, retired }, serving) {
    const { search, sort, descending } = this.#listing;
    const wanted = search.trim().toLowerCase();
    /** @type {Ad[]} */
    const ads = [...arms, ...retired].flatMap((arm, place) => {
      if (!arm.id.toLowerCase().includes(wanted)) return [];
      const retired = place >= arms.length;
      return [{ ...arm, retired, playing: !retired && !arm.paused, traffic: serving.ads.get(arm.id)?.share ?? 0 }];
    });
    const [figure, sign] = [FIGURES[sort], descending ? -1 : 1];
    if (!figure) return ads.sort((a, b) => sign * byName(a.id, b.id));
    return ads.sort((a, b) => sign * (figure(a) - figure(b) || priority(a) - priority(b)));
  }

  /**
   * The rows of the page. They keep their places while a button of theirs is pointed at, or has the keyboard's
   * focus, so that a refresh cannot put another ad's button in its place.
   * @param {Ad[]} ads
   * @param {number} offset
   */
  #steady(ads, offset) {
    const { search, sort, reversed, size } = this.#listing;
    const view = JSON.stringify([search, sort, reversed, offset, ads.length]);
    const aimedAt = matchMedia("(hover: hover)").matches ? "td.actions:hover, " : "";
    if (view !== this.#drawn.view || !document.querySelector(`${aimedAt}td.actions :focus-visible`)) {
      this.#drawn = { view, ids: ads.slice(offset, offset + size).map((ad) => ad.id) };
    }
    const byId = new Map(ads.map((ad) => [ad.id, ad]));
    return this.#drawn.ids.flatMap((id) => byId.get(id) ?? []);
  }
}

/**
 * @param {Ad} ad
 * @param {Content} swatch
 * @param {boolean} leads
 */
function title(ad, swatch, leads) {
  const badges = [
    leads && badge("Leader", "good"),
    ad.retired ? badge("Retired") : ad.paused && badge("Paused", "warn"),
    ad.min_share > 0 && badge(`At least ${exactPercent(ad.min_share)}`),
    ad.max_share < 1 && badge(`At most ${exactPercent(ad.max_share)}`),
  ];
  return h("span.ad", {}, swatch, h("span.badges", {}, name(ad.id), badges));
}

/**
 * @param {Ad} ad
 * @param {Serving} serving
 * @returns {Content}
 */
function traffic(ad, serving) {
  if (!ad.playing || !serving.impressions) return NONE;
  const rough = serving.ads.get(ad.id)?.exact === false && ad.traffic >= 0.001;
  return [`${rough ? "≈" : ""}${share(ad.traffic)}`, meter(ad.traffic)];
}

/**
 * An ad that has not been shown has only the prior's figures, which would pass for evidence, so it gets none.
 * @param {Measure} measure
 * @param {Ad[]} rows
 * @param {ArmStatus | undefined} leader
 * @returns {Column<Ad>[]}
 */
function estimateColumns({ title, unit, format }, rows, leader) {
  const shown = rows.filter((ad) => ad.impressions);
  const place = scale(leader?.impressions ? [leader, ...shown] : shown);
  /** @param {Ad} ad */
  function estimate(ad) {
    if (!ad.impressions) return h("span.muted", {}, "Not shown yet");
    const range = interval(ad);
    const [lower, upper] = range ?? [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
    const style = { "--lower": place(lower), "--mean": place(worth(ad)), "--upper": place(upper) };
    const mark = leader?.impressions ? h("span.mark", { style: { left: place(worth(leader)) } }) : null;
    return h(
      "span.estimate",
      {},
      h("span", {}, format(worth(ad)), range && h("small", {}, `${format(lower)} to ${format(upper)}`)),
      h("span.range", { class: ad.id === leader?.id && "leads", style, "aria-hidden": true }, mark),
    );
  }
  return [
    {
      title: "Chance best",
      sort: "chance",
      term: "chance of being best",
      cell: (ad) => (ad.impressions && ad.probability_best !== null ? chance(ad.probability_best) : NONE),
    },
    {
      title,
      kind: "wide",
      sort: "estimate",
      term: unit ? "estimated earnings" : "estimated click rate",
      cell: estimate,
    },
    {
      title: "Priority",
      sort: "priority",
      term: "priority",
      cell: (ad) => (!ad.playing || !ad.impressions ? NONE : ad.score === null ? "First" : format(ad.score)),
    },
  ];
}

/**
 * The place of a figure on an axis that all these ads share. One very wide interval is cut off, to leave the rest room.
 * @param {ArmStatus[]} arms
 */
function scale(arms) {
  const [least, most] = [Math.min(...arms.map(worth)), Math.max(...arms.map(worth))];
  const reach = Math.max(most - least, Math.abs(most), Math.abs(least));
  const ends = arms.flatMap((arm) => [worth(arm), ...(interval(arm) ?? [])]);
  const [from, to] = [Math.max(Math.min(...ends), least - reach), Math.min(Math.max(...ends), most + reach)];
  return (/** @type {number} */ figure) =>
    `${to > from ? 100 * Math.min(Math.max((figure - from) / (to - from), 0), 1) : 50}%`;
}

/**
 * @param {Measure} measure
 * @returns {(Column<Ad> | false)[]}
 */
function countColumns({ numeric, valued }) {
  return [
    { title: "Impressions", sort: "impressions", term: "impressions", cell: (ad) => count(ad.impressions) },
    { title: "Clicks", sort: "clicks", cell: (ad) => count(ad.clicks) },
    numeric
      ? { title: "Rewards", sort: "rewards", term: "rewards", cell: (ad) => amount(ad.reward_sum) }
      : {
          title: "Click rate",
          sort: "rate",
          term: "click rate",
          cell: (ad) => (ad.impressions ? percent(ad.clicks / ad.impressions) : NONE),
        },
    valued && { title: "Value", sort: "value", term: "value", cell: (ad) => value(ad.value) },
  ];
}

/**
 * A value that was worked out, such as a report's mean price, can have fifteen digits. Only such a one is shortened.
 * @param {number} figure
 */
function value(figure) {
  const [whole, short] = [exact(figure), exact(Number(figure.toFixed(decimalsFor(figure) + 3)))];
  return whole === short ? whole : h("span", { title: whole }, `≈${short}`);
}
