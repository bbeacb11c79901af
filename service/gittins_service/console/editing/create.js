/** Creating a campaign. It never replaces one that exists. */

import { addressOf, go } from "../base/address.js";
import { ApiError, call, campaignPath } from "../base/api.js";
import { EntryError } from "../base/numbers.js";
import { name } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { Form } from "../parts/form.js";
import { notify } from "../parts/notices.js";
import { unconfirmed } from "./editor.js";
import { AD_NAMES, BUDGET, HOLDOUT, NAME, REWARDS } from "./fields.js";

export function createByHand() {
  const form = new Form([NAME, AD_NAMES, REWARDS, BUDGET, HOLDOUT]);
  async function submit() {
    const { name: campaign, ids, ...settings } = form.values();
    const body = { arms: ids.map((/** @type {string} */ id) => ({ id })), ...settings };
    await openOnceCreated(
      campaign,
      call(campaignPath(campaign), { method: "PUT", body, headers: { "If-None-Match": "*" } }),
    );
  }
  new Dialog({ title: "New campaign", form, body: () => form.view(), action: "Create", submit }).open();
}

/**
 * @param {string} campaign
 * @param {Promise<unknown>} creation
 */
export async function openOnceCreated(campaign, creation) {
  await creation.catch((error) => {
    const exists = error instanceof ApiError && [409, 412].includes(error.status);
    throw exists ? new EntryError("A campaign with this name exists already.", "name") : unconfirmed(error);
  });
  go(addressOf({ campaign }));
  notify(["Created ", name(campaign, 60), "."]);
}
