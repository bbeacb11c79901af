/** The viewer's key. It is kept for this tab alone, and never goes into an address. */

import { EntryError } from "./numbers.js";

const STORED_AS = `gittins key ${location.pathname}`; // services behind one host have different paths
const SENDABLE = /^[!-~]+$/;
const PASTED_AROUND = /^[\s\p{Cf}‘’‚“”„«»]+|[\s\p{Cf}‘’‚“”„«»]+$/gu;

let key = stored();

/** A browser may refuse storage, and the key then lasts until the page is loaded again. */
function stored() {
  try {
    const found = sessionStorage.getItem(STORED_AS) ?? "";
    return SENDABLE.test(found) ? found : "";
  } catch {
    return "";
  }
}

export function currentKey() {
  return key;
}

/** @param {string} given an empty text forgets the key */
export function keepKey(given) {
  key = given;
  try {
    if (key) sessionStorage.setItem(STORED_AS, key);
    else sessionStorage.removeItem(STORED_AS);
  } catch {
    // see `stored`
  }
}

/**
 * The key within what was pasted, without the spaces and curly quotes that a chat or a document puts around it.
 * @param {string} text
 */
export function parseKey(text) {
  const found = text.replace(PASTED_AROUND, "");
  if (SENDABLE.test(found)) return found;
  if (!found) throw new EntryError("Paste the key.");
  const place = [...found].findIndex((character) => !SENDABLE.test(character)) + 1;
  throw new EntryError(
    `Character ${place} cannot be part of a key, which has only Latin letters, digits and plain punctuation. Copy the key again.`,
  );
}
