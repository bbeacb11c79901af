"""Daily weights' lost clicks against those of daily Thompson weights.

python benchmarks/daily.py [worlds] [days] [sizes] [routes] [--runs 400] [--seed 7001]

Each run is cut into daily batches. The first day is an even split for both, and its loss counts. Thompson's weights
are each ad's probability of being best, under uniform priors that never forget. The policy's constants were chosen on
other seeds than this default one.
"""

import argparse
import contextlib
import io
import json
import tempfile
import timeit
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from gittins import Campaign
from gittins._base.arrays import Floats, Integers
from gittins.cli import main as command
from gittins.cli.output import print_table
from gittins.simulation import WORLDS, typical_rates
from traffic import geometric_mean, ratio_error

DAY, MOMENTS = 86_400, 50  # a day's rate is the mean over so many moments
TEN_WORLDS = list(WORLDS)[:10]


class Setting(NamedTuple):
    ads: int = 8
    rate: float = 0.015
    impressions: int = 500_000
    days: int = 14
    day_effect: float = 0.0  # the deviation of an independent factor that all ads share each day, as a logarithm

    @property
    def batch(self) -> int:
        return self.impressions // self.days


# Gives tomorrow's impressions from each day's impressions and clicks so far, which have the shape (days, ads).
Player = Callable[[Integers, Integers], Integers]


def thompson(setting: Setting) -> Player:
    def play(shown: Integers, clicks: Integers) -> Integers:
        alpha, beta = (1.0 + each.sum(axis=0)[:, None] for each in (clicks, shown - clicks))
        low, high = (special.betaincinv(alpha, beta, tail).max() for tail in (1e-6, 1.0 - 1e-6))
        below = special.betainc(alpha, beta, np.linspace(low, high, 129))
        middles = np.maximum(0.5 * (below[:, 1:] + below[:, :-1]), 1e-300)
        chances = (np.diff(below) * middles.prod(axis=0) / middles).sum(axis=1)
        return np.diff(np.round(np.append(0.0, chances.cumsum()) / chances.sum() * setting.batch)).astype(int)

    return play


def campaign(setting: Setting, budget: bool, dated: bool = True) -> Player:
    """Through `add_counts` and `allocate`. Unless counts are `dated`, only the clock tells the days apart."""
    now = [0.0]
    ads = [{"id": str(ad)} for ad in range(setting.ads)]
    ours = Campaign(ads, budget=setting.impressions if budget else None, clock=lambda: now[0])

    def play(shown: Integers, clicks: Integers) -> Integers:
        now[0] = float(len(shown) * DAY)
        rows = zip(ads, shown[-1].tolist(), clicks[-1].tolist(), strict=True)
        counts = [ad | {"impressions": impressions, "clicks": won} for ad, impressions, won in rows]
        ours.add_counts(f"day {len(shown)}", counts, time=now[0] - DAY if dated else None)
        return np.array(list(ours.allocate(setting.batch).values()))

    return play


def weights(setting: Setting, budget: bool, folder: Path) -> Player:
    """Through `gittins weights`, on an export of the last seven days and a history. The printed weights are served."""
    export, history = folder / "export.csv", folder / "history.csv"
    history.unlink(missing_ok=True)

    def play(shown: Integers, clicks: Integers) -> Integers:
        days = [(day, date(2026, 3, 1) + timedelta(day)) for day in range(len(shown))][-7:]
        rows = (f"{on},ad {ad},{shown[d, ad]},{clicks[d, ad]}" for d, on in days for ad in np.flatnonzero(shown[d]))
        export.write_text("\n".join(["Day,Ad,Impressions,Clicks", *rows]))
        left = ["--days-left", str(setting.days - len(shown))] * budget
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(io.StringIO()) as said:
            if command(["weights", str(export), "--history", str(history), "--json", *left]):
                raise RuntimeError(said.getvalue())
        found = json.loads(printed.getvalue())["weights"]
        return np.round([setting.batch * found[f"ad {ad}"] for ad in range(setting.ads)]).astype(int)

    return play


def daily_rates(world: str, setting: Setting, rates: Floats, rng: np.random.Generator) -> Floats:
    """(days, ads)"""
    times = (np.arange(setting.days * MOMENTS) + 0.5) / (setting.days * MOMENTS)
    logs = np.zeros((len(times), len(rates)))
    logs += sum(part(rng, times)[:, None] for part in WORLDS[world].level)
    logs += sum(part(rng, times, rates) for part in WORLDS[world].arms)
    days = (rates * np.exp(logs)).reshape(setting.days, MOMENTS, -1).mean(axis=1)
    return np.asarray(np.minimum(days * np.exp(rng.normal(0.0, setting.day_effect, (setting.days, 1))), 0.95))


