/** A form's fields: what was typed into them, what that means, and what is wrong with it. */

import { h, withText } from "../base/dom.js";
import { EntryError } from "../base/numbers.js";
import { select } from "./basics.js";

/** @import { Content } from "../base/dom.js" */

/**
 * @typedef {object} Field
 * @property {string} name as the service knows it
 * @property {string} label
 * @property {(text: string) => unknown} parse raises `EntryError`
 * @property {(value: any) => string} [text] the opposite of `parse`
 * @property {string} [hint]
 * @property {string} [unit]
 * @property {string} [placeholder]
 * @property {"lines" | "number" | "secret"} [kind]
 * @property {[string, string][]} [options] each value with its label
 */

export class Form {
  /** @type {Record<string, string>} */
  texts = {};
  /** @type {Record<string, string>} the texts before any typing */
  #base = {};
  /** @type {{field: string, message: string} | null} */
  fault = null;

  /**
   * @param {Field[]} fields
   * @param {object} values to start from, by the fields' names
   */
  constructor(fields, values = {}) {
    this.fields = fields;
    this.rebase(values);
  }

  /**
   * Starts from newer values, and keeps whatever has been typed.
   * @param {object} values
   * @returns {string[]} a sentence for each field whose value is now different
   */
  rebase(values) {
    return this.fields.flatMap(({ name, label, text = String, options, unit = "" }) => {
      const [before, value] = [this.#base[name], Reflect.get(values, name) ?? null];
      const after = value === null ? (options?.[0]?.[0] ?? "") : text(value);
      if (this.texts[name] === before) this.texts[name] = after;
      this.#base[name] = after;
      return before === after ? [] : [`${label} is now ${after ? after + unit : "empty"}.`];
    });
  }

  /** Every field's value. Raises `EntryError`. */
  values() {
    return this.#parsed(this.fields);
  }

  /** The values of the fields that were typed in. Raises `EntryError`. */
  changes() {
    return this.#parsed(this.fields.filter(({ name }) => this.texts[name] !== this.#base[name]));
  }

  /**
   * @param {Field[]} fields
   * @returns {Record<string, any>}
   */
  #parsed(fields) {
    const entries = fields.map(({ name, parse }) => {
      try {
        return [name, parse(this.texts[name] ?? "")];
      } catch (error) {
        throw error instanceof EntryError ? new EntryError(error.message, name) : error;
      }
    });
    return Object.fromEntries(entries);
  }

  /**
   * @param {Field[]} fields some of this form's
   * @returns {Content}
   */
  view(fields = this.fields) {
    return fields.map((field) => {
      const message = this.fault?.field === field.name ? this.fault.message : "";
      return fieldView(field, this.texts[field.name] ?? "", message, (text) => {
        this.texts[field.name] = text;
      });
    });
  }
}

/**
 * @param {Omit<Field, "parse">} field
 * @param {string} value
 * @param {string} fault
 * @param {(text: string) => void} take
 */
export function fieldView({ name, label, hint, unit, placeholder, kind, options }, value, fault, take) {
  const id = `field-${name}`;
  const props = { id, name, value, placeholder, oninput: withText(take), autocomplete: "off", spellcheck: "false" };
  Object.assign(props, { "aria-invalid": Boolean(fault), "aria-describedby": `${id}-notes` });
  const typed = { type: kind === "secret" ? "password" : "text", inputmode: kind === "number" ? "decimal" : null };
  const text = kind === "lines" ? h("textarea", { ...props, rows: 4 }) : h("input", { ...props, ...typed });
  return h(
    "div.field",
    { key: name, class: kind },
    h("label", { for: id }, label),
    h("div.control", {}, options ? select(options, props) : text, unit && h("span.unit", {}, unit)),
    h("div", { id: `${id}-notes` }, fault && h("p.fault", { role: "alert" }, fault), hint && h("p.hint", {}, hint)),
  );
}
