/** Calls to the service. Paths are relative, so they work behind any prefix. */

import { sentence } from "./format.js";
import { currentKey } from "./key.js";

const PATIENCE_SECONDS = 30;

/** A call failed. `code` and `field` are the service's, and null where no answer of its own came back. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {{status?: number, code?: string, field?: string | null}} detail
   */
  constructor(message, { status = 0, code, field } = {}) {
    super(message);
    this.status = status;
    this.code = code ?? null;
    this.field = field ?? null;
  }

  /** Whether the service is in trouble, as opposed to refusing this one request. */
  get isOutage() {
    return this.code === null || this.status >= 500;
  }
}

/**
 * @typedef {object} Call
 * @property {string} [method]
 * @property {Record<string, string | number | boolean | null | undefined>} [query] empty values are left out
 * @property {unknown} [body]
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {number} [seconds] how long to wait for the whole answer
 */

/** Fires "refused" when the service does not take the key. */
export const keyEvents = new EventTarget();

/** @param {string} name */
export function campaignPath(name) {
  return `v1/campaigns/${encodeURIComponent(name)}`;
}

/**
 * The JSON that the service answers with. Raises `ApiError`.
 * @template Result
 * @param {string} path
 * @param {Call} options
 * @returns {Promise<Result>}
 */
export async function call(path, { seconds = PATIENCE_SECONDS, ...options } = {}) {
  const timeout = AbortSignal.timeout(1_000 * seconds);
  const signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  const response = await send(path, { ...options, signal });
  try {
    return await response.json();
  } catch {
    throw new ApiError(signal.aborted ? "The service does not answer." : "The service’s answer could not be read.");
  }
}

/**
 * A successful response, whose body is still to be read. Raises `ApiError`.
 * @param {string} path
 * @param {Call} options
 */
export async function send(path, { method = "GET", query = {}, body, headers = {}, signal }) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  const key = currentKey();
  const response = await fetch(search ? `${path}?${search}` : path, {
    method,
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(body !== undefined && { "Content-Type": "application/json" }),
      ...headers,
    },
    body: body === undefined ? null : JSON.stringify(body),
    cache: "no-store",
    signal: signal ?? null,
  }).catch(() => {
    throw new ApiError(signal?.aborted ? "The service does not answer." : "The service cannot be reached.");
  });
  if (response.ok) return response;
  const error = await failure(response);
  if (error.status === 401 && !error.isOutage && key === currentKey()) keyEvents.dispatchEvent(new Event("refused"));
  throw error;
}

/** @param {Response} response */
async function failure(response) {
  const { status } = response;
  const detail = (await response.json().catch(() => null))?.error;
  if (typeof detail?.message === "string") return new ApiError(detail.message, { ...detail, status });
  return new ApiError(`A proxy answered in the service’s place, with status ${status}.`, { status });
}

/**
 * Whatever was raised, as a sentence for the viewer.
 * @param {unknown} error
 */
export function explain(error) {
  if (!(error instanceof Error)) return String(error);
  const named = error instanceof ApiError && error.field && [413, 422].includes(error.status);
  return sentence(named ? `${error.field?.replace(/^arms$/, "the ads")} ${error.message}` : error.message);
}
