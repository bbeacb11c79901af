"""`choose` among many arms with clicks, as a plan. They travel as columns of numbers, and their ids stay here."""

import base64
import struct
from collections.abc import Iterable
from typing import Any

from gittins._base import checks
from gittins.arms import Arm, check_arms
from gittins.client.protocol import Plan, Session, call
from gittins.errors import GittinsError, UnavailableError
from gittins.results.choices import Choice, Ranked, ranked
from gittins.results.columns import ChoiceInColumns

LEAST_ARMS = 100  # with fewer, the plain form costs little more
_CHARACTERS_AN_ARM = 32  # three floats in base64


def choose(
    session: Session, arms: Iterable[Arm], options: dict[str, Any], timeout: float | None
) -> Plan[Choice | None]:
    """None where the plain route must answer: for Gaussian arms, and for a request that is refused."""
    arms, seed = check_arms(arms), checks.seed(options["seed"])
    if (columns := _columns(arms)) is None:
        return None
    body = columns | options | {"seed": None}
    try:
        found = yield from call(session, "POST", "/v1/choose/columns", ChoiceInColumns, timeout, body)
    except UnavailableError:
        raise
    except GittinsError:
        return None
    if len(found.evidence) != _CHARACTERS_AN_ARM * len(arms) or (found.best or 0) not in range(len(arms)):
        return None

    def ranking() -> list[Ranked]:
        means, bonuses, errors = struct.iter_unpack(f"<{len(arms)}d", base64.b64decode(found.evidence))
        return ranked(arms, means, bonuses, errors, seed)

    if found.best is not None:
        return Choice(arms[found.best].id, ranking, found.prior)  # type: ignore[arg-type]  # deferred
    entries = ranking()
    return Choice(entries[0].id, entries, found.prior)


def _columns(arms: list[Arm]) -> dict[str, Any] | None:
    """A column that holds only its default is left out."""
    columns: dict[str, Any] = {"clicks": [arm.clicks for arm in arms], "impressions": [arm.impressions for arm in arms]}
    if None in columns["clicks"]:
        if any(arm.mean is not None for arm in arms):
            return None
        columns = {name: [count or 0 for count in column] for name, column in columns.items()}
        columns |= {"alpha": [arm.alpha or 0 for arm in arms], "beta": [arm.beta or 0 for arm in arms]}
    if any(pending := [arm.pending for arm in arms]):
        columns["pending"] = pending
    if (values := [arm.value for arm in arms]).count(1.0) < len(arms):
        columns["value"] = values
    return columns
