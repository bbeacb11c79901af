/** Short titles for the service's warnings. */

/** @import { CampaignWarning } from "../base/types.js" */

/** @type {Record<string, string>} */
const TITLES = {
  all_paused: "All ads paused",
  burst_without_clicks: "Burst without clicks",
  clicks_stopped: "Clicks stopped",
  leader_changed: "New leader",
  over_budget: "Over budget",
  segments_overflow: "Too many segments",
  shares_unmet: "Shares not met",
};

/** @param {CampaignWarning} warning */
export function warningTitle({ code }) {
  return TITLES[code] ?? code.replaceAll("_", " ");
}
