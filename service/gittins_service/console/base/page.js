/** What the console and each of its pages know of one another. */

/** @import { Content } from "./dom.js" */
/** @import { Feed } from "./feed.js" */

/**
 * @typedef {object} Host
 * @property {boolean} admin whether the key may edit
 * @property {() => void} draw draws the console again
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {() => Content} view
 * @property {Pick<Feed<unknown>, "data" | "updated" | "error" | "refresh" | "stop">} [feed] its live figures
 * @property {() => void} [drawn] is called after each drawing
 * @property {() => void} [leave]
 */

export {};
