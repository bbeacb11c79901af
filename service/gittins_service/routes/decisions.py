"""Several calls for decisions in one request. Each is checked, counted and answered by itself."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, Required

from fastapi import APIRouter
from pydantic import Field, with_config
from typing_extensions import TypedDict

from gittins._base.validation import checked
from gittins.campaigns.events import Decide
from gittins.campaigns.service import Campaigns
from gittins.errors import GittinsError, LimitError
from gittins.results.answers import MAX_CALLS, Answer, Answers, Refusal
from gittins.results.campaigns import Decisions
from gittins.results.settings import MAX_DECISIONS
from gittins_service.fast_path import fast
from gittins_service.fields import STRICT, at_most
from gittins_service.routes.events import DecideBody
from gittins_service.routing import service_router

PATIENCE_SECONDS = 0.2  # how long answers that are ready wait for the next one


@with_config(STRICT)
class CallBody(DecideBody):
    """The body of a campaign's `choose`, and the campaign's name."""

    campaign: Required[str]


@with_config(STRICT)
class CallsBody(TypedDict):
    calls: Annotated[
        list[Any], at_most(MAX_CALLS), Field(description="Each has `campaign`, and the fields of a campaign's `choose`")
    ]


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(404)

    @routes.post("/v1/decisions")
    @fast
    async def decisions(body: CallsBody) -> Answers:
        """Several calls of campaigns' `choose`. A call that is wrong, or whose campaign is slow, holds up no other."""
        store, calls = campaigns(), body["calls"]
        started = _start(store, calls)
        futures = {each: call for each, call in zip(started, calls, strict=True) if isinstance(each, asyncio.Future)}
        try:
            await _wait(futures)
            return Answers(list(map(_answer, started)))
        finally:
            for future in futures:
                future.cancel()

    return routes


def _start(store: Campaigns, calls: list[CallBody]) -> list[asyncio.Future[Decisions] | GittinsError]:
    started: list[asyncio.Future[Decisions] | GittinsError] = []
    room = MAX_DECISIONS
    for call in calls:
        try:
            fields: Any = checked(CallBody, call)
            name = fields.pop("campaign")
            event = Decide(**fields)
            if (wanted := (fields.get("count") or 1) * (fields.get("slots") or 1)) > room:
                raise LimitError(f"would pass {MAX_DECISIONS:,} decisions in one request", "count")
            started.append(asyncio.ensure_future(store.apply(name, event)))
            room -= wanted
        except GittinsError as error:
            started.append(error)
    return started


async def _wait(calls: dict[asyncio.Future[Decisions], CallBody]) -> None:
    """Wait for the first answer, and then while answers keep coming. Only a call that is safe to repeat is left."""
    patience, waiting = None, set(calls)
    while waiting:
        done, waiting = await asyncio.wait(waiting, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        if not done and all(_counts_once(calls[future]) for future in waiting):
            return
        patience = PATIENCE_SECONDS


def _counts_once(call: CallBody) -> bool:
    return call.get("request_id") is not None or call.get("visitor") is not None


def _answer(started: asyncio.Future[Decisions] | GittinsError) -> Answer:
    if isinstance(started, GittinsError):
        return Answer(None, Refusal(started.status, started.code, started.field, started.message))
    try:
        return Answer(started.result() if started.done() else None)
    except GittinsError as error:
        return _answer(error)
