/** Downloads a campaign's decision log. A plain link could not carry the key, so the file is fetched and then saved. */

import { ApiError, campaignPath, explain, send } from "../base/api.js";
import { fixed } from "../base/format.js";
import { button, icon } from "../parts/basics.js";
import { notify } from "../parts/notices.js";

const SILENCE_MS = 30_000; // a long download is fine, but not one that has stopped
const PROGRESS_BYTES = 500_000;

export class LogDownload {
  #name;
  #draw;
  /** @type {AbortController | null} */
  #running = null;
  #bytes = 0;

  /**
   * @param {string} name the campaign's
   * @param {() => void} draw
   */
  constructor(name, draw) {
    this.#name = name;
    this.#draw = draw;
  }

  view() {
    const running = this.#running;
    if (!running) return button([icon("download"), "Download log"], () => this.#start());
    const cancel = (/** @type {MouseEvent} */ event) => event.detail < 2 && running.abort("cancelled");
    return button(`Cancel download (${fixed(this.#bytes / 1e6, 1)} MB)`, cancel);
  }

  async #start() {
    const running = new AbortController();
    this.#running = running;
    this.#bytes = 0;
    this.#draw();
    try {
      const address = URL.createObjectURL(await this.#fetch(running));
      Object.assign(document.createElement("a"), { href: address, download: `${this.#name}-log.csv` }).click();
      setTimeout(() => URL.revokeObjectURL(address), 60_000);
    } catch (error) {
      const why = error instanceof ApiError ? explain(error) : "The download broke off.";
      if (running.signal.reason !== "cancelled") notify(`The log was not saved. ${why}`, "failed");
    }
    this.#running = null;
    this.#draw();
  }

  /** @param {AbortController} running */
  async #fetch(running) {
    let watchdog = setTimeout(() => running.abort(), SILENCE_MS);
    const response = await send(`${campaignPath(this.#name)}/log.csv`, { signal: running.signal });
    if (!response.headers.get("Content-Type")?.startsWith("text/csv")) throw new ApiError("What came was not a log.");
    let unshown = 0;
    const counter = new TransformStream({
      transform: (/** @type {Uint8Array} */ chunk, stream) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => running.abort(), SILENCE_MS);
        stream.enqueue(chunk);
        this.#bytes += chunk.length;
        unshown += chunk.length;
        if (unshown < PROGRESS_BYTES) return;
        unshown = 0;
        this.#draw();
      },
    });
    return new Response(response.body?.pipeThrough(counter), { headers: response.headers }).blob();
  }
}
