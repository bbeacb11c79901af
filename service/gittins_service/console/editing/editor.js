/** Edits of one campaign. Each sends only what changed, and only if the campaign is still as the viewer saw it. */

import { go } from "../base/address.js";
import { ApiError, call, campaignPath, explain } from "../base/api.js";
import { h } from "../base/dom.js";
import { counted, exactPercent, sum } from "../base/format.js";
import { EntryError } from "../base/numbers.js";
import { button, name } from "../parts/basics.js";
import { Dialog } from "../parts/dialog.js";
import { Form } from "../parts/form.js";
import { notify } from "../parts/notices.js";
import { AD_NAMES, BUDGET, HOLDOUT, LINK, MAX_SHARE, MIN_SHARE, SETTLED_LOSS, VALUE } from "./fields.js";

/** @import { Content } from "../base/dom.js" */
/** @import { ArmStatus, CampaignStatus } from "../base/types.js" */

const STALE = "Someone else changed this campaign in the meantime, so nothing was saved.";

export class Editor {
  #name;
  #refresh;
  /** @type {Map<string, string>} for a tag that this tab's own edit has made stale, the tag that it gave */
  #successors = new Map();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {string} campaign
   * @param {() => void} refresh
   */
  constructor(campaign, refresh) {
    this.#name = campaign;
    this.#refresh = refresh;
  }

  /**
   * @param {CampaignStatus} status
   * @param {ArmStatus} ad
   * @param {boolean} paused
   */
  setPaused(status, ad, paused) {
    this.#atOnce(status, { id: ad.id, paused }, [paused ? "Paused " : "Resumed ", name(ad.id, 60), "."]);
  }

  /**
   * @param {CampaignStatus} status
   * @param {ArmStatus} ad
   */
  bringBack(status, ad) {
    this.#atOnce(status, { id: ad.id, retired: false }, ["Brought back ", name(ad.id, 60), "."]);
  }

  /** @param {CampaignStatus} status */
  editSettings(status) {
    const form = new Form([BUDGET, HOLDOUT, SETTLED_LOSS], status);
    const save = this.#saver(status, (latest) => form.rebase(latest));
    const remove = () => {
      dialog.close();
      this.#confirmDeletion(status);
    };
    const dialog = new Dialog({
      title: "Campaign settings",
      form,
      body: () => form.view(),
      action: "Save",
      submit: async () => {
        const changes = form.changes();
        if (Object.keys(changes).length) await save(changes, "Saved the settings.");
      },
      aside: () => button("Delete campaign", remove, { class: "risky" }),
    });
    dialog.open();
  }

