"""Choosing among arms whose counts the caller keeps."""

from typing import Annotated, Any, Required

from fastapi import APIRouter
from pydantic import SkipValidation, TypeAdapter, with_config
from typing_extensions import TypedDict

from gittins._base import checks
from gittins.arms import MAX_ARMS, Arm
from gittins.policy.allocate import MAX_BATCH, PendingAllocation
from gittins.policy.choose import PendingChoice
from gittins.results.choices import Allocation, Choice, ChoiceWithStandings
from gittins_service import fields, metrics
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, Count, Positive, Real
from gittins_service.live_tables import LiveTables
from gittins_service.routing import service_router
from gittins_service.solve_pool import SolvePool


@with_config(STRICT)
class ArmBody(TypedDict, total=False):
    """Give clicks, impressions and any pending; or alpha and beta; or mean, n and sigma; or mean, kappa, a, b."""

    id: Required[fields.Id]
    clicks: Count
    impressions: Count
    pending: Count
    alpha: Positive
    beta: Positive
    value: fields.Value
    mean: Real
    n: Positive
    sigma: Positive
    kappa: Positive
    a: Positive
    b: Positive


@with_config(STRICT)
class _ArmsBody(TypedDict, total=False):
    arms: Required[Annotated[list[SkipValidation[ArmBody]], fields.at_most(MAX_ARMS)]]
    gamma: fields.Gamma
    horizon: fields.Horizon
    prior: fields.Prior
    seed: fields.Seed


@with_config(STRICT)
class ChooseBody(_ArmsBody, total=False):
    standings: Annotated[
        Any, fields.described("boolean", "Also give the leader, and each arm's chance of being best", optional=True)
    ]


@with_config(STRICT)
class AllocateBody(_ArmsBody):
    count: Annotated[Any, fields.described("integer", "Impressions to split", minimum=0, maximum=MAX_BATCH)]


class _CheckedArms(TypedDict):
    arms: Annotated[list[ArmBody], fields.at_most(MAX_ARMS)]


def _arms(body: _ArmsBody) -> list[Arm]:
    """`Arm` itself refuses a wrong shape, so pydantic is needed only to say what is wrong."""
    try:
        return fields.each(Arm, body["arms"], "arms")
    except TypeError:
        TypeAdapter(_CheckedArms).validate_python({"arms": body["arms"]})
        raise


def router(live_tables: LiveTables, pool: SolvePool) -> APIRouter:
    routes = service_router(503)

    @routes.post("/v1/choose")
    @fast
    async def choose(body: ChooseBody) -> Choice | ChoiceWithStandings:
        """Which arm to show. Given neither `gamma` nor `horizon`, the look-ahead grows with the evidence."""
        arms, get = _arms(body), body.get
        standings = get("standings") is not None and checks.flag(body["standings"], "standings")
        pending = PendingChoice(live_tables.tables, arms, get("gamma"), get("horizon"), get("prior"), get("seed"))
        if pending.lookup is None:
            metrics.FROM_TABLES.inc(len(arms))
        else:
            await pool.complete(pending.lookup)
        return await pool.run(pending.choice_with_standings) if standings else pending.choice()

    @routes.post("/v1/allocate")
    @fast
    async def allocate(body: AllocateBody) -> Allocation:
        """Split `count` impressions among the arms before any feedback."""
        arms, get = _arms(body), body.get
        batch = PendingAllocation(
            live_tables.tables, arms, body["count"], get("gamma"), get("horizon"), get("prior"), get("seed")
        )
        await pool.complete(batch.lookup)
        return batch.allocation()

    return routes
