"""OpenFeature's remote evaluation protocol (OFREP) 0.3. A flag is a campaign, and its value is the arm to show.

The protocol has its own shape for errors, and a context may hold anything, so these routes read their own bodies.
No reply or log repeats a context's values.
"""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn, NotRequired

import orjson
from fastapi import APIRouter, Request, Response
from typing_extensions import TypedDict

from gittins.arms import MAX_ID_LENGTH, check_id
from gittins.campaigns.events import Decide
from gittins.campaigns.events.event import listed
from gittins.campaigns.idempotency import digest
from gittins.campaigns.service import Campaigns
from gittins.errors import GittinsError, InputError, NotFoundError
from gittins_service.auth import for_pages
from gittins_service.errors import STATUS_HEADERS, Failure, documented
from gittins_service.fast_path import fast
from gittins_service.routing import service_router

VISITOR, ELIGIBLE, CAMPAIGNS = "targetingKey", "gittins.eligible", "gittins.campaigns"
MAX_BULK_CAMPAIGNS = 10

ErrorCode = Literal["PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND", "GENERAL"]


class FlagMetadata(TypedDict):
    decision: str


class FlagValue(TypedDict):
    """With no ad to show there is no `value`, which tells the provider to use the caller's default."""

    key: str
    reason: Literal["SPLIT", "DISABLED"]
    variant: str
    value: NotRequired[str]
    metadata: NotRequired[FlagMetadata]


class FlagFailure(TypedDict):
    key: NotRequired[str]
    errorCode: ErrorCode
    errorDetails: str


class FlagValues(TypedDict):
    flags: list[FlagValue | FlagFailure]


class _Evaluation(NamedTuple):
    status: int
    content: FlagValue | FlagFailure


class _BadRequestError(Exception):
    def __init__(self, code: ErrorCode, details: str) -> None:
        self.failure = FlagFailure(errorCode=code, errorDetails=details)


@dataclass(slots=True)
class _Context:
    visitor: str
    eligible: list[str] | None
    campaigns: list[str]
    attributes: dict[str, Any]


def _not_json(_: str) -> NoReturn:
    raise ValueError


def _read_context(body: bytes) -> _Context:
    try:  # not by orjson, which would refuse the request for a lone surrogate in an attribute that is dropped
        request = json.loads(body, parse_constant=_not_json)
    except (ValueError, RecursionError):
        raise _BadRequestError("PARSE_ERROR", "the body is not valid JSON") from None
    if not (isinstance(request, dict) and isinstance(attributes := request.get("context"), dict)):
        raise _BadRequestError("INVALID_CONTEXT", "the body must be an object that holds the object context")
    visitor, eligible, campaigns = (attributes.pop(name, None) for name in (VISITOR, ELIGIBLE, CAMPAIGNS))
    if visitor in (None, ""):
        raise _BadRequestError("TARGETING_KEY_MISSING", f"the context must name the visitor in {VISITOR}")
    try:
        check_id(visitor)
    except InputError:
        raise _BadRequestError(
            "INVALID_CONTEXT", f"{VISITOR} must be text of 1 to {MAX_ID_LENGTH:,} characters"
        ) from None
    return _Context(visitor, _names(eligible, ELIGIBLE), _names(campaigns, CAMPAIGNS) or [], attributes)


def _names(given: Any, attribute: str) -> list[str] | None:
    if given is None:
        return None
    try:
        if isinstance(given, list):
            return list(dict.fromkeys(map(check_id, listed(given, attribute))))
    except InputError:
        pass
    raise _BadRequestError("INVALID_CONTEXT", f"{attribute} must be a list of names")


def _reply(status: int, content: object) -> Response:
    return Response(orjson.dumps(content), status, STATUS_HEADERS.get(status), "application/json")


def _documented(result: type, *statuses: int) -> dict[str, Any]:
    names = {"type": ["array", "null"], "items": {"type": "string"}}
    known = {VISITOR: {"type": "string", "minLength": 1}, ELIGIBLE: names, CAMPAIGNS: names}
    context = {"type": "object", "required": [VISITOR], "properties": known}
    body = {"type": "object", "required": ["context"], "properties": {"context": context}}
    failures = {status: each | {"model": FlagFailure | Failure} for status, each in documented(*statuses).items()}
    return {
        "response_model": result,
        "responses": documented(413, 415, 422) | failures | {400: {"model": FlagFailure, "description": "A bad body"}},
        "openapi_extra": {"requestBody": {"required": True, "content": {"application/json": {"schema": body}}}},
    }


def router(campaigns: Callable[[], Campaigns]) -> APIRouter:
    routes = service_router(prefix="/ofrep/v1/evaluate")

    async def evaluate(name: str, context: _Context) -> _Evaluation:
        event = Decide(eligible=context.eligible, visitor=context.visitor, attributes=context.attributes)
        try:
            made = (await campaigns().apply(name, event)).decisions
        except GittinsError as error:
            if isinstance(error, NotFoundError) or error.field == "name":
                return _Evaluation(404, FlagFailure(key=name, errorCode="FLAG_NOT_FOUND", errorDetails=str(error)))
            return _Evaluation(error.status, FlagFailure(key=name, errorCode="GENERAL", errorDetails=str(error)))
        if not made:
            return _Evaluation(200, FlagValue(key=name, reason="DISABLED", variant=""))  # Python's provider needs one
        arm, metadata = made[0].arm, FlagMetadata(decision=made[0].id)
        return _Evaluation(200, FlagValue(key=name, reason="SPLIT", variant=arm, value=arm, metadata=metadata))

    @routes.post("/flags/{name:path}", **_documented(FlagValue, 404, 503))
    @fast
    @for_pages
    async def evaluate_flag(name: str, request: Request) -> Response:
        """Which ad for the visitor `targetingKey`? Only the campaign's `context_fields` are kept of the context."""
        try:
            return _reply(*await evaluate(name, _read_context(await request.body())))
        except _BadRequestError as error:
            return _reply(400, {"key": name, **error.failure})

    @routes.post("/flags", **_documented(FlagValues, 503))
    @fast
    @for_pages
    async def evaluate_flags(request: Request) -> Response:
        """Only the campaigns that the context lists in `gittins.campaigns`, because each counts an impression."""
        try:
            context = _read_context(await request.body())
            if len(context.campaigns) > MAX_BULK_CAMPAIGNS:
                raise _BadRequestError("INVALID_CONTEXT", f"{CAMPAIGNS} must hold at most {MAX_BULK_CAMPAIGNS} names")
        except _BadRequestError as error:
            return _reply(400, error.failure)
        found = await asyncio.gather(*(evaluate(name, context) for name in context.campaigns))
        if found and all(each.status >= 500 for each in found):  # a provider then keeps the values that it has
            return _reply(*found[0])
        reply = _reply(200, FlagValues(flags=[each.content for each in found]))
        etag = reply.headers["ETag"] = f'"{digest(bytes(reply.body).decode()).hex()}"'
        return Response(None, 304, {"ETag": etag}) if etag in request.headers.get("if-none-match", "") else reply

    return routes
