"""Whether a campaign's figures mean what they say, measured on real campaigns whose true rates are known.

python benchmarks/honesty.py [worlds] [alarms] [propensities] [--runs 60] [--pages 40000] [--seed 7001]

The reports' priors were chosen on other seeds than this default one.
"""

import argparse
import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

import gittins
from gittins._base.arrays import Floats
from gittins.cli.output import print_table
from gittins.simulation import WORLDS, Scenario, typical_rates
from gittins.simulation.world import make_world

ADS, STEPS, RATE, WEEK = "abcdefgh", 50, 0.05, 7 * 86_400.0
HEALTHY = ("still", "swing", "decay", "segments-alike", "slots")
ALARMS = ("clicks_stopped", "burst_without_clicks", "leader_changed")


class Site:
    """One run of a named world: its visitors click on what a campaign shows them, after a `delay` in seconds."""

    def __init__(self, world: str, seed: int, steps: int, rate: float, **settings: Any) -> None:
        self.rng, self.now, self._coming = np.random.default_rng(seed), 0.0, list[tuple[float, str]]()
        rates = typical_rates(1, seed + 1, rate=rate)
        self._world, self._steps = make_world(Scenario(rates, steps, traffic=WORLDS[world]), rates, self.rng), steps
        self.shares, self.slots = np.diff(self._world.segment_ends, prepend=0.0), self._world.slots
        ads = [{"id": ad} for ad in ADS[:-1]]
        self.campaign = gittins.Campaign(ads, seed=seed, clock=lambda: self.now, log_max_decisions=0, **settings)

    def rates(self, step: int) -> Floats:
        """(segments, ads), in the first slot."""
        rates, levels = self._world.rates[0], self._world.levels[0]
        return np.minimum(rates[step * len(rates) // self._steps] * levels[step * len(levels) // self._steps], 1.0)

    def serve(self, step: int, pages: int, seconds: float, delay: Callable[[], float] | None = None) -> Floats:
        """Returns each segment's and ad's impressions, each weighted by its slot's factor."""
        rates, clicked = self.rates(step), list[str]()
        shown = np.zeros_like(rates)
        for segment, count in enumerate(self.rng.multinomial(pages, self.shares).tolist()):
            if count:
                context = {"segment": str(segment)} if len(rates) > 1 else None
                made = self.campaign.decide(count, slots=len(self.slots), context=context).decisions
                ads = np.frombuffer("".join(map(attrgetter("arm"), made)).encode(), np.uint8) - ord(ADS[0])
                factors = np.tile(self.slots, count)
                shown[segment] = np.bincount(ads, factors, len(ADS))
                hits = np.flatnonzero(self.rng.random(len(ads)) < factors * rates[segment, ads])
                clicked += [made[hit].id for hit in hits.tolist()]
        end = self.now + seconds
        if delay is None:
            self.campaign.click(clicked)
        for decision in clicked if delay else ():
            heapq.heappush(self._coming, (self.now + delay(), decision))
        while self._coming and self._coming[0][0] <= end:
            self.now, decision = heapq.heappop(self._coming)
            self.campaign.click([decision])
        self.now = end
        return shown


@dataclass
class Scores:
    """Each list holds an entry for each run or moment that counts. Their means are the figures."""

    lift: list[bool] = field(default_factory=list)
    gained: list[bool] = field(default_factory=list)
    modelled_lift: list[bool] = field(default_factory=list)
    modelled_gained: list[bool] = field(default_factory=list)
    rate: list[bool] = field(default_factory=list)
    best: list[bool] = field(default_factory=list)
    best_in_segment: list[bool] = field(default_factory=list)
    settled: list[bool] = field(default_factory=list)
    stopping_cost: list[float] = field(default_factory=list)


def edit(site: Site, step: int, status: gittins.CampaignStatus) -> gittins.CampaignStatus:
    """A late holdout, a new ad, a raised bid, the loser removed, and a smaller holdout."""
    edits = {
        10: {"holdout": 0.2},
        30: {"arms": [{"id": ADS[-1]}]},
        44: {"arms": [{"id": ADS[site.rng.integers(len(ADS) - 1)], "value": 1.3}]},
        60: {"arms": [{"id": min(status.arms, key=lambda arm: arm.value * arm.mean).id, "retired": True}]},
        70: {"holdout": 0.1},
    }
    due = edits.get(100 * step // STEPS)
    return site.campaign.update(**due) if due else status


def near_nine_tenths(status: gittins.CampaignStatus, worths: Floats) -> list[bool]:
    return [ADS[worths.argmax()] == arm.id for arm in status.arms if 0.85 <= arm.probability_best <= 0.95]


def play(world: str, seed: int, pages: int, scores: Scores) -> None:
    site = Site(world, seed, STEPS, RATE, budget=pages * len(WORLDS[world].slots))
    status, is_settled = site.campaign.status(), False
    gained, even = np.zeros(2), np.zeros(2)  # as the holdout compares them, and over the whole run
    for step in range(STEPS):
        status, values, rates = edit(site, step, status), np.zeros(len(ADS)), site.rates(step)
        for arm in status.arms:
            values[ADS.index(arm.id)] = arm.value
        shown = site.serve(step, pages // STEPS, WEEK / STEPS)
        evenly = shown.sum(axis=1) @ rates @ values / len(status.arms)
        gained += np.array([status.holdout > 0, 1]) * ((shown * rates * values).sum() - evenly)
        even += np.array([(status.holdout > 0) * (1 - status.holdout), 1]) * evenly

        status, overall = site.campaign.status(), site.shares @ rates
        scores.best += near_nine_tenths(status, values * overall)
        scores.rate += [arm.lower < overall[ADS.index(arm.id)] < arm.upper for arm in status.arms]
        if len(rates) > 1 and step % 3 == 0:
            segment = site.rng.choice(len(rates), p=site.shares)
            local = site.campaign.status(context={"segment": str(segment)})
            scores.best_in_segment += near_nine_tenths(local, values * rates[segment])
        if status.settled and not is_settled:
            is_settled = True
            scores.stopping_cost.append(1 - (values * overall)[ADS.index(status.leader)] / (values * overall).max())
    scores.settled.append(is_settled)
    for lift, ratios, gains, gain, base in (
        (status.lift, scores.lift, scores.gained, gained[0], even[0]),
        (status.modelled_lift, scores.modelled_lift, scores.modelled_gained, gained[1], even[1]),
    ):
        ratios.append(bool(lift and lift.lower < gain / base < lift.upper))
        gains.append(bool(lift and lift.gained_lower < gain < lift.gained_upper))


def percent(items: list[Any], digits: int = 0) -> str:
    return f"{np.mean(items):.{digits}%}" if items else "-"


def worlds(options: argparse.Namespace) -> None:
    rows, everything = [], Scores()
    for number, world in enumerate([*WORLDS, "all"]):
        scores = everything if world == "all" else Scores()
        for run in range(options.runs if world in WORLDS else 0):
            play(world, 2 * (options.seed + number * options.runs + run), options.pages, scores)
        for name, items in vars(scores).items() if world in WORLDS else ():
            getattr(everything, name).extend(items)
        *shares, costs = vars(scores).values()
        error = f"{np.std(costs) / np.sqrt(len(costs)):.2%}" if costs else "-"
        cells = (percent(items, int(world == "all")) for items in shares)
        rows.append([world, *cells, f"{percent(costs, 2)} ± {error}", f"{len(scores.best):,}"])
    print_table(["world", *vars(everything), "moments near 0.9"], rows)


def alarms(options: argparse.Namespace) -> None:
    """The share of runs in which each warning is ever given. Each is a launch: 50 looks, five minutes apart."""
    rows, rng = [], np.random.default_rng(options.seed)
    delays = {
        "none": None,
        "10 minutes": lambda: rng.exponential(600),
        "1 to 3 hours": lambda: rng.uniform(3_600, 10_800),
    }
    cases = [(world, "none") for world in (*HEALTHY, "bots", "break")] + [("still", name) for name in list(delays)[1:]]
    for number, (world, delay) in enumerate(cases):
        fired = Counter[str]()
        for run in range(options.runs):
            site, codes = Site(world, 2 * (options.seed + number * options.runs + run), STEPS, RATE), set[str]()
            for step in range(STEPS):
                site.serve(step, options.pages // STEPS, 300.0, delays[delay])
                codes.update(warning.code for warning in site.campaign.status().warnings)
            fired.update(codes)
        rows.append([world, delay, *(f"{fired[code] / options.runs:.0%}" for code in ALARMS)])
    print_table(["world", "delay", *ALARMS], rows)


def _cases() -> Iterator[tuple[str, list[dict[str, Any]], dict[str, Any], dict[str, Any]]]:
    """A name, the arms, the settings, and what is asked of each decision."""
    tied = [{"id": ad} for ad in "abcd"]
    known = [
        {"id": ad, "impressions": 400, "clicks": clicks} for ad, clicks in zip("abcd", (24, 24, 22, 9), strict=True)
    ]
    limited = [known[0] | {"max_share": 0.3}, known[1], known[2], known[3] | {"min_share": 0.15}]
    amounts = [arm | {"reward_sum": 9.0 * arm["clicks"], "reward_squares": 120.0 * arm["clicks"]} for arm in known]
    yield "new ads", tied, {}, {}
    yield "two tied leaders", known, {}, {}
    yield "new ads in 3 slots", tied, {}, {"slots": 3}
    yield "3 slots", known, {}, {"slots": 3}
    yield "eligible", known, {}, {"eligible": list("acd")}
    yield "numeric rewards", amounts, {"rewards": "numeric"}, {}
    yield "share limits", limited, {}, {}
    yield "share limits, 2 slots", limited, {}, {"slots": 2}


def _first_pages(arms: Any, settings: Any, asked: Any, seed: int, count: int) -> list[float]:
    """Many campaigns in one state each fill a page. Each ad and position has a z: its count against its propensity."""
    logged = defaultdict(list)
    for copy in range(count):
        campaign = gittins.Campaign(arms, seed=seed + copy, **settings)
        campaign.decide(**asked)
        for row in campaign.log():
            logged[row.arm, row.position].append(row.propensity)
    chances = {key: np.mean(seen) for key, seen in logged.items()}
    return [(len(logged[key]) - count * p) / np.sqrt(max(count * p * (1 - p), 1e-6)) for key, p in chances.items()]


def _long_run(arms: Any, settings: Any, asked: Any, seed: int, pages: int) -> list[float]:
    """With a holdout, an ad's rows in one position add up to the pages, if each counts as 1 ÷ its propensity."""
    rng, rates = np.random.default_rng(seed), {"a": 0.06, "b": 0.06, "c": 0.055, "d": 0.03}
    campaign, weights = gittins.Campaign(arms, seed=seed, clock=lambda: 0.0, holdout=0.2, **settings), defaultdict(list)
    for _ in range(pages // 100):
        clicked = [made.id for made in campaign.decide(100, **asked).decisions if rng.random() < rates[made.arm]]
        campaign.click(clicked, rng.lognormal(2.0, 0.6, len(clicked)).tolist() if settings else None)
    for row in campaign.log():
        weights[row.arm, row.position].append(1 / row.propensity)
    return [(sum(own) - pages) / np.sqrt(np.dot(own, own) - sum(own)) for own in weights.values()]


def propensities(options: argparse.Namespace) -> None:
    """If the propensities are right, each z is standard normal."""
    rows = []
    for number, (name, *case) in enumerate(_cases()):
        seed = options.seed + 10**6 * number
        found = _first_pages(*case, seed, 2_000), _long_run(*case, seed, options.pages)
        rows.append([name, *(cell for z in found for cell in (str(len(z)), f"{np.abs(z).max():.1f}"))])
    print_table(["case", "first pages: pairs", "largest |z|", "long run: pairs", "largest |z|"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (worlds, alarms, propensities)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--pages", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=7001)
    given = parser.parse_args()
    for name in given.parts or parts:
        parts[name](given)
