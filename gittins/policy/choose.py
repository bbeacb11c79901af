"""`choose`: a lookup, then any solves, then a decision; the service runs the same steps.

Where arms have clicks and the tables hold every index, one kernel takes all the steps.
"""

import math
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, Literal, overload

import numpy as np

from gittins._base import checks
from gittins._base.arrays import Floats, Records
from gittins._base.jit import kernel, with_fixed_types
from gittins.arms import Arm, check_arms, check_prior
from gittins.indices.lookup import Lookup
from gittins.policy.arm_posteriors import (
    LEARNT_PRIOR,
    RULES,
    add_prior,
    arm_posteriors,
    click_posteriors,
    click_records,
    discount,
    unbiased_states,
)
from gittins.policy.standings import standings as standings_of
from gittins.results.choices import Choice, ChoiceWithStandings, Ranked, RankedWithStanding, ranked
from gittins.solvers.posteriors import BERNOULLI
from gittins.solvers.query import DEFAULT, PROMISE, check_discount
from gittins.tables import packed
from gittins.tables.loading import Tables, default_tables
from gittins.tables.reading import MISSING

_OPEN_ENDED = math.nan, math.inf  # the γ and horizon that stand for the default look-ahead
_UNDECIDED = -1  # in place of the best arm, until the arms are ranked


@overload
def choose(
    arms: Iterable[Arm],
    *,
    gamma: float | None = ...,
    horizon: float | None = ...,
    prior: Sequence[float] | None = ...,
    seed: int | None = ...,
    standings: Literal[False] = ...,
) -> Choice: ...
@overload
def choose(
    arms: Iterable[Arm],
    *,
    gamma: float | None = ...,
    horizon: float | None = ...,
    prior: Sequence[float] | None = ...,
    seed: int | None = ...,
    standings: Literal[True],
) -> ChoiceWithStandings: ...
@overload
def choose(
    arms: Iterable[Arm],
    *,
    gamma: float | None = ...,
    horizon: float | None = ...,
    prior: Sequence[float] | None = ...,
    seed: int | None = ...,
    standings: bool,
) -> Choice | ChoiceWithStandings: ...
def choose(
    arms: Iterable[Arm],
    *,
    gamma: float | None = None,
    horizon: float | None = None,
    prior: Sequence[float] | None = None,
    seed: int | None = None,
    standings: bool = False,
) -> Choice | ChoiceWithStandings:
    """Choose the arm with the highest score, which is its value times its index.

    Given neither `gamma` nor `horizon`, the look-ahead grows with the evidence, so that learning never stops.

    Args:
        arms: The arms to choose among.
        gamma, horizon: The discount and the pulls left, as for `index`.
        prior: The pair (alpha, beta) to which arms' counts are added. By default it is learnt from the arms.
        seed: Ties break at random, and a seed makes that repeatable.
        standings: Also say which arm leads, and how surely.

    Returns:
        The arm to show, a ranking of all the arms, and the prior that was used.

    Raises:
        InputError: An argument is wrong. The error's `field` names it.

    Example:
        >>> from gittins import Arm, choose
        >>> arms = [Arm("dark", clicks=150, impressions=10_000), Arm("milk", clicks=1, impressions=100)]
        >>> choice = choose(arms, prior=(1, 99), horizon=1e6, standings=True)
        >>> choice.arm, choice.leader
        ('milk', 'dark')
    """
    with_standings = standings is not False and checks.flag(standings, "standings")
    pending = PendingChoice(default_tables(), arms, gamma, horizon, prior, seed)
    if pending.lookup is not None:
        pending.lookup.solved()
    return pending.choice_with_standings() if with_standings else pending.choice()


