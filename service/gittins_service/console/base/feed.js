/** Figures that are fetched again and again, with what is known of their age. */

import { ApiError } from "./api.js";

const REFRESH_MS = 2_000;
const OVERDUE_MS = 4_000; // after so long without an answer, what is in view no longer counts as live
const SLEPT_MS = 30_000; // figures this old, as in a tab that was hidden, are given less time
const REST_PER_WORK = 4; // a page that is costly to fetch is fetched less often

/** @template Data */
export class Feed {
  /** @type {Data | null} */
  data = null;
  /** @type {number | null} the Unix time at which `data` came */
  updated = null;
  /** @type {ApiError | null} why `data` is missing or old */
  error = null;

  #load;
  #show;
  #request = new AbortController();
  #life = new AbortController();
  #next = 0;
  #overdue = 0;

  /**
   * @param {(signal: AbortSignal) => Promise<Data>} load
   * @param {() => void} show is called after each change
   */
  constructor(load, show) {
    this.#load = load;
    this.#show = show;
    const wake = () => document.hidden || this.refresh();
    document.addEventListener("visibilitychange", wake, { signal: this.#life.signal });
  }

  /** Fetches now. An earlier request is dropped, so a late answer never replaces a newer one. */
  async refresh() {
    if (this.#life.signal.aborted) return;
    this.#request.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    const started = performance.now();
    clearTimeout(this.#next);
    const slept = this.updated !== null && Date.now() - 1_000 * this.updated > SLEPT_MS;
    const patience = slept ? OVERDUE_MS / 4 : OVERDUE_MS;
    this.#overdue ||= setTimeout(() => this.#fail(new ApiError("The service does not answer.")), patience);
    const outcome = await this.#load(signal).then(
      (data) => ({ data }),
      (/** @type {unknown} */ error) => ({ error }),
    );
    if (signal.aborted) return;
    clearTimeout(this.#overdue);
    this.#overdue = 0;
    const rest = "data" in outcome ? Math.min(REST_PER_WORK * (performance.now() - started), 5 * REFRESH_MS) : 0;
    this.#next = setTimeout(() => document.hidden || this.refresh(), Math.max(REFRESH_MS, rest));
    if ("data" in outcome) this.#take(outcome.data);
    else this.#fail(outcome.error instanceof ApiError ? outcome.error : new ApiError(String(outcome.error)));
  }

  stop() {
    this.#life.abort();
    this.#request.abort();
    clearTimeout(this.#next);
    clearTimeout(this.#overdue);
  }

  /** @param {Data} data */
  #take(data) {
    this.data = data;
    this.updated = Date.now() / 1_000;
    this.error = null;
    this.#show();
  }

  /** @param {ApiError} error in an outage the old figures stay, but a refusal means that there are none */
  #fail(error) {
    this.error = error;
    if (!error.isOutage) this.data = this.updated = null;
    this.#show();
  }
}
