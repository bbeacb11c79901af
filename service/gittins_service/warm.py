"""Calls every kernel that a request can reach, so that nothing compiles once the service is ready."""

import math

import numpy as np

from gittins import markov
from gittins.arms import Arm
from gittins.campaigns import status
from gittins.campaigns.campaign import configured
from gittins.campaigns.events import Click, Decide, Void
from gittins.campaigns.marks import Marks
from gittins.campaigns.settings import ArmSettings, Settings
from gittins.choosing import Batch, Contest
from gittins.lookup import Tables
from gittins.query import DEFAULT
from gittins.solvers import bernoulli, gaussian


def warm_up(tables: Tables) -> None:
    bernoulli.solve(1.0, 1.0, 0.999, math.inf, DEFAULT)
    gaussian.solve(1.0, math.inf, 0.5, math.inf, DEFAULT)
    markov.indices(np.eye(2), [0.0, 1.0], 0.5)
    Contest(tables, [Arm("a")], None, None, None, None)
    batch = Batch(tables, [Arm("a")], 1, None, None, None, None)
    batch.answers.solved()
    batch.allocation()

    campaign, marks = configured(None, "warm", Settings(), [ArmSettings("a")], 0.0), Marks({})
    made = [Decide(tables.book).apply(campaign, marks, 0.0).decisions[0].id]
    Click(made).apply(campaign, marks, 0.0)
    Void(made).apply(campaign, marks, 0.0)
    status.describe(campaign, tables.book, None)
