"""Choosing among many arms that come as columns of numbers, so that no object is made for each arm."""

import base64
from contextlib import suppress
from typing import Annotated, Any, Required

import numpy as np
from fastapi import APIRouter
from numpy.typing import NDArray
from pydantic import Field, with_config
from typing_extensions import TypedDict

from gittins._base.arrays import Records
from gittins._base.checks import MAX_COUNT
from gittins.arms import MAX_ARMS
from gittins.errors import InputError
from gittins.indices.lookup import Lookup
from gittins.policy.arm_posteriors import CLICK_ARM, click_posteriors, discount
from gittins.results.columns import ChoiceInColumns
from gittins.solvers.query import DEFAULT
from gittins_service import fields
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, at_most, described
from gittins_service.live_tables import LiveTables
from gittins_service.routing import service_router
from gittins_service.solve_pool import SolvePool

_LEAST_POSITIVE, _MAX_AMOUNT = 1e-30, 1e30

# NumPy checks the numbers' ranges, in a tenth of the time that pydantic takes.
Counts = Annotated[
    list[Annotated[int, described("integer", "A count", minimum=0, maximum=MAX_COUNT)]], at_most(MAX_ARMS)
]
Amounts = Annotated[
    list[Annotated[float, described("number", "An amount", minimum=0, maximum=_MAX_AMOUNT)]], at_most(MAX_ARMS)
]


@with_config(STRICT)
class ColumnsBody(TypedDict, total=False):
    """Each list has a number for each arm. An arm has counts, or else alpha and beta, and 0 in the other lists."""

    clicks: Required[Annotated[Counts, Field(min_length=1)]]
    impressions: Required[Counts]
    pending: Counts
    value: Amounts
    alpha: Amounts
    beta: Amounts
    gamma: fields.Gamma
    horizon: fields.Horizon
    prior: fields.Prior


def _column(numbers: list[Any], name: str) -> NDArray[Any]:
    most = MAX_COUNT if CLICK_ARM[name].kind == "i" else _MAX_AMOUNT
    with suppress(OverflowError):
        column = np.fromiter(numbers, CLICK_ARM[name], len(numbers))
        if column.min() >= 0 and column.max() <= most:
            return column
    place = next(place for place, number in enumerate(numbers) if not 0 <= number <= most)
    raise InputError(f"must be from 0 to {most:g}", f"{name}[{place}]")


def _records(body: Any) -> Records:
    """A CLICK_ARM for each arm, checked as `Arm` checks one."""
    arms = np.zeros(len(body["clicks"]), CLICK_ARM)
    arms["value"] = 1.0
    for name in CLICK_ARM.names or ():
        if name in body:
            if len(body[name]) != len(arms):
                raise InputError("must be as long as clicks", name)
            arms[name] = _column(body[name], name)
    faults = [("clicks", arms["clicks"] > arms["impressions"], "must not exceed impressions")]
    if "alpha" in body or "beta" in body:
        given, counted = arms["alpha"] + arms["beta"] > 0, arms["impressions"] + arms["pending"] > 0
        faults.append(("alpha", given & counted, "give counts, or alpha and beta, but not both"))
        for name in ("alpha", "beta"):
            faults.append((name, given & (arms[name] < _LEAST_POSITIVE), f"must be at least {_LEAST_POSITIVE:g}"))
    for name, wrong, message in faults:
        if wrong.any():
            raise InputError(message, f"{name}[{wrong.argmax()}]")
    arms.flags.writeable = False  # as the kernel's type is
    return arms


def router(live_tables: LiveTables, pool: SolvePool) -> APIRouter:
    routes = service_router(503)

    @routes.post("/v1/choose/columns")
    @fast
    async def choose_in_columns(body: ColumnsBody) -> ChoiceInColumns:
        """As `/v1/choose`, for arms with clicks. The caller keeps their ids, ranks them, and breaks any tie."""
        arms = _records(body)
        found = click_posteriors(arms, body.get("prior"))
        asked = discount(body.get("gamma"), body.get("horizon"), found, 0)
        lookup = Lookup(live_tables.tables, found.states, *asked, DEFAULT)
        await pool.complete(lookup)
        evidence = np.vstack([found.states.mean, lookup.bonus_and_error]).astype("<f8", copy=False)
        scores = arms["value"] * (evidence[0] + evidence[1])
        best = np.flatnonzero(scores == scores.max()).tolist()
        text = base64.b64encode(evidence.data).decode()
        return ChoiceInColumns(best[0] if len(best) == 1 else None, found.prior, text)

    return routes