class PendingChoice:
    """A choice under way: complete `lookup`, which is None if the tables held every index, then take the `choice`."""

    __slots__ = ("_arms", "_best", "_evidence", "_given_prior", "_prior", "_seed", "lookup")
    _prior: list[float] | None
    lookup: Lookup | None

    def __init__(self, tables: Tables, arms: Any, gamma: Any, horizon: Any, prior: Any, seed: Any) -> None:
        self._arms = arms = check_arms(arms)
        self._seed = None if seed is None else checks.seed(seed)
        self._given_prior = prior = None if prior is None else check_prior(prior)
        if arms[0].mean is None:
            (alpha, beta), records = prior or LEARNT_PRIOR, click_records(arms)
            asked, pulls = _OPEN_ENDED if gamma is horizon is None else check_discount(gamma, horizon)
            self._evidence = evidence = np.empty((3, len(arms)))
            complete, self._best, alpha, beta = _from_tables(
                tables.packed, RULES, records, alpha, beta, asked, pulls, evidence
            )
            if complete:
                self._prior, self.lookup = [alpha, beta], None
                return
            found = click_posteriors(records, prior)
        else:
            found = arm_posteriors(arms, prior)
        self._prior, self._best = found.prior, _UNDECIDED
        self.lookup = Lookup(tables, found.states, *discount(gamma, horizon, found, 0), DEFAULT)

    def choice(self) -> Choice:
        if self._best != _UNDECIDED:
            return Choice(self._arms[self._best].id, self._ranking, self._prior)  # type: ignore[arg-type]  # deferred
        ranking = self._ranking()
        return Choice(ranking[0].id, ranking, self._prior)

    def choice_with_standings(self) -> ChoiceWithStandings:
        arms = self._arms
        found = standings_of(unbiased_states(arms, self._given_prior), np.array([arm.value for arm in arms]))
        columns = np.column_stack([found.probability_best, found.expected_loss, found.lower, found.upper])
        by_id = {arm.id: row for arm, row in zip(arms, columns.tolist(), strict=True)}
        ranking = [RankedWithStanding(*vars(entry).values(), *by_id[entry.id]) for entry in self._ranking()]
        leader = min(ranking, key=attrgetter("expected_loss"))
        return ChoiceWithStandings(ranking[0].id, ranking, self._prior, leader.id)

    def _ranking(self) -> list[Ranked]:
        if self.lookup is None:
            means, bonuses, errors = self._evidence.tolist()
        else:
            means, (bonuses, errors) = self.lookup.states.mean.tolist(), self.lookup.bonus_and_error.tolist()
        return ranked(self._arms, means, bonuses, errors, self._seed)


@with_fixed_types
@kernel(release_gil=False, allocates=False)
def _from_tables(
    packed_tables: Floats,
    rules: Records,
    arms: Records,
    alpha: float,
    beta: float,
    gamma: float,
    horizon: float,
    evidence: Floats,
) -> tuple[bool, int, float, float]:
    """Fill the rows (mean, bonus, error) of `evidence` for each CLICK_ARM. A prior or γ of NaN asks for the default.

    Returns whether the tables held every index, the best arm's place or _UNDECIDED if several tie, and the prior.
    """
    means, bonuses, errors = evidence[0], evidence[1], evidence[2]
    alphas, betas = bonuses, errors  # until each is read
    alpha, beta, look_ahead = add_prior(rules, arms, alpha, beta, alphas, betas, means)
    selection = packed.select(packed_tables, BERNOULLI, 1.0 - 1.0 / look_ahead if math.isnan(gamma) else gamma, horizon)
    best, top, tied = 0, -math.inf, False
    for i in range(len(arms)):
        bonus, error, source = packed.read(packed_tables, BERNOULLI, selection, alphas[i], betas[i], math.inf, PROMISE)
        if source == MISSING:
            return False, _UNDECIDED, alpha, beta
        bonuses[i], errors[i], score = bonus, error, arms[i].value * (means[i] + bonus)
        if score >= top:
            best, top, tied = i, score, score == top
    return True, _UNDECIDED if tied else best, alpha, beta
