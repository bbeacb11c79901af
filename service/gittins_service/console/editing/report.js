/** Creating a campaign from an ad platform's report, after showing how the service has read it. */

import { ApiError, call, campaignPath } from "../base/api.js";
import { h } from "../base/dom.js";
import { count, counted, exact, sentence, sum } from "../base/format.js";
import { EntryError } from "../base/numbers.js";
import { button, name, warning } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { Form } from "../parts/form.js";
import { openOnceCreated } from "./create.js";
import { BUDGET, HOLDOUT, NAME, optional } from "./fields.js";

/** @import { Content } from "../base/dom.js" */
/** @import { ReportSummary } from "../base/types.js" */
/** @import { Field } from "../parts/form.js" */

const MAX_BYTES = 6_000_000; // in base64 this fits the service's limit on a body
const PATIENCE_SECONDS = 180;
const ADS_SHOWN = 5;

/** @type {Field[]} the reader's options */
const OPTIONS = Object.entries({
  id_column: "Ad column",
  impressions_column: "Impressions column",
  clicks_column: "Clicks column",
  losses_column: "Losses column",
  value_column: "Value column",
  date_column: "Date column",
  date_order: "Date order",
  segment_column: "Segment column",
  sheet: "Sheet",
  encoding: "Encoding",
  decimal: "Decimal mark",
}).map(([option, label]) => ({ name: option, label, placeholder: "Automatic", parse: optional(String) }));

export function createFromReport() {
  const form = new Form([NAME, BUDGET, HOLDOUT]);
  const options = new Form(OPTIONS);
  /** @type {File | undefined} */
  let file;
  /** @type {{file: File, summary: ReportSummary, upload: object, options: string} | null} */
  let read = null;
  let refusal = "";

  async function readFile() {
    read = null;
    refusal = "";
    if (!file) throw new EntryError("Choose a report first.");
    if (file.size > MAX_BYTES) {
      throw new EntryError("The console takes reports of up to 6 MB. For this one, run: gittins campaigns create.");
    }
    const chosen = file; // another may be chosen while this one is read
    const upload = { filename: file.name, content: await base64(file), options: options.values() };
    try {
      const summary = await call("v1/reports", { method: "POST", body: upload, seconds: PATIENCE_SECONDS });
      read = { file: chosen, summary, upload, options: JSON.stringify(upload.options) };
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 422) throw error;
      refusal = inConsoleWords(error.message);
    }
  }

  /** @param {Event} event */
  function onchange(event) {
    file = /** @type {HTMLInputElement} */ (event.target).files?.[0];
    form.texts.name ||= file?.name.replace(/\.\w+$/, "") ?? "";
    dialog.attempt(readFile);
  }

  async function submit() {
    if (!read || read.file !== file || read.options !== JSON.stringify(options.values())) {
      await readFile();
      throw new EntryError(
        read ? "The report was read again. Check it, and then create." : "The report is not read yet.",
      );
    }
    const { name: campaign, ...settings } = form.values();
    const request = { method: "POST", body: { ...read.upload, ...settings }, seconds: PATIENCE_SECONDS };
    await openOnceCreated(campaign, call(`${campaignPath(campaign)}/report`, request));
  }

  const body = () => [
    h(
      "div.field",
      {},
      h("label", { for: "report" }, "Report"),
      h("input", { id: "report", type: "file", accept: ".csv,.tsv,.txt,.xlsx", onchange }),
      h(
        "p.hint",
        {},
        "A CSV file or an Excel workbook with each ad’s impressions and clicks, as your platform exports it.",
      ),
    ),
    refusal && warning([h("strong", {}, "The report could not be read. "), refusal], { role: "alert" }),
    read && read.file === file && preview(read.summary),
    file &&
      h(
        "details",
        { open: Boolean(refusal) },
        h("summary", {}, "Reading options"),
        h("div.pairs", {}, options.view()),
        button("Read again", () => dialog.attempt(readFile), { class: "small" }),
      ),
    read && form.view(),
  ];
  const dialog = new Dialog({ title: "Create from a report", form, body, action: "Create", submit });
  dialog.open();
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new EntryError("The file could not be opened. Choose it again."));
    reader.readAsDataURL(file);
  });
}

/** @param {string} message the reader's, which names its options as the command line does */
function inConsoleWords(message) {
  const reworded = message.replace(/--([a-z]+(?:-[a-z]+)?)/g, (flag, option) => {
    const field = OPTIONS.find((each) => each.name === option.replace("-", "_"));
    return field ? `the option “${field.label}”` : flag;
  });
  return sentence(reworded);
}

/**
 * @param {ReportSummary} summary
 * @returns {Content}
 */
function preview({ arms, columns, periods, segments, skipped, warnings }) {
  const valued = arms.some((arm) => arm.value !== 1);
  const totals = [
    counted(sum(arms.map((arm) => arm.impressions)), "impression"),
    counted(sum(arms.map((arm) => arm.clicks)), "click"),
  ];
  const parts = [periods > 1 && counted(periods, "period"), segments > 1 && counted(segments, "segment")].filter(
    Boolean,
  );
  const headings = ["Ad", "Impressions", "Clicks", valued && "Value"].map(
    (text) => text && h("th", { scope: "col" }, text),
  );
  const rows = arms.slice(0, ADS_SHOWN).map((arm) => {
    const cells = [count(arm.impressions), count(arm.clicks), valued && exact(arm.value)];
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, name(arm.id, 60)),
      cells.map((text) => text && h("td", {}, text)),
    );
  });
  const used = Object.entries(columns).map(([role, heading]) => `“${heading}” as ${role === "id" ? "the ad" : role}`);
  const notes = [
    arms.length > ADS_SHOWN && `The first ${ADS_SHOWN} ads are shown. `,
    `Read ${used.join(", ")}.`,
    skipped > 0 && ` Skipped ${counted(skipped, "row")} of totals or notes.`,
  ];
  return h(
    "div.preview",
    { role: "status" },
    h(
      "p",
      {},
      h("strong", {}, counted(arms.length, "ad")),
      ` with ${totals.join(" and ")}`,
      parts.length > 0 && `, in ${parts.join(" and ")}`,
      ".",
    ),
    h("table.legend", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows)),
    h("p.hint", {}, notes),
    warnings.map((message) => warning(inConsoleWords(message))),
  );
}
