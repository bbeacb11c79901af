/** The address holds what is in view, so reload, Back and a shared link all show the same thing. */

/** @typedef {Record<string, string | number | boolean | null>} Fields an empty value leaves its field out */

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** @param {Fields} fields */
export function addressOf(fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `./?${search}` : "./";
}

/**
 * Changes the view within a page, such as its sorting, without adding a step to the history.
 * @param {Fields} fields
 */
export function amendAddress(fields) {
  const now = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(history.state, "", addressOf({ ...now, ...fields }));
}

/** @param {string} address */
export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Follows a link within the console without loading the page again, unless a new tab is asked for.
 * @param {MouseEvent} event
 */
export function followLink(event) {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(/** @type {HTMLAnchorElement} */ (event.currentTarget).href);
}
