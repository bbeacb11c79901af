"""Lookups, choices and readers, called from Python."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import gittins
from gittins.tables.loading import default_tables
from timing import Figures, ads, seconds


def run() -> Figures:
    rng = np.random.default_rng(0)
    yield "index from a lattice", seconds(lambda: gittins.index(12, 90, gamma=0.99)) * 1e6, "us"
    bernoulli = seconds(lambda: gittins.index(47, 12_198, gamma=0.9999))
    yield "index from a surface", bernoulli * 1e6, "us"
    for what, call in (
        ("normal.index", lambda: gittins.normal.index(0.5, 470, 2, gamma=0.9999)),
        ("normal_gamma.index", lambda: gittins.normal_gamma.index(0.5, 470, 234.5, 900, gamma=0.9999)),
    ):
        took = seconds(call)
        yield what, took * 1e6, "us"
        yield "  against index", took / bernoulli, "x the time"
    for surface in default_tables().files[0].surfaces:
        yield f"cells that answer, {surface.name}", 100 * surface.share_within_promise, "%"
    for size in (10**4, 10**6, 10**7):
        wins, losses = rng.integers(1, 200, (2, size)).astype(float)
        n, rate = 10 ** rng.uniform(3, 9, size), 10 ** rng.uniform(-3, -1.3, size)
        for what, call in (
            ("lattice", partial(gittins.index, wins, losses, 0.99)),
            ("surface", partial(gittins.index, n * rate, n * (1 - rate), 0.999999)),
            ("Gaussian surface", partial(gittins.normal.index, rate, n, 1, 0.9999)),
        ):
            yield f"{size:,} states from a {what}", seconds(call) / size * 1e9, "ns a state"

    for count in (10, 100, 10_000):
        arms = ads(count)
        yield f"choose, {count:,} arms at ad scale", seconds(partial(gittins.choose, arms, horizon=1e6)) * 1e6, "us"
        yield "  with the default look-ahead", seconds(partial(gittins.choose, arms)) * 1e6, "us"
        yield "  and its ranking", seconds(lambda arms=arms: gittins.choose(arms).ranking) * 1e6, "us"
        yield "  and its standings", seconds(partial(gittins.choose, arms, standings=True)) * 1e3, "ms"
        for batch in (10**6, 10**9):
            yield f"  allocate {batch:.0e} impressions", seconds(partial(gittins.allocate, arms, batch)) * 1e3, "ms"
        yield "  fit_prior", seconds(partial(gittins.fit_prior, arms)) * 1e3, "ms"
    arms = ads(10)
    thompson = seconds(
        lambda: rng.beta([a.clicks + 1 for a in arms], [a.impressions - a.clicks + 1 for a in arms]).argmax()
    )
    yield "Thompson sampling in NumPy, 10 arms", thompson * 1e6, "us"
    yield "  choose against it, reading the arm", thompson / seconds(lambda: gittins.choose(arms).arm), "x"
    yield "  and the ranking too", thompson / seconds(lambda: gittins.choose(arms).ranking), "x"

    with tempfile.TemporaryDirectory() as folder:
        for rows in (10**5, 10**6):
            log = Path(folder, "log.csv")
            log.write_text("time,ad,click\n" + "".join(f"{i},ad {i % 80},{int(i % 97 == 0)}\n" for i in range(rows)))
            yield f"read_report, a log of {rows:,} rows", seconds(partial(gittins.read_report, log)), "s"