def lost_clicks(world: str, setting: Setting, new_player: Callable[[Setting], Player], runs: int, seed: int) -> Floats:
    """(runs, days), against each day's best ad. Every player meets the same rates and the same luck."""
    lost, seed = np.empty((runs, setting.days)), seed + TEN_WORLDS.index(world)
    for run, first_rates in enumerate(typical_rates(runs, seed, setting.ads, setting.rate)):
        rng, play = np.random.default_rng([seed, run]), new_player(setting)
        rates = daily_rates(world, setting, first_rates, rng)
        luck, shown, clicks = rng.random(rates.shape), np.zeros(rates.shape, int), np.zeros(rates.shape, int)
        for day in range(setting.days):
            shown[day] = play(shown[:day], clicks[:day]) if day else setting.batch // setting.ads
            clicks[day] = stats.binom.ppf(luck[day], shown[day], rates[day])
        lost[run] = (shown * (rates.max(axis=1, keepdims=True) - rates)).sum(axis=1)
    return lost


def compare(
    title: str, setting: Setting, players: dict[str, Any], runs: int, seed: int, worlds: list[str] = TEN_WORLDS
) -> None:
    """Prints each player's lost clicks over Thompson's. The last two columns are of the first player."""
    rows, errors = [], []
    for world in worlds:
        theirs, *ours = (lost_clicks(world, setting, each, runs, seed) for each in (thompson, *players.values()))
        ratios = [lost.sum() / theirs.sum() for lost in ours]
        later = ours[0][:, 1:].sum() / theirs[:, 1:].sum()
        rows.append((world, theirs.sum() / runs, theirs[:, 0].sum() / theirs.sum(), *ratios, later))
        errors.append(ratio_error(ours[0].sum(axis=1), theirs.sum(axis=1)) / ratios[0])
    rows.append(("geometric mean", *map(geometric_mean, list(zip(*rows, strict=True))[1:])))
    errors.append(float(np.linalg.norm(errors)) / len(errors))
    print_table(
        (title, "Thompson loses", "day 1 alone", *players, "after day 1", "error"),
        (
            (name, f"{lost:,.0f}", *(f"{ratio:.3f}" for ratio in ratios), f"{error:.1%}")
            for (name, lost, *ratios), error in zip(rows, errors, strict=True)
        ),
    )
    print(flush=True)


BUDGETS = {"budget": partial(campaign, budget=True), "no budget": partial(campaign, budget=False)}


def worlds(runs: int, seed: int) -> None:
    compare("worlds", Setting(), BUDGETS, runs, seed)


def days(runs: int, seed: int) -> None:
    for effect in (0.18, 0.4):
        compare(f"day effects of {effect:.0%}", Setting(day_effect=effect), BUDGETS, runs, seed, SOME_WORLDS)


def sizes(runs: int, seed: int) -> None:
    for title, setting in SIZES.items():
        compare(title, setting, {"budget": BUDGETS["budget"]}, runs // (1 + setting.ads // 50), seed, SOME_WORLDS)


def routes(runs: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        players = {
            "dated counts": BUDGETS["budget"],
            "by the clock": partial(campaign, budget=True, dated=False),
            "command": partial(weights, budget=True, folder=Path(folder)),
        }
        compare("routes", Setting(), players, runs, seed)


SOME_WORLDS = ["still", "wander", "break", "rise"]
SIZES = {
    "2 ads": Setting(ads=2),
    "50 ads": Setting(ads=50),
    "30,000 impressions": Setting(impressions=30_000),
    "20 million impressions": Setting(impressions=20_000_000),
    "rates of 0.1%": Setting(rate=0.001),
    "rates of 30%, 20,000 impressions": Setting(rate=0.3, impressions=20_000),
    "60 days, 2 million impressions": Setting(days=60, impressions=2_000_000),
}


def run() -> Iterator[tuple[str, float, str]]:
    for ads, count in ((8, 35_000), (10_000, 10**12)):
        rng, ours = np.random.default_rng(0), Campaign([{"id": str(ad)} for ad in range(ads)])
        rates = typical_rates(1, 0, ads)[0]
        for day in range(14):
            clicks = rng.binomial(5_000, rates).tolist()
            counts = [{"id": str(ad), "impressions": 5_000, "clicks": won} for ad, won in enumerate(clicks)]
            ours.add_counts(f"day {day}", counts, time=day * DAY)
        took = min(timeit.repeat(partial(ours.allocate, count), number=1, repeat=5))
        yield f"Campaign.allocate({count:,}), with {ads:,} ads and 14 days", 1e3 * took, "ms"


def main() -> None:
    parts = {"worlds": worlds, "days": days, "sizes": sizes, "routes": routes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=7_001)
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options.runs, options.seed)


if __name__ == "__main__":
    main()
