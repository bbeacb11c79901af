"""Calls every kernel that a request can reach, so that nothing compiles once the service is ready."""

import math
import subprocess
import sys

import numpy as np
from numba.core import event

from gittins import markov
from gittins.arms import Arm
from gittins.campaigns import status
from gittins.campaigns.allocation import allocation_of
from gittins.campaigns.edits import edited
from gittins.campaigns.events import Click, Decide, Void
from gittins.campaigns.idempotency import SeenEvents
from gittins.policy import defaults, model
from gittins.policy.allocate import PendingAllocation
from gittins.policy.choose import PendingChoice
from gittins.policy.fitting import fitted
from gittins.policy.standings import standings
from gittins.results.settings import ArmSettings, CampaignDefinition
from gittins.solvers import bernoulli, gaussian
from gittins.solvers.posteriors import BETA
from gittins.solvers.query import DEFAULT
from gittins.tables.loading import Tables, default_tables
from gittins_service.logs import log


class _NotCachedError(Exception):
    pass


class _StopCompiling(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        raise _NotCachedError

    def on_end(self, _: object) -> None:
        pass


def fill_cache(tables: Tables) -> None:
    """Compile what the cache lacks in other processes, side by side. A compiler never gives its memory back."""
    try:
        with event.install_listener("numba:compile", _StopCompiling()):
            warm_up(tables)
    except _NotCachedError:
        log.info("compiling, which happens once after an install and takes about a minute")
        for stage in _STAGES:
            for child in [subprocess.Popen([sys.executable, "-P", "-m", __name__, part]) for part in stage]:
                child.wait()


def warm_up(tables: Tables) -> None:
    for part in _PARTS.values():
        part(tables)


def _solvers(_: Tables) -> None:
    for gamma in (0.9, 0.999):  # a certificate from the band, and one from the strip
        bernoulli.solve(1.0, 1.0, gamma, math.inf, DEFAULT)
    gaussian.solve(1.0, math.inf, 0.5, math.inf, DEFAULT)
    markov.indices(np.eye(2), [0.0, 1.0], 0.5)


def _choices(tables: Tables) -> None:
    PendingChoice(tables, [Arm("a")], None, None, None, None)
    batch = PendingAllocation(tables, [Arm("a")], 1, None, None, None, None)
    batch.lookup.solved()
    batch.allocation()
    PendingChoice(tables, [Arm("a", mean=0, n=1)], None, None, None, None)


def _fitting(_: Tables) -> None:
    fitted(defaults.rules(), model.no_evidence(1), 0.0, 0)


def _campaigns(tables: Tables) -> None:
    campaign, seen = edited(None, CampaignDefinition(arms=[ArmSettings("a")]), 0.0).state, SeenEvents()
    made = [each.id for each in Decide(count=100, ranking=True).apply(campaign, seen, tables.packed, 0.0).decisions]
    for feedback in (Click(made), Void(made[:1])):
        feedback.apply(campaign, seen, tables.packed, 0.0)
    status.describe("", campaign, tables.packed, 0.0)
    allocation_of(campaign, tables.packed, 0.0, 100)


def _standings(_: Tables) -> None:
    standings(BETA.states(np.ones(2), np.ones(2)), np.ones(2))


def _shares(tables: Tables) -> None:
    campaign = edited(None, CampaignDefinition(arms=[ArmSettings("a", min_share=0.5)]), 0.0).state
    Decide().apply(campaign, SeenEvents(), tables.packed, 0.0)


# The parts of one stage compile side by side. The last stage calls kernels of the first.
_STAGES = (
    {"solvers": _solvers, "choices": _choices, "fitting": _fitting, "standings": _standings},
    {"campaigns": _campaigns, "shares": _shares},
)
_PARTS = {name: part for stage in _STAGES for name, part in stage.items()}

if __name__ == "__main__":
    for name in sys.argv[1:] or _PARTS:
        _PARTS[name](default_tables())
