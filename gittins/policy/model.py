"""Making a model, serving from it and reading it, from Python."""

import math

import numpy as np

from gittins._base.arrays import Floats, Integers, Records, record_type
from gittins._base.jit import kernel, with_fixed_types
from gittins.policy import buckets, defaults, delays, positions, records, scores, serving, shares
from gittins.policy.handles import model_of
from gittins.policy.records import Evidence, Model

ESTIMATE = record_type(**dict.fromkeys(scores.Estimate._fields, float))
_RECENT_BUCKETS = 5


def no_evidence(arm_count: int, segments: int = 1) -> Evidence:
    """Arms with the value 1, and segments with no context."""
    evidence = Evidence(
        np.zeros(1, records.TOTALS),
        np.zeros(arm_count, records.ARM),
        np.zeros(0, records.BUCKET),
        np.zeros(0, records.CELL),
        np.zeros(0, records.COUNT),
        np.zeros(records.DELAY_BINS, records.DELAY_BIN),
        np.tile(np.arange(records.COLUMNS, dtype=np.int32), (segments, 1)),
    )
    evidence.arms["value"], evidence.arms["max_share"], evidence.arms["playing"] = 1.0, 1.0, True
    return evidence


def with_more_arms(evidence: Evidence, arm_count: int) -> Evidence:
    """The same evidence, with new arms after the old to make up `arm_count`."""
    return evidence._replace(arms=np.append(evidence.arms, np.zeros(arm_count - len(evidence.arms), records.ARM)))


@with_fixed_types
@kernel(release_gil=False, allocates=False)
def serve_if_ready(
    packed_tables: Floats,
    handle: Integers,
    eligible: Integers,
    segment: int,
    first_slot: int,
    slots: int,
    now: float,
    out: Records,
) -> int:
    """`serve` from a model's handle, among all the arms that play if `eligible` is empty.

    Returns the first serial, or −1 if the model is not ready.
    """
    model = model_of(handle)
    eligible, serial = eligible if len(eligible) else model.fit.playing, model.evidence.totals[0].decisions
    if not serving.is_ready(model, now, serving.room_to_serve(len(out) // slots, slots, len(eligible))):
        return -1
    serving.serve(packed_tables, model, eligible, segment, first_slot, slots, 1, now, out)
    return int(serial)


@with_fixed_types
@kernel(release_gil=False)
def serve_within_shares_if_ready(
    packed_tables: Floats,
    handle: Integers,
    eligible: Integers,
    segment: int,
    first_slot: int,
    slots: int,
    now: float,
    out: Records,
) -> int:
    """The same for arms with limits on their shares. It is a kernel of its own because it allocates."""
    model = model_of(handle)
    eligible, serial = eligible if len(eligible) else model.fit.playing, model.evidence.totals[0].decisions
    if not serving.is_ready(model, now, serving.room_to_serve(len(out) // slots, slots, len(eligible))):
        return -1
    shares.serve_within_shares(packed_tables, model, eligible, segment, first_slot, slots, now, out)
    return int(serial)


@with_fixed_types
@kernel(release_gil=False, allocates=False)
def add_if_room(model: Model, counts: Records) -> bool:
    if not serving.has_room(model, len(counts)):
        return False
    serving.add(model, counts)
    return True


prepared = with_fixed_types(serving.prepared)


def estimates(packed_tables: Floats, model: Model, segment: int) -> Records:
    """An ESTIMATE for each arm, in one segment, or with −1 over them all."""
    found = np.empty(len(model.fit.arms), ESTIMATE)
    _estimate_all(packed_tables, model, segment, found)
    return found


@kernel(allocates=False)
def _estimate_all(packed_tables: Floats, model: Model, segment: int, found: Records) -> None:
    for arm in range(len(found)):
        out = found[arm]
        out.mean, out.bonus, out.error, out.deviation, out.weight = scores.estimate(packed_tables, model, arm, segment)


def look_ahead(model: Model, batch: int) -> float:
    """The last fit's. Without a budget, a `batch` of impressions lengthens it as evidence would."""
    rules, fitted = model.rules[0], 1.0 + math.exp(model.fit.shared[0]["log_ahead"])
    more = 0.0 if model.evidence.totals[0]["spent"] < rules["budget"] < math.inf else float(rules["open_share"]) * batch
    return min(fitted + more, defaults.MAX_LOOK_AHEAD)


def reward_sums(model: Model) -> Floats:
    """Each arm's sum of rewards; for plain clicks, their number. No counts may be recent."""
    arms, cells = model.evidence.arms, model.evidence.cells
    if not model.rules[0]["numeric"]:
        return np.asarray(arms["clicks"], float)
    largest_first = cells[np.argsort(-abs(cells["reward"]))]  # so that a vast reward meets its void before the rest
    return np.asarray(arms["other_reward"] + np.bincount(largest_first["arm"], largest_first["reward"], len(arms)))


def recent_impressions(evidence: Evidence) -> Floats:
    """Each arm's decisions in the last few buckets."""
    cells, recent = evidence.cells, evidence.recent[: evidence.totals[0]["recent"]]
    cells = cells[cells["decided"] & (cells["bucket"] >= len(evidence.buckets) - _RECENT_BUCKETS)]
    recent = recent[recent["source"] == records.DECIDED]
    arms, shown = np.append(cells["arm"], recent["arm"]), np.append(cells["exposure"], recent["impressions"])
    return np.maximum(np.bincount(arms, shown, len(evidence.arms)), 0.0)


def position_factors(model: Model) -> list[float]:
    """Of the first positions, which have one each."""
    return list(model.fit.slots[: positions.SEPARATE_SLOTS].tolist())


def mean_delay(model: Model, now: float) -> float | None:
    """In seconds; None before the first click."""
    evidence = model.evidence
    return delays.mean_delay(
        delays.delay_weights(evidence.totals[0], evidence.delays, buckets.in_order(evidence.buckets, now), now)
    )
