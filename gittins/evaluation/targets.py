"""The policies under evaluation, as each sees a block of the log. One target may hold many policies."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gittins._base.arrays import Floats, Integers
from gittins.evaluation.impressions import Impressions
from gittins.evaluation.outcomes import Block, OutcomeModel
from gittins.evaluation.policies import Rule
from gittins.evaluation.support import Flags


class View(NamedTuple):
    """The rows that can speak for a target's policies."""

    block: Block
    policy: Integers  # (rows,): the only policy that might have shown the row's ad
    chance: Floats  # (rows,): that it would have
    active: Flags  # (policies,): those for which the rows can speak
    predicted: Floats  # (policies,): the earnings of the policy's own ads, summed over the rows


def _single(block: Block, chance: Floats, predicted: float) -> View:
    return View(block, np.zeros(len(chance), int), chance, np.ones(1, bool), np.array([predicted]))


class EvenSplit:
    """Each ad that could be chosen is as likely as the next."""

    policies = 1

    def __init__(self, log: Impressions, barred: Flags) -> None:
        self._counted, self._barred = "eligible" in log.roles, barred

    def view(self, block: Block, playing: Flags, model: OutcomeModel) -> View:
        segment, arms = block.rows["segment"], np.flatnonzero(playing)
        present = np.flatnonzero(np.bincount(segment))
        allowed, counts = ~self._barred[np.ix_(present, arms)], np.ones(len(self._barred))
        counts[present] = np.maximum(allowed.sum(axis=1), 1)
        eligible = block.rows["eligible"] if self._counted else counts[segment]
        known = eligible == counts[segment]  # elsewhere we cannot name the ads, so the model treats all alike
        rows = np.bincount(segment, known)[present, None]
        bases = np.bincount(segment, known * block.base).astype(float)[present, None]
        by_segment = (model.earnings(present[:, None], arms, bases, rows) * allowed).sum(axis=1) / counts[present]
        block = block._replace(shown=np.where(known, block.shown, block.usual))
        return _single(block, 1.0 / eligible, by_segment.sum() + block.usual[~known].sum())


class EveryAd:
    """For each ad, the policy of showing only that one."""

    def __init__(self, log: Impressions) -> None:
        self.policies = len(log.arms)

    def view(self, block: Block, playing: Flags, model: OutcomeModel) -> View:
        segment, arms, predicted = block.rows["segment"], np.flatnonzero(playing), np.zeros(self.policies)
        present = np.flatnonzero(np.bincount(segment))
        rows = np.bincount(segment)[present, None]
        bases = np.bincount(segment, block.base).astype(float)[present, None]
        predicted[arms] = model.earnings(present[:, None], arms, bases, rows).sum(axis=0)
        return View(block, block.rows["arm"].astype(int), np.ones(len(segment)), playing, predicted)


class Ruled:
    """A policy with a rule for each case. A row can speak for it when every ad in the row's rule is playing.

    It notes which cases `matched` a row, and the first segment and arm that it asked for but are `barred`.
    """

    policies = 1

    def __init__(self, log: Impressions, rules: list[Rule], barred: Flags) -> None:
        self.rules, self._barred = rules, barred
        self.matched = np.zeros(len(rules), bool)
        self.barred: tuple[int, int] | None = None
        unknown = len(log.arms)  # stands for any ad that the log lacks
        arms = [log.arms.get(ad, unknown) for rule in rules for ad, _ in rule.chances]
        cases = np.repeat(np.arange(len(rules)), [len(rule.chances) for rule in rules])
        chances = [chance for rule in rules for _, chance in rule.chances]
        self._chances = csr_array((chances, (cases, arms)), (len(rules), unknown + 1))

    def view(self, block: Block, playing: Flags, model: OutcomeModel) -> View:
        covered = (self._chances @ np.append(~playing, True) == 0.0)[block.rows["case"]]
        if not covered.all():
            block = Block(*(part.compress(covered) for part in block))
        if not len(rows := block.rows):
            return _single(block, np.zeros(0), 0.0)
        chance, segments = self._chances[rows["case"], rows["arm"]], len(self._barred)
        self.matched[rows["case"][chance > 0.0]] = True
        pairs, pair = np.unique(rows["case"].astype(int) * segments + rows["segment"], return_inverse=True)
        wanted = self._chances[pairs // segments].tocoo()
        segment = (pairs % segments)[wanted.row]
        for at in np.flatnonzero(self._barred[segment, wanted.col])[:1]:
            self.barred = self.barred or (int(segment[at]), int(wanted.col[at]))
        counts, bases = (np.bincount(pair, term)[wanted.row] for term in (None, block.base))
        return _single(block, chance, (wanted.data * model.earnings(segment, wanted.col, bases, counts)).sum())


Target = EvenSplit | EveryAd | Ruled
