"""The records that hold a campaign's evidence, and the posteriors fitted to it.

`Evidence` is stored, field by field under these names. `Fit` is not: it can be made again from the evidence.
An arm is its place in `arms`, a slot counts from 0, and times are Unix seconds.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers, Records, record_type
from gittins._base.texts import MAX_CONTEXT_FIELDS

COLUMNS = MAX_CONTEXT_FIELDS + 1  # a segment's value of each field, and then their combination
DELAY_BINS = 82

# Where a count comes from
DECIDED = 0  # our own decisions, whose clicks may still be on their way
AGGREGATED = 1  # totals as of now, whose clicks have all come
DATED = 2  # the same, as of an earlier time

# Every change to the evidence is one of these. Negative numbers take something back.
COUNT = record_type(
    serial=np.int64,  # of the decision; for new impressions, of the first one that the call made
    time=float,  # of the impressions
    impressions=float,
    clicks=float,
    reward=float,  # the sum of the clicks' amounts, and of their squares; 0 unless rewards are numeric
    squares=float,
    delay=float,  # seconds from the impression to its click
    arm=np.int32,
    segment=np.int16,
    slot=np.int16,
    source=np.int8,
    first=bool,  # whether it starts a call, so that a new bucket may start with it
    starting=bool,  # whether it is from before the campaign, and so does not spend the budget
    restates=bool,  # whether it takes back, or stands in for, the earlier count that had this serial
)
TOTALS = record_type(
    stream=np.uint64,  # of random numbers
    decisions=np.int64,  # the next serial. Each decision takes one, and so does each batch of totals
    restricted=np.int64,  # decisions made among only some of the arms that played
    anchor_debt=float,  # pages owed to the proven leader
    spent=np.int64,  # impressions counted against the budget
    spent_at_click=np.int64,
    last_click_time=float,
    bucket_size=float,  # the impressions after which a bucket is full
    recent=np.int64,  # how many records of `Evidence.recent` are in use
    delay_clicks=float,  # in the current block of delays,
    delay_seconds=float,  # the sum of their delays,
    delay_start=float,  # and when that block began, and the one before it
    earlier_delay_start=float,
)
ARM = record_type(
    value=float,
    min_share=float,  # of the impressions
    max_share=float,
    impressions=np.int64,  # exact totals, of every source
    clicks=np.int64,
    aggregated_impressions=np.int64,  # the part that no decision id stands for
    aggregated_clicks=np.int64,
    other_reward=float,  # the part of the sum of its rewards that no cell holds
    playing=bool,  # neither paused nor retired
)
BUCKET = record_type(
    first_serial=np.int64,
    start=float,
    end=float,
    impressions=float,
    decided=float,  # those of the impressions that were our decisions
    level=float,  # the logarithm of the factor that all arms shared, as last fitted
)
# The counts of one arm in one bucket, segment and group of slots. Amounts of one order of magnitude have a cell
# of their own, so that taking back a vast one leaves no rounding error in the others.
CELL = record_type(
    impressions=float,
    exposure=float,  # the impressions, weighted by their level where buckets were merged
    clicks=float,
    reward=float,
    squares=float,
    arm=np.int32,
    bucket=np.int16,
    segment=np.int16,
    magnitude=np.int16,
    slot_group=np.int8,
    decided=bool,
    starting=bool,  # whether its counts are from before the campaign
)
DELAY_BIN = record_type(clicks=np.float32, earlier_clicks=np.float32, shortest=float)  # the last in seconds


class Evidence(NamedTuple):
    totals: Records  # one TOTALS
    arms: Records  # an ARM for each arm
    buckets: Records  # BUCKETs, oldest first
    cells: Records  # CELLs, in no order
    recent: Records  # the COUNTs that are not yet in the cells, and then zeros
    delays: Records  # a DELAY_BIN for each range of delays
    segments: NDArray[np.int32]  # (segments, COLUMNS): numbers for context values; a column's own number is "absent"


SHARED = record_type(
    time=float,  # of the fit
    patience=float,  # seconds until the next one is due,
    news_due=float,  # or the news that make it so: clicks, and impressions times `rate`
    news=float,
    rate=float,  # of all the traffic
    log_ahead=float,  # log(look-ahead − 1)
    prior_alpha=float,
    prior_beta=float,
    anchor=float,
    swap=float,
    scored_segment=np.int64,  # the segment that `Fit.scores` are for; −1 for none
)
POSTERIOR = record_type(
    alpha=float,  # Beta(alpha, beta), for the rate now, in the first slot, over all segments
    beta=float,
    pending=float,  # impressions whose clicks the posterior does not know yet
    recent_alpha=float,  # the same if the arm has changed lately; 0 where that is not asked
    recent_beta=float,
    amount=float,  # the mean reward of a click; with a known sigma, of an impression
    amount_noise=float,  # the deviation of one such reward,
    amount_weight=float,  # and how many of them the mean is worth
    slope=float,  # how far the score falls with each impression,
    rescore_at=float,  # until `pending` reaches this
    count=np.int64,  # the place of its latest COUNT in `Evidence.recent`
)
CONTEXT_VALUE = record_type(
    level=float,  # the factor on every arm's rate
    share=float,  # of the traffic
    doubt=float,  # how much of the doubt about its effects is worth exploring
    row=np.int64,  # in `Fit.effects`; −1 for none
)
EFFECT = record_type(
    factor=np.float32,  # on one arm's rate, for one context value
    precision=np.float32,  # of its logarithm
    apart=np.float32,  # the share of the arm's evidence that comes from other values
    pending=np.float32,
)
PAGE_RANK = record_type(  # room to work in, for one rank of a page, best first
    slot=np.int32,  # that the rank gets,
    factor=float,  # and its factor on the rate
    top=np.int32,  # the arm that the scores put there,
    ties=np.int32,  # how many arms share its score,
    shown=np.int32,  # and the arm that is shown there
)


class Fit(NamedTuple):
    shared: Records  # one SHARED
    arms: Records  # a POSTERIOR for each arm
    context_values: Records  # a CONTEXT_VALUE for each number in `Evidence.segments` that the fit saw
    effects: Records  # (rows, arms) EFFECTs
    slots: Floats  # each group of slots' factor on the rate; the first is 1
    playing: Integers  # the arms that may be served, in no order
    scores: Floats  # (3, arms): the rows SCORE, WORTH and PROVEN
    page: Records  # a PAGE_RANK for each arm, since no page is longer


SCORE, WORTH, PROVEN = range(3)  # value × the index; × the mean; × the mean less some deviations


class Model(NamedTuple):
    rules: Records  # one of `defaults.RULES`
    evidence: Evidence
    fit: Fit
