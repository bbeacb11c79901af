/** What the service sends. Each type mirrors the dataclass of that name in `gittins.results`. */

/**
 * @typedef {object} ArmStatus
 * @property {string} id
 * @property {number} value
 * @property {boolean} paused
 * @property {number} min_share
 * @property {number} max_share
 * @property {string | null} url
 * @property {number} impressions
 * @property {number} clicks
 * @property {number} reward_sum
 * @property {number | null} score
 * @property {number} rate
 * @property {number | null} lower
 * @property {number | null} upper
 * @property {number | null} probability_best
 * @property {number | null} expected_loss
 * @property {number} share
 */

/**
 * @typedef {object} Lift
 * @property {number} estimate
 * @property {number} lower
 * @property {number} upper
 * @property {number} gained
 * @property {"clicks" | "money"} unit
 * @property {"holdout" | "model"} method
 */

/** @typedef {{code: string, message: string}} CampaignWarning */

/**
 * @typedef {object} CampaignStatus
 * @property {string} name
 * @property {string} etag
 * @property {ArmStatus[]} arms
 * @property {ArmStatus[]} retired
 * @property {"clicks" | "numeric"} rewards
 * @property {number | null} budget
 * @property {number} spent
 * @property {number} holdout
 * @property {number} settled_loss
 * @property {number} log_retention_seconds
 * @property {number} segments
 * @property {number[]} position_factors
 * @property {number | null} delay_seconds
 * @property {string | null} leader
 * @property {boolean} settled
 * @property {Lift | null} lift
 * @property {Lift | null} modelled_lift
 * @property {CampaignWarning[]} warnings
 */

/**
 * @typedef {object} CampaignSummary
 * @property {string} name
 * @property {number | null} time
 * @property {number} arms
 * @property {number} playing
 * @property {number} impressions
 * @property {number} clicks
 * @property {number} spent
 * @property {number | null} budget
 * @property {string | null} leader
 * @property {number | null} probability_best
 * @property {boolean} settled
 * @property {number | null} lift
 * @property {CampaignWarning[]} warnings
 */

/** @typedef {{total: number, matching: number, campaigns: CampaignSummary[]}} Overview */

/**
 * @typedef {object} Series
 * @property {number[]} impressions
 * @property {number[]} clicks
 * @property {number[]} reward
 * @property {string | null} arm
 * @property {Record<string, string> | null} context
 * @property {number | null} position
 */

/**
 * @typedef {object} Timeline
 * @property {number} start
 * @property {number} step_seconds
 * @property {number} now
 * @property {Series[]} arms
 * @property {Series[]} segments
 * @property {Series[]} positions
 */

/** @typedef {{field: string, arm: string | null, before: unknown, after: unknown}} FieldChange */
/** @typedef {{revision: number, time: number, fields: FieldChange[]}} Change */
/** @typedef {{changes: Change[], next: number | null}} Changes */

/**
 * @typedef {object} Ranked
 * @property {string} id
 * @property {number} score
 * @property {number} mean
 * @property {number} bonus
 * @property {number} probability_best
 */

/** @typedef {{arm: string, leader: string, ranking: Ranked[]}} Choice */

/**
 * @typedef {object} ReportSummary
 * @property {{id: string, impressions: number, clicks: number, value: number}[]} arms
 * @property {Record<string, string>} columns
 * @property {number} periods
 * @property {number} segments
 * @property {number} skipped
 * @property {string[]} warnings
 */

export {};
