"""Arms, and the checks on their fields."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gittins._base import checks
from gittins.errors import InputError, LimitError

MAX_ARMS = 10_000
MAX_ID_LENGTH = 1_000
UNIFORM_PRIOR = (1.0, 1.0)
_VALUE_NOT_GIVEN = float("1")  # told from a 1.0 that was given by its identity


def check_id(value: Any, field: str = "id") -> str:
    """Text that can name an arm, and that JSON and a database can both hold."""
    if not isinstance(value, str) or not 0 < len(value) <= MAX_ID_LENGTH:
        raise InputError(f"must be text of 1 to {MAX_ID_LENGTH:,} characters, not {reprlib.repr(value)}", field)
    if not value.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise InputError("must not hold a NUL or a lone surrogate", field)
    return value


def check_campaign_name(name: Any) -> str:
    """Text that can be one segment of a URL's path."""
    if (
        not (isinstance(name, str) and 0 < len(name) <= 200 and name.isprintable())
        or "/" in name
        or name in (".", "..")
    ):
        raise InputError("must be 1 to 200 printable characters, with no slash, and not . or ..", "name")
    return name


def check_unique(ids: list[str]) -> None:
    """A list of arms' ids must be neither empty nor too long, and hold none twice."""
    if not ids:
        raise InputError("must hold at least one arm", "arms")
    if len(ids) > MAX_ARMS:
        raise LimitError(f"must hold at most {MAX_ARMS:,} arms, not {len(ids):,}", "arms")
    if len(set(ids)) < len(ids):
        first: dict[str, int] = {}
        place = next(place for place, arm in enumerate(ids) if first.setdefault(arm, place) != place)
        raise InputError(f"{ids[place]!r} is used twice", f"arms[{place}].id")


def check_prior(prior: Any) -> tuple[float, float]:
    """A Beta prior, given as the pair (alpha, beta)."""
    try:
        alpha, beta = prior
    except (TypeError, ValueError):
        raise InputError(f"must be a pair (alpha, beta), not {reprlib.repr(prior)}", "prior") from None
    return checks.positive(alpha, "prior"), checks.positive(beta, "prior")


def check_mean(value: Any, field: str = "mean") -> float:
    return checks.number(value, field, -1e30, 1e30)


def check_reward(value: Any, field: str) -> float:
    return checks.number(value, field, -1e15, 1e15)


def check_kappa(value: Any, field: str = "kappa") -> float:
    return checks.positive(value, field, 1e-3, 1e15)


def check_shape(value: Any, field: str = "a") -> float:
    """The shape of a normal-gamma posterior. The next reward is Student's t with 2a degrees of freedom."""
    if checks.number(value, field) <= 0.5:
        raise InputError("no finite index exists at or below 0.5, where the next reward has no mean", field)
    return checks.positive(value, field, 0.51, 1e15)


