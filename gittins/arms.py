"""Arms, and what a choice among them returns."""

import reprlib
from dataclasses import dataclass
from typing import Any

from gittins import checks
from gittins.errors import InputError

MAX_ARMS = 10_000
MAX_ID_LENGTH = 1_000
UNIFORM_PRIOR = (1.0, 1.0)


def check_id(value: Any, field: str = "id") -> str:
    """Text that can name an arm, and that JSON and a database can both hold."""
    if not isinstance(value, str) or not 0 < len(value) <= MAX_ID_LENGTH:
        raise InputError(f"must be text of 1 to {MAX_ID_LENGTH:,} characters, not {reprlib.repr(value)}", field)
    if not value.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise InputError("must not hold a NUL or a lone surrogate", field)
    return value


def check_prior(prior: Any) -> tuple[float, float]:
    """A Beta prior, given as the pair (alpha, beta)."""
    try:
        alpha, beta = prior
    except (TypeError, ValueError):
        raise InputError(f"must be a pair (alpha, beta), not {reprlib.repr(prior)}", "prior") from None
    return checks.positive(alpha, "prior"), checks.positive(beta, "prior")


@dataclass(slots=True, init=False)
class Arm:
    """An ad, given by its counts or by its Beta posterior. `value` is the pay per click."""

    id: str
    clicks: int | None
    impressions: int | None
    alpha: float | None
    beta: float | None
    value: float

    def __init__(
        self,
        id: str,
        clicks: int | None = None,
        impressions: int | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        value: float = 1.0,
    ) -> None:
        self.id = check_id(id)
        self.value = checks.number(value, "value", 0.0, 1e30)
        if alpha is None and beta is None:
            if clicks is None and impressions is not None:
                raise InputError("is needed beside impressions", "clicks")
            clicks = 0 if clicks is None else checks.whole(clicks, "clicks")
            impressions = 0 if impressions is None else checks.whole(impressions, "impressions")
            if clicks > impressions:
                raise InputError(f"must not exceed impressions ({clicks} > {impressions})", "clicks")
        elif clicks is None and impressions is None:
            alpha, beta = checks.positive(alpha, "alpha"), checks.positive(beta, "beta")
        else:
            raise InputError("give clicks and impressions, or alpha and beta, but not both", "alpha")
        self.clicks, self.impressions, self.alpha, self.beta = clicks, impressions, alpha, beta
