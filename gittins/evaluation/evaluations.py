"""`evaluate` and `compare`: from a log and policies to evaluations."""

import os
from collections.abc import Iterable, Mapping
from reprlib import repr as quote
from tempfile import SpooledTemporaryFile
from typing import Any

from gittins._base import checks
from gittins.errors import InputError
from gittins.evaluation.estimators import tally
from gittins.evaluation.impressions import MAX_POSITION, Impressions
from gittins.evaluation.policies import Chooser, Policy, chooser, is_ad
from gittins.evaluation.results import Evaluation
from gittins.evaluation.sources import LogFile
from gittins.evaluation.support import Support
from gittins.evaluation.targets import EvenSplit, EveryAd, Ruled, Target
from gittins.evaluation.verdicts import Judge

Log = str | os.PathLike[str] | LogFile | Iterable[Any]
MIN_CLICKS = 10
_IN_MEMORY = 1 << 24  # bytes of impressions, past which they go to disk


def evaluate(
    log: Log, policy: Policy = None, *, position: int | None = None, min_clicks: int = MIN_CLICKS
) -> Evaluation:
    """What `policy` would have earned per impression on the log's traffic, beside what the logged policy did earn.

    `log` is the path of a CSV, Parquet or .xlsx file, a `LogFile`, an Arrow table or data frame, or an iterable of
    `LogRow`s or dicts, as `Campaign.log()` gives. It is read once. `policy` is one of these:

    - None, for an even split among the ads that could be chosen
    - an ad's id, or a dict of ids and shares that add up to 1
    - a dict from the values of the context's only field to ids, or a `BySegment`
    - a list with an id for each position
    - a function from a context to an id, or to a dict of shares. It also gets `position` if it has that parameter

    `position` keeps only the impressions of that slot. Where the log cannot support the question, as with no holdout
    or with fewer than `min_clicks` clicks, the result has a `reason` and no estimates. A log that cannot be read, or
    a policy that gives no answer, raises `InputError`.

    >>> log = [{"arm": "ab"[i % 2], "propensity": 0.5, "reward": i % 10 == 0} for i in range(1000)]
    >>> found = evaluate(log, "a")
    >>> round(found.self_normalised.mean, 3), round(found.logged.mean, 3)
    (0.2, 0.1)
    >>> evaluate(log, "c").reason
    "The log never shows the ad 'c'."
    """
    return compare(log, [policy], position=position, min_clicks=min_clicks)[0]


def compare(
    log: Log,
    policies: Iterable[Policy] | None = None,
    *,
    position: int | None = None,
    min_clicks: int = MIN_CLICKS,
) -> list[Evaluation]:
    """Evaluate several policies in one reading of the log: by default the even split, and then each ad alone.

    The arguments and errors are those of `evaluate`. The result has an evaluation for each policy, in order.

    >>> log = [{"arm": "ab"[i % 2], "propensity": 0.5, "reward": i % 10 == 0} for i in range(1000)]
    >>> [found.policy for found in compare(log)]
    ['even split', 'always a', 'always b']
    """
    position = None if position is None else checks.whole(position, "position", 1, MAX_POSITION)
    min_clicks = checks.whole(min_clicks, "min_clicks", 1)
    if isinstance(policies, str | Mapping) or not isinstance(policies, Iterable | None):
        raise InputError(f"must be a list of policies, not {quote(policies)}", "policies")
    asked = None if policies is None else [_understood(policy) for policy in policies]
    choosers = [each for each in asked or () if isinstance(each, Chooser)]

    with SpooledTemporaryFile(_IN_MEMORY) as file:
        impressions = Impressions(log, choosers, position, file)
        if asked is None:
            asked = [None, *sorted(impressions.arms, key=lambda ad: (len(ad) * ad.isdecimal(), ad))]
        if not impressions.count:
            reason = f"The log has no impressions{f' in position {position}' if position else ''}."
            return [Evaluation(_name(each), reason=reason) for each in asked]
        return _evaluations(impressions, asked, choosers, position, min_clicks)


def _understood(policy: Policy) -> str | Chooser | None:
    return None if policy is None else str(policy) if is_ad(policy) else chooser(policy)


def _name(policy: str | Chooser | None) -> str:
    return "even split" if policy is None else f"always {policy}" if isinstance(policy, str) else policy.name


def _evaluations(
    log: Impressions, asked: list[str | Chooser | None], choosers: list[Chooser], position: int | None, min_clicks: int
) -> list[Evaluation]:
    support = Support(log)
    ruled = {
        each: Ruled(log, [rules[number] for rules in log.cases], support.barred) for number, each in enumerate(choosers)
    }
    targets: dict[Chooser | str, Target] = dict(ruled.items())
    if None in asked:
        targets["even"] = EvenSplit(log, support.barred)
    if any(isinstance(each, str) for each in asked):
        targets["fixed"] = EveryAd(log)
    explored, found = tally(log, support, list(targets.values()))
    tallies, judge = dict(zip(targets, found, strict=True)), Judge(log, support.barred, explored, min_clicks, position)

    def verdict(policy: str | Chooser | None) -> Evaluation:
        if policy is None:
            return judge.even_split(_name(policy), tallies["even"][0])
        if isinstance(policy, str):
            return judge.fixed_ad(_name(policy), policy, tallies["fixed"])
        return judge.ruled(_name(policy), policy, ruled[policy], tallies[policy][0])

    return list(map(verdict, asked))