@dataclass(frozen=True, init=False, repr=False)
class Arm:
    """One option, such as an ad. Give its counts, or else one kind of posterior.

    Args:
        id: The arm's name.
        clicks, impressions: Its counts: its wins, and its wins plus its losses.
        pending: Further impressions whose clicks are still to come. They make the arm less worth trying again, and are
            not taken as misses.
        value: The pay per click, or per unit of reward. The arm's score is its value times its index.
        alpha, beta: A Beta posterior of the click rate.
        mean, n, sigma: A posterior for Gaussian rewards of known variance.
        kappa, a, b: With `mean`, a posterior for Gaussian rewards of unknown variance.

    Raises:
        InputError: An argument is wrong. The error's `field` names it.

    Example:
        >>> from gittins import Arm
        >>> Arm("dark", clicks=19, impressions=1204, value=0.42)
        Arm(id='dark', clicks=19, impressions=1204, value=0.42)
    """

    id: str
    clicks: int | None = None
    impressions: int | None = None
    alpha: float | None = None
    beta: float | None = None
    value: float = 1.0
    mean: float | None = None
    n: float | None = None
    sigma: float | None = None
    kappa: float | None = None
    a: float | None = None
    b: float | None = None
    pending: int = 0

    def __init__(
        self,
        id: str,
        clicks: int | None = None,
        impressions: int | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        value: float = _VALUE_NOT_GIVEN,
        *,
        mean: float | None = None,
        n: float | None = None,
        sigma: float | None = None,
        kappa: float | None = None,
        a: float | None = None,
        b: float | None = None,
        pending: int = 0,
    ) -> None:
        fields: dict[str, Any] = {"id": check_id(id)}
        counted = clicks is not None or impressions is not None
        if not (mean is n is sigma is kappa is a is b is None):
            if counted or alpha is not None or beta is not None:
                raise InputError("an arm has clicks or Gaussian rewards, not both", "mean")
            fields["mean"] = check_mean(mean)
            if kappa is a is b is None:
                fields.update(n=check_kappa(n, "n"), sigma=1.0 if sigma is None else checks.positive(sigma, "sigma"))
            elif n is sigma is None:
                fields.update(kappa=check_kappa(kappa), a=check_shape(a), b=checks.positive(b, "b"))
            else:
                raise InputError("give n and sigma, or kappa, a and b, but not both", "kappa")
        elif alpha is None and beta is None:
            fields["clicks"] = clicks = checks.whole(clicks, "clicks") if counted else 0
            fields["impressions"] = impressions = checks.whole(impressions, "impressions") if counted else 0
            if clicks > impressions:
                raise InputError(f"must not exceed impressions ({clicks} > {impressions})", "clicks")
        elif counted:
            raise InputError("give clicks and impressions, or alpha and beta, but not both", "alpha")
        else:
            fields.update(alpha=checks.positive(alpha, "alpha"), beta=checks.positive(beta, "beta"))
        if pending != 0 and pending is not None:
            if "clicks" not in fields:
                raise InputError("goes with clicks and impressions, not with a posterior", "pending")
            fields["pending"] = checks.whole(pending, "pending")
        plain = type(value) is float and 0.0 <= value <= 1e30
        fields["value"] = value if plain else checks.number(value, "value", 0.0, 1e30)
        object.__setattr__(self, "__dict__", fields)  # the quick way into a frozen class, and quick to read from

    def as_dict(self) -> dict[str, Any]:
        """The fields that are set, as the HTTP interface takes them.

        >>> Arm("new", alpha=1, beta=99).as_dict()
        {'id': 'new', 'alpha': 1.0, 'beta': 99.0, 'value': 1.0}
        """
        return dict(vars(self))

    def __repr__(self) -> str:
        return f"Arm({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"


def check_arms(arms: Any) -> list[Arm]:
    if type(arms) is not list and not isinstance(arms, Iterable):
        raise InputError(f"must be a list of Arm, not {reprlib.repr(arms)}", "arms")
    listed = list(arms)
    if not 0 < len({arm.id for arm in listed if isinstance(arm, Arm)}) == len(listed) <= MAX_ARMS:
        for place, arm in enumerate(listed):
            if not isinstance(arm, Arm):
                raise InputError(f"must be an Arm, not {reprlib.repr(arm)}", f"arms[{place}]")
        check_unique([arm.id for arm in listed])
    return listed


def arm_fields(arms: Any) -> list[dict[str, Any]]:
    """Each `Arm` or dict as the fields that were given, so that an edit does not reset a value that it left out."""
    try:
        listed = [arm.as_dict() if isinstance(arm, Arm) else {**arm} for arm in arms]
    except TypeError:
        raise InputError(f"must be a list of Arm or of dicts, not {reprlib.repr(arms)}", "arms") from None
    for fields in listed:
        if fields.get("value") is _VALUE_NOT_GIVEN:
            del fields["value"]
    return listed
