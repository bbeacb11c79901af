/** The page that asks for a key. */

import { explain } from "./base/api.js";
import { h } from "./base/dom.js";
import { parseKey } from "./base/key.js";
import { fieldView } from "./parts/form.js";

/** @import { Page } from "./base/page.js" */

const KEY = /** @type {const} */ ({
  name: "key",
  label: "Key",
  kind: "secret",
  hint: "The API key may edit campaigns, and the serving key may only look. The key is kept until this tab is closed.",
});

/**
 * @param {boolean} refused whether a key has just been refused
 * @param {(key: string) => void} signIn
 * @param {() => void} draw
 * @returns {Page}
 */
export function signInPage(refused, signIn, draw) {
  let text = "";
  let fault = refused ? "That key is not valid for this console." : "";

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    try {
      signIn(parseKey(text));
    } catch (error) {
      fault = explain(error);
      draw();
    }
  }

  const view = () =>
    h(
      "form.panel.sign-in",
      { onsubmit },
      h("h1", {}, "Sign in"),
      fieldView(KEY, text, fault, (typed) => {
        text = typed;
      }),
      h("button.button.primary", {}, "Sign in"),
    );
  return { title: "Sign in", view, drawn: () => document.getElementById("field-key")?.focus() };
}