  /**
   * @param {CampaignStatus} status
   * @param {ArmStatus} ad
   */
  editAd(status, ad) {
    const { id } = ad;
    const form = new Form([VALUE, MIN_SHARE, MAX_SHARE, LINK], ad);
    const save = this.#saver(status, (latest) => {
      const found = latest.arms.find((arm) => arm.id === id);
      return found ? form.rebase(found) : ["This ad has been retired, and saving would bring it back."];
    });
    const retire = async () => {
      await save({ arms: [{ id, retired: true }] }, ["Retired ", name(id, 60), ". Its counts are kept."]);
      dialog.close();
    };
    const dialog = new Dialog({
      title: ["Edit ", name(id, 60)],
      form,
      body: () => form.view(),
      action: "Save",
      submit: async () => {
        const changes = form.changes();
        const { min_share: least, max_share: most } = form.values();
        if (least > (most ?? 1))
          throw new EntryError(`Must not be above the maximum, ${exactPercent(most)}.`, "min_share");
        if (Object.keys(changes).length) await save({ arms: [{ id, ...changes }] }, ["Saved ", name(id, 60), "."]);
      },
      aside: () => {
        const props = { class: "risky", title: "Take the ad out of the campaign. It can be brought back." };
        return button("Retire ad", () => dialog.attempt(retire), props);
      },
    });
    dialog.open();
  }

  /** @param {CampaignStatus} status */
  addAds(status) {
    const form = new Form([AD_NAMES, VALUE]);
    let known = status;
    const save = this.#saver(status, (latest) => {
      known = latest;
      return [];
    });
    async function submit() {
      const { ids, value } = form.values();
      const wanted = new Set(ids);
      const taken = [...known.arms, ...known.retired].find((arm) => wanted.has(arm.id));
      const remedy = taken && known.retired.includes(taken) ? " It is retired, and can be brought back." : "";
      if (taken) throw new EntryError(`“${taken.id}” is in this campaign already.${remedy}`, "ids");
      const arms = [...wanted].map((id) => (value === null ? { id } : { id, value }));
      await save({ arms }, `Added ${counted(arms.length, "ad")}.`);
    }
    new Dialog({ title: "Add ads", form, body: () => form.view(), action: "Add", submit }).open();
  }

  /** @param {CampaignStatus} status */
  #confirmDeletion(status) {
    const counts = counted(sum([...status.arms, ...status.retired].map((arm) => arm.impressions)), "impression");
    const send = this.#guarded(status, () => []);
    new Dialog({
      title: ["Delete ", name(this.#name, 60), "?"],
      body: () => [
        h("p", {}, `This deletes its ads, all that was learnt from ${counts}, and its log. It cannot be undone.`),
        h("p", {}, "An ad server that still asks for this campaign will get an error."),
      ],
      action: "Delete for good",
      dangerous: true,
      submit: async () => {
        await send("DELETE");
        go("./");
        notify(["Deleted ", name(this.#name, 60), "."]);
      },
    }).open();
  }

  /**
   * An edit that needs no dialog. Several in quick succession are sent in turn, each building on the one before.
   * @param {CampaignStatus} status
   * @param {object} arm
   * @param {Content} done
   */
  #atOnce(status, arm, done) {
    const save = () => this.#saver(status, () => [])({ arms: [arm] }, done);
    this.#queue = this.#queue.then(save).catch((error) => notify(explain(error), "failed"));
  }

  /**
   * @param {CampaignStatus} status
   * @param {(latest: CampaignStatus) => string[]} rebase as for `#guarded`
   */
  #saver(status, rebase) {
    const send = this.#guarded(status, rebase);
    return async (/** @type {object} */ patch, /** @type {Content} */ done) => {
      await send("PATCH", patch);
      notify(done);
    };
  }

  /**
   * A function that sends an edit of this status. If the edit is stale it fails, and the next try is of the latest.
   * @param {CampaignStatus} status
   * @param {(latest: CampaignStatus) => string[]} rebase takes in the latest status, and says what is different
   */
  #guarded({ etag }, rebase) {
    const path = campaignPath(this.#name);
    return async (/** @type {string} */ method, /** @type {object | undefined} */ body = undefined) => {
      while (this.#successors.has(etag)) etag = this.#successors.get(etag) ?? "";
      try {
        /** @type {{etag?: string}} */
        const after = await call(path, { method, body, headers: { "If-Match": etag } });
        if (after.etag && after.etag !== etag) this.#successors.set(etag, after.etag);
      } catch (error) {
        if (!(error instanceof ApiError) || error.status !== 412) throw unconfirmed(error);
        /** @type {CampaignStatus} */
        const latest = await call(path);
        etag = latest.etag;
        throw new EntryError([STALE, ...rebase(latest), "Check, and try again."].join(" "));
      } finally {
        if (method !== "DELETE") this.#refresh();
      }
    };
  }
}

/**
 * An edit can land though its answer is lost, and the viewer has to know that.
 * @param {unknown} error
 */
export function unconfirmed(error) {
  if (!(error instanceof ApiError && error.isOutage)) return error;
  return new EntryError(`${explain(error)} The change may not have been saved. It is safe to try again.`);
}
