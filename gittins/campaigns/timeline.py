"""Exact counts over time, by arm, by segment and by position, in bounded space.

A *cell* holds one series' counts in one step of time. Steps lengthen with age, and each length divides the next, so
cells merge exactly, and any span that ends now can be shown in even steps.
"""

import numpy as np
from numpy.typing import NDArray

from gittins._base.arrays import Floats, Integers, Records
from gittins.campaigns.state import CampaignState
from gittins.policy.buckets import OVERFLOW_SEGMENT
from gittins.results.timeline import Series, Timeline

CELL = np.dtype(
    [
        ("start", "<i8"),  # Unix seconds
        ("seconds", "<i4"),
        ("kind", "<i4"),  # a place in _KINDS
        ("key", "<i4"),  # an arm's place, a segment or a slot
        ("impressions", "<f8"),
        ("clicks", "<f8"),
        ("reward", "<f8"),
    ]
)
_KINDS = "arm", "segment", "slot"
_SUMS = "impressions", "clicks", "reward"
_STEP_SECONDS = np.cumprod([1, 5, 2, 3, 2, 5, 3, 2, 2, 3, 2, 2, 2, 7, 4, 13])  # up to a minute, an hour, a day, a year
_LEAST_STEPS = 48  # in any span, unless there are too many cells
_MOST_CELLS = 200_000
_MOST_SERIES = 12


def _step_for(age: Floats, steps: float) -> Integers:
    """The longest step of which `steps` fit into each age."""
    return np.asarray(_STEP_SECONDS[np.maximum(np.searchsorted(_STEP_SECONDS, age / steps, "right") - 1, 0)])


def cells_of(campaign: CampaignState, counts: Records, now: float) -> Records:
    """From the policy's COUNT records."""
    counts = counts[~counts["starting"] & (counts["serial"] >= campaign.document.timeline_from_serial)]
    cells = np.empty((len(_KINDS), len(counts)), CELL)
    cells["start"], cells["seconds"] = counts["time"], 1
    for kind, name in enumerate(_KINDS):
        cells["kind"][kind], cells["key"][kind] = kind, counts[name]
    for name in _SUMS:
        cells[name] = counts[name]
    return merged(cells.ravel(), now)


def merged(cells: Records, now: float, steps: float = _LEAST_STEPS) -> Records:
    """The same counts in steps as long as their age allows, and longer if there would be too many cells."""
    seconds = np.maximum(_step_for(now - cells["start"], steps), cells["seconds"])
    starts = cells["start"] // seconds * seconds
    keys = ((starts * len(_STEP_SECONDS) + np.searchsorted(_STEP_SECONDS, seconds)) * 4 + cells["kind"]) * 2**17
    _, first, homes = np.unique(keys + cells["key"], return_index=True, return_inverse=True)
    found = cells[first]
    found["start"], found["seconds"] = starts[first], seconds[first]
    for name in _SUMS:
        found[name] = np.bincount(homes, cells[name], len(first))
    found = found[(found["impressions"] != 0) | (found["clicks"] != 0) | (found["reward"] != 0)]
    return merged(found, now, steps / 2) if len(found) > _MOST_CELLS and steps > 1 else found


def timeline(campaign: CampaignState, cells: Records, now: float, span: float | None, arm: str | None) -> Timeline:
    """The last `span` seconds, or everything. The arm with the id `arm` gets a series however little it was shown."""
    cells = cells[cells["start"] <= now]
    since = min(cells["start"].min(initial=int(now)), now - 1) if span is None else max(now - span, 0.0)
    step, longest = 0, int(_step_for(np.array(now - since), _LEAST_STEPS))
    while step < longest:  # the first step is whole, and may reach back to longer cells
        step, start = longest, int(since) // longest * longest
        within = cells["start"] + cells["seconds"] > start
        longest = int(cells["seconds"][within].max(initial=step))
    cells = cells[within]
    size, places = (int(now) - start) // step + 1, (cells["start"] - start) // step
    wanted = campaign.places_by_id.get(arm or "", -1)
    arms, segments, slots = (
        _series(cells[chosen], places[chosen], size, wanted if name == "arm" else -1)
        for kind, name in enumerate(_KINDS)
        for chosen in [cells["kind"] == kind]
    )
    for key, series in arms.items():
        series.arm = None if key < 0 else campaign.document.arms[key].id
    for key, series in segments.items():
        series.context = None if key < 0 else dict(campaign.extras.segments.context_of(key))
    for key, series in slots.items():
        series.position = None if key < 0 else key + 1
    return Timeline(start, step, now, list(arms.values()), list(segments.values()), list(slots.values()))


def _series(cells: Records, places: Integers, size: int, wanted: int) -> dict[int, Series]:
    """By key, the series that matter most overall or lately; under −1, the sum of the rest."""
    if not len(cells):
        return {}
    keys, homes = np.unique(cells["key"], return_inverse=True)
    shown = np.maximum(cells["impressions"], 0.0)
    latest = places[shown > 0].max(initial=0)
    spans = (shown * (places >= latest - steps) for steps in (0, size // 10, size))
    weight = sum(np.bincount(homes, span) / max(span.sum(), 1.0) for span in spans) + 4.0 * (keys == wanted)
    ranked: NDArray[np.intp] = np.argsort(-weight, kind="stable")
    if _KINDS[cells["kind"][0]] == "segment":
        ranked = ranked[keys[ranked] != OVERFLOW_SEGMENT]
    own = np.sort(ranked[:_MOST_SERIES])
    rows = np.full(len(keys), len(own))
    rows[own] = np.arange(len(own))
    impressions, clicks, reward = (
        np.bincount(rows[homes] * size + places, cells[name], (len(own) + 1) * size).reshape(-1, size) for name in _SUMS
    )
    named = keys[own].tolist() + [-1] * (len(own) < len(keys))
    return {
        key: Series(impressions[row].astype(int).tolist(), clicks[row].astype(int).tolist(), reward[row].tolist())
        for row, key in enumerate(named)
    }
