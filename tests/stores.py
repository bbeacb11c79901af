"""A real store, driven without a server, under a clock that the tests move."""

import sqlalchemy as sa

from gittins._base.validation import checked
from gittins.campaigns.edits import Precondition
from gittins.campaigns.events import AddCounts, Decide
from gittins.campaigns.store import schema
from gittins.campaigns.store.commit import DEFERRED, Committer, Request
from gittins.campaigns.store.database import Database
from gittins.campaigns.store.reader import Reader
from gittins.results.edits import GivenPatch
from gittins.results.settings import CampaignDefinition, CountsBatch
from gittins.tables.loading import default_tables


def tables():
    return default_tables().packed


def counts(batch_id, arms, **fields):
    """`arms` maps ids to (impressions, clicks)."""
    listed = [{"id": arm, "impressions": shown, "clicks": clicks} for arm, (shown, clicks) in arms.items()]
    return AddCounts(checked(CountsBatch, {"batch_id": batch_id, "arms": listed, **fields}))


def reasons(receipt):
    return [rejection.reason for rejection in receipt.rejected]


class Store:
    """Setting `now` lets time pass. `skew` is how wrong the wall clock is."""

    def __init__(self, place, cache_megabytes=100):
        self.place, self.cache_megabytes, self.now, self.skew = place, cache_megabytes, 1_700_000_000.0, 0.0
        self.open()

    def open(self):
        self.database = Database(self.place)
        self.committer = Committer(
            self.database, tables, lambda: self.now + self.skew, lambda: self.now, self.cache_megabytes
        )
        self.reader = Reader(self.database, tables, lambda: self.now + self.skew)
        self.committer.run([])

    def close(self):
        self.committer.close()
        self.database.close()

    def reopen(self):
        self.close()
        self.open()

    def run(self, works, name="c"):
        """In one commit, unless that would take too long."""
        results = self.committer.run([Request(name, work) for work in works])
        done = [result for result in results if result is not DEFERRED]
        return done + self.run(works[len(done) :], name) if len(done) < len(works) else done

    def do(self, work, name="c"):
        (result,) = self.run([work], name)
        if isinstance(result, Exception):
            raise result
        return result

    def put(self, arms="abc", name="c", **settings):
        arms = [{"id": arm} if isinstance(arm, str) else arm for arm in arms]
        definition = checked(CampaignDefinition, {"arms": arms, **settings})

        def put_with_a_seed(commit):
            is_new, edited = name not in commit._cache, commit.put(name, definition, Precondition())
            if is_new:
                commit._cache[name].state.totals["stream"] = 1
            return edited

        return self._edit(put_with_a_seed, name)

    def patch(self, name="c", **patch):
        return self._edit(lambda commit: commit.patch(name, checked(GivenPatch, patch), Precondition()), name)

    def _edit(self, work, name):
        status, summary = self.do(work, name).described(tables())
        self.do(lambda commit: commit.save_summaries([summary]), "")
        return status

    def log(self, name="c", limit=10_000):
        rows, after = [], ""
        while after is not None:
            page = self.reader.log(name, after, limit)
            rows, after = rows + page.rows, page.next
        return rows

    def delete(self, name="c"):
        return self.do(lambda commit: commit.delete(name, Precondition()), name)

    def status(self, name="c"):
        return self.reader.status(name, with_history=True)

    def counts(self, name="c"):
        return {arm.id: (arm.impressions, arm.clicks) for arm in self.status(name).arms}

    def decide(self, name="c", **asked):
        return self.do(Decide(**asked), name).decisions

    def one(self, arm, name="c"):
        return self.decide(name, eligible=[arm])[0].id

    def scalar(self, query):
        with self.database.engine.connect() as connection:
            return connection.scalar(query)

    def seen_events(self):
        return self.scalar(sa.select(sa.func.count()).select_from(schema.seen_events))
