/** Tables that sort and page. Where a table does not fit, each row becomes a card, so that no figure is cut off. */

import { amendAddress, parameter } from "../base/address.js";
import { h } from "../base/dom.js";
import { count } from "../base/format.js";
import { button, icon } from "./basics.js";
import { help } from "./terms.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Term } from "./terms.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {"title" | "text" | "number" | "wide" | "actions"} [kind] "number" by default
 * @property {string} [sort] the name of the order that it sorts by
 * @property {boolean} [oneWay] whether that order cannot be reversed
 * @property {Term} [term]
 */

const NARROWEST = 600; // pixels

/** The search, the order and the page of a table, which are kept in the address. */
export class Listing {
  /**
   * @param {string} usual the order until another is chosen
   * @param {number} size rows on a page
   * @param {() => void} changed
   */
  constructor(usual, size, changed) {
    this.usual = usual;
    this.size = size;
    this.changed = changed;
    this.search = parameter("search");
    this.sort = parameter("sort") || usual;
    this.reversed = Boolean(parameter("reversed"));
    this.page = /^[1-9]\d{0,5}$/.test(parameter("page")) ? Number(parameter("page")) : 1;
  }

  /** Names start from A, and figures from the largest. */
  get descending() {
    return (this.sort === "name") === this.reversed;
  }

  get offset() {
    return (this.page - 1) * this.size;
  }

  /** @param {number} rows */
  lastPage(rows) {
    return Math.max(Math.ceil(rows / this.size), 1);
  }

  /** @param {{search?: string, sort?: string, reversed?: boolean, page?: number}} fields */
  change(fields) {
    Object.assign(this, { page: 1 }, fields);
    const { search, sort, reversed, page } = this;
    amendAddress({ search, sort: sort !== this.usual && sort, reversed, page: page > 1 && page });
    this.changed();
  }
}

/**
 * @template Row
 * @param {object} parts
 * @param {string} parts.label
 * @param {(Column<Row> | false)[]} parts.columns
 * @param {Row[]} parts.rows
 * @param {(row: Row) => string} parts.key
 * @param {Listing} [parts.listing]
 * @param {(row: Row) => string | false} [parts.rowClass]
 */
export function table({ label, columns, rows, key, listing, rowClass }) {
  const shown = columns.filter((column) => column !== false);
  const cells = (/** @type {Row} */ row) =>
    shown.map(({ title, cell, kind = "number" }) => {
      const props = { key: title, class: kind, "data-label": title };
      return kind === "title" ? h("th", { ...props, scope: "row" }, cell(row)) : h("td", props, cell(row));
    });
  const headings = shown.map((column) => heading(column, listing));
  const lines = rows.map((row) => h("tr", { key: key(row), class: rowClass?.(row) }, cells(row)));
  const whole = h("table.rows", { "aria-label": label }, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines));
  return h("div.table-frame", {}, whole);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Listing | undefined} listing
 */
function heading({ title, kind = "number", sort, oneWay, term }, listing) {
  const sorted = listing && sort === listing.sort;
  const order = sorted && (listing.descending ? "descending" : "ascending");
  const onclick = () =>
    listing?.change({ sort: sort ?? listing.usual, reversed: Boolean(sorted && !oneWay && !listing.reversed) });
  const words = sort
    ? h("button.sort", { type: "button", onclick }, title, sorted && icon(listing.descending ? "down" : "up"))
    : h("span", { class: kind === "actions" && "unseen" }, title);
  const props = {
    key: title,
    scope: "col",
    class: `${kind}${sort || term ? "" : " inert"}`,
    "aria-sort": order || null,
  };
  return h("th", props, h("span.heading", {}, words, term && help(term)));
}

/**
 * @param {Listing} listing
 * @param {number} offset of the rows in view, which may lag behind the listing's
 * @param {number} rows in all
 */
export function pager(listing, offset, rows) {
  const last = listing.lastPage(rows);
  /** @type {(label: string, step: number) => Content} */
  const turn = (label, step) => {
    const target = () => Math.min(Math.max(Math.min(listing.page, last) + step, 1), last);
    const props = { class: "small", "aria-disabled": target() === Math.min(listing.page, last) };
    return button(label, () => listing.change({ page: target() }), props);
  };
  const range = `${count(offset + 1)}–${count(Math.min(offset + listing.size, rows))} of ${count(rows)}`;
  return last > 1 && h("div.pager", {}, h("span", { role: "status" }, range), turn("Previous", -1), turn("Next", 1));
}

/** Turns each table that overflows into cards, until its frame is as wide as the table was. Call it after drawing. */
export function fitTables() {
  for (const frame of document.querySelectorAll(".table-frame")) {
    const needed = Number(frame.getAttribute("data-cards") ?? 0);
    if (frame.clientWidth < needed) continue;
    frame.removeAttribute("data-cards");
    const width = Math.max(frame.scrollWidth, NARROWEST);
    if (width > frame.clientWidth) frame.setAttribute("data-cards", String(width));
  }
}
