"""The forms in which a user names a policy, and the rule that each gives for one context and position."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from reprlib import repr as quote
from typing import Any, NamedTuple

from gittins._base import checks
from gittins.errors import InputError

Context = dict[str, str]
Ad = str | int
Answer = Ad | Mapping[Any, float]


@dataclass(frozen=True)
class BySegment:
    """A policy that gives each segment an ad, or a dict of ads and their shares.

    `field` names the context's field, and `ads` maps its values to ads. With several fields, each key is a tuple
    of values. A `field` of None stands for the context's only field. Other visitors get `default`. With no default,
    meeting such a visitor raises `InputError`.

    >>> BySegment("device", {"phone": "dark"}, default="milk").ads
    {'phone': 'dark'}
    """

    field: str | Sequence[str] | None
    ads: Mapping[Any, Answer]
    default: Answer | None = None


Policy = Ad | BySegment | Mapping[Any, Any] | Sequence[Answer] | Callable[..., Answer] | None


class Rule(NamedTuple):
    """The chance of each ad. `segment` is set where the user named one, which the log must then speak for."""

    chances: tuple[tuple[str, float], ...]
    segment: str | None = None


class Chooser(NamedTuple):
    """A policy as a function of context and position. `named` holds the rules of the segments that it names."""

    name: str
    choose: Callable[[Context, int], Rule]
    named: tuple[Rule, ...] = ()


def is_ad(policy: object) -> bool:
    return isinstance(policy, str | Integral) and not isinstance(policy, bool)


def chooser(policy: Policy) -> Chooser:
    """For any policy but the even split and one fixed ad, which need no rules."""
    if isinstance(policy, BySegment):
        return _by_segment(policy)
    if isinstance(policy, Mapping):
        if all(isinstance(answer, str | Mapping) for answer in policy.values()):
            return _by_segment(BySegment(None, policy))
        rule = _rule(policy)
        return Chooser("fixed split", lambda context, position: rule)
    if isinstance(policy, list | tuple) and policy:
        return _by_position([_rule(answer) for answer in policy])
    if callable(policy):
        return _by_function(policy)
    raise InputError(f"must be None, an ad, a list, a dict, a BySegment or a function, not {quote(policy)}", "policy")


def describe(context: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in context.items()) or "with no context"


def as_text(value: object) -> str:
    """A context's value as campaigns spell it, so that True is "true"."""
    return value if isinstance(value, str) else str(value).lower()


def _rule(answer: object, segment: str | None = None) -> Rule:
    if is_ad(answer):
        return Rule(((str(answer), 1.0),), segment)
    if not isinstance(answer, Mapping) or not all(map(is_ad, answer)):
        raise InputError(f"must give an ad's id, or a dict of ids and shares, not {quote(answer)}", "policy")
    shares = {str(ad): checks.number(share, f"policy's share of {ad!r}", 0.0, 1.0) for ad, share in answer.items()}
    if abs((total := math.fsum(shares.values())) - 1.0) > 1e-6:
        raise InputError(f"the shares must add up to 1, not {total:.7g}", "policy")
    return Rule(tuple(sorted((ad, share) for ad, share in shares.items() if share)), segment)


def _by_segment(policy: BySegment) -> Chooser:
    fields = [policy.field] if isinstance(policy.field, str) else list(policy.field or ())
    if not isinstance(policy.ads, Mapping) or not policy.ads:
        raise InputError("must map at least one segment to an ad", "policy")
    rules = {}
    for key, answer in policy.ads.items():
        values = tuple(map(as_text, key if isinstance(key, tuple) else (key,)))
        if len(values) != (len(fields) or 1):
            raise InputError(f"the segment {quote(key)} must have one value for each field that is named", "policy")
        rules[values] = _rule(answer, describe(dict(zip(fields, values, strict=True))) if fields else repr(values[0]))
    default = None if policy.default is None else _rule(policy.default)

    def choose(context: Context, position: int) -> Rule:
        if not fields and len(context) > 1:
            raise InputError(f"the contexts have several fields ({', '.join(context)}); name the one to use", "policy")
        rule = rules.get(tuple(context.get(name, "") for name in fields or context), default)
        if rule is None:
            raise InputError(f"has no ad for the segment {describe(context)}; add one, or give a default", "policy")
        return rule

    return Chooser(f"by {' and '.join(fields) or 'segment'}", choose, tuple(rules.values()))


def _by_position(rules: list[Rule]) -> Chooser:
    def choose(context: Context, position: int) -> Rule:
        if position > len(rules):
            raise InputError(f"has no ad for position {position}; name one for each position in the log", "policy")
        return rules[position - 1]

    return Chooser("by position", choose)


def _by_function(function: Callable[..., Answer]) -> Chooser:
    try:
        signature = inspect.signature(function)
        takes_position = "position" in signature.parameters
        signature.bind({}, **({"position": 1} if takes_position else {}))
    except (TypeError, ValueError):
        raise InputError("must take a context, and may take a parameter named position", "policy") from None

    def choose(context: Context, position: int) -> Rule:
        return _rule(function(dict(context), position=position) if takes_position else function(dict(context)))

    return Chooser(getattr(function, "__name__", "function").strip("<>"), choose)
