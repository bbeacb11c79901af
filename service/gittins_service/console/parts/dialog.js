/** A dialog that asks for something and sends it. If that fails, it stays open with all that was typed. */

import { ApiError, explain } from "../base/api.js";
import { h, render } from "../base/dom.js";
import { sentence } from "../base/format.js";
import { EntryError } from "../base/numbers.js";
import { button, warning } from "./basics.js";

/** @import { Content } from "../base/dom.js" */
/** @import { Form } from "./form.js" */

/**
 * @typedef {object} Plan
 * @property {Content} title
 * @property {() => Content} body
 * @property {string} action the label of the button that submits
 * @property {() => Promise<unknown>} submit the dialog closes once it succeeds
 * @property {Form} [form] errors that name one of its fields are shown there
 * @property {boolean} [dangerous]
 * @property {() => Content} [aside] further buttons
 */

export class Dialog {
  #element = document.createElement("dialog");
  #plan;
  #busy = false;
  #problem = "";

  /** @param {Plan} plan */
  constructor(plan) {
    this.#plan = plan;
    this.#element.setAttribute("aria-labelledby", "dialog-title");
    this.#element.onclose = () => this.#element.remove();
    this.#element.oncancel = (event) => this.#busy && event.preventDefault();
  }

  open() {
    if (document.querySelector("dialog[open]")) return;
    document.body.append(this.#element);
    this.draw();
    this.#element.showModal();
  }

  close() {
    this.#element.close();
  }

  /**
   * Does some work, one piece at a time, and shows what goes wrong.
   * @param {() => Promise<unknown>} work
   */
  async attempt(work) {
    if (this.#busy) return;
    this.#busy = true;
    this.#problem = "";
    if (this.#plan.form) this.#plan.form.fault = null;
    this.draw();
    try {
      await work();
    } catch (error) {
      this.#blame(error);
    }
    this.#busy = false;
    this.draw();
    /** @type {HTMLElement | null} */ (this.#element.querySelector("[aria-invalid=true]"))?.focus();
    this.#element.querySelector(".problem")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {unknown} error */
  #blame(error) {
    const { form } = this.#plan;
    const named = error instanceof ApiError || error instanceof EntryError ? error : null;
    const field = named?.field?.replace(/^arms\[\d+]\./, "");
    if (named && field && form?.fields.some(({ name }) => name === field)) {
      form.fault = { field, message: sentence(named.message) };
    } else this.#problem = explain(error);
  }

  draw() {
    const { title, body, action, submit, dangerous, aside } = this.#plan;
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.attempt(() => submit().then(() => this.close()));
    };
    const confirm = { class: dangerous ? "danger" : "primary", "aria-disabled": this.#busy };
    const footer = [
      h("span.aside", {}, aside?.()),
      button("Cancel", () => this.close(), { autofocus: dangerous }),
      h("button.button", confirm, this.#busy ? "Working…" : action),
    ];
    const problem = this.#problem && warning(this.#problem, { class: "problem", role: "alert" });
    const parts = [h("h2", { id: "dialog-title" }, title), h("div.dialog-body", {}, body(), problem)];
    render(this.#element, h("form", { onsubmit, novalidate: true }, parts, h("div.dialog-foot", {}, footer)));
  }
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
