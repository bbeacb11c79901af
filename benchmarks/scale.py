"""A store at the limit of 100,000 campaigns, and one campaign after a year."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from gittins._base.validation import checked
from gittins.campaigns.edits import ALWAYS
from gittins.campaigns.events import Click
from gittins.campaigns.store import schema
from gittins.campaigns.store.commit import DEFERRED, Request
from gittins.campaigns.store.transaction import MAX_CAMPAIGNS, Transaction
from gittins.results.settings import CampaignDefinition
from processes import Server
from stores import Store
from timing import Figures, ads, load, megabytes, seconds

_DAY = 86_400


def run() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        yield from _a_year(Store(str(Path(folder, "year.db"))))
        yield from _full_store(Path(folder, "full.db"))


def _a_year(store: Store) -> Figures:
    """Ten ads and twelve segments, with 1,000 pages an hour."""
    rng = np.random.default_rng(0)
    rates = dict(zip("abcdefghij", 0.015 * rng.lognormal(0, 0.3, 10), strict=True))
    store.put(rates, holdout=0.05)
    for day in range(1, 366):
        for hour in range(24):
            store.now += 3_600
            made = store.decide(count=1_000, context={"region": str(hour % 12)})
            store.do(
                Click([each.id for each, draw in zip(made, rng.random(1_000), strict=True) if draw < rates[each.arm]])
            )
        store.do(Transaction.prune, "")
        if day in (7, 365):
            held = store.committer._cache["c"]
            yield f"after {day} days of 24,000 pages: the snapshot", held.snapshot_bytes / 1e3, "kB"
            yield "  a fit", seconds(partial(held.state.fresh_model, store.now)) * 1e3, "ms"
            yield "  a status from the store", seconds(partial(store.reader.status, "c")) * 1e3, "ms"
            yield "  its whole timeline", seconds(partial(store.reader.timeline, "c")) * 1e3, "ms"
            for what, table in (("timeline", schema.timelines), ("log", schema.log_chunks)):
                size = store.scalar(sa.select(sa.func.sum(sa.func.length(table.c.content))))
                yield f"  the stored {what}", (size or 0) / 1e3, "kB"
    store.close()


def _full_store(path: Path) -> Figures:
    store, names = Store(str(path)), [f"c{number}" for number in range(MAX_CAMPAIGNS)]
    definition = checked(CampaignDefinition, {"arms": [arm.as_dict() for arm in ads(10)]})
    store.now, started, made = time.time(), time.perf_counter(), 0
    while some := names[made : made + 50]:
        puts = [
            Request(name, partial(Transaction.put, name=name, definition=definition, precondition=ALWAYS))
            for name in some
        ]
        made += sum(result is not DEFERRED for result in store.committer.run(puts))
    store.close()
    yield f"{MAX_CAMPAIGNS:,} campaigns of ten ads: storing each", (time.perf_counter() - started) / made * 1e3, "ms"
    yield "  on disk", path.stat().st_size / 1e6, "MB"
    started = time.perf_counter()
    with Server("--state", path) as server:
        server.http.post("/v1/campaigns/c7/choose").raise_for_status()
        yield "  from the start to the first decision", time.perf_counter() - started, "s"
        yield "  memory then", megabytes(server.process.pid), "MB"
        for asked in ("/v1/overview", "/v1/overview?search=999&sort=name", "/metrics"):
            yield f"  {asked}", seconds(partial(server.http.get, asked)) * 1e3, "ms"
        spread = load(server.url, [f"/v1/campaigns/{name}/choose" for name in names], {}, duration=45)
        yield "  single decisions over all of them", spread.rate, "a second"
        yield "  peak memory", megabytes(server.process.pid), "MB"
