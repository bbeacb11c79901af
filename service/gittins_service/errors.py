"""The one shape in which every error is returned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.utils import is_body_allowed_for_status_code
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from gittins._base.validation import from_complaint
from gittins.errors import (
    AuthError,
    ConflictError,
    ForbiddenError,
    GittinsError,
    InputError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from gittins_service.route_table import allowed_methods

STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
MAX_COMPLAINTS = 1_000  # pydantic cannot give its first complaint without building them all, which is slow
_MEANINGS = {
    401: "The key is missing or wrong",
    403: "The key, or without keys the Host, may not do this",
    404: "No such campaign",
    409: "The id was used before for something else",
    412: "The campaign has changed since it was read",
    413: "The body is too large",
    415: "The body is not declared as JSON",
    422: "A field is wrong, or past a limit",
    503: "Busy, or the store is away; see Retry-After",
}


@dataclass(slots=True)
class ErrorDetail:
    """`field` names the input at fault, as in `arms[2].clicks`."""

    code: str
    field: str | None
    message: str


@dataclass(slots=True)
class Failure:
    error: ErrorDetail


class MalformedError(InputError):
    status = 400


class TooSlowError(LimitError):
    status = 408


class TooLargeError(LimitError):
    status = 413


class MediaTypeError(InputError):
    status = 415


class HeadersTooLargeError(LimitError):
    status = 431


_CODES = {
    kind.status: kind.code
    for kind in (AuthError, ForbiddenError, NotFoundError, ConflictError, TooLargeError, UnavailableError)
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses` for the errors with these statuses."""
    return {status: {"model": Failure, "description": _MEANINGS[status]} for status in sorted(statuses)}


def error_response(error: GittinsError) -> Response:
    return _response(error.status, ErrorDetail(error.code, error.field, error.message), None)


def _response(status: int, detail: ErrorDetail, headers: Mapping[str, str] | None) -> Response:
    body = orjson.dumps(Failure(detail)) if is_body_allowed_for_status_code(status) else None
    return Response(body, status, headers or STATUS_HEADERS.get(status), "application/json")


async def _on_ours(_: Request, error: GittinsError) -> Response:
    return error_response(error)


async def _on_validation(_: Request, error: ValidationError) -> Response:
    if error.error_count() > MAX_COMPLAINTS:
        return error_response(InputError(f"has {error.error_count():,} wrong or unknown fields", "body"))
    first = error.errors(include_url=False, include_input=False)[0]
    return error_response(from_complaint(first, first["loc"]))


async def _on_request_validation(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return error_response(from_complaint(first, () if first["type"] == "json_invalid" else first["loc"][1:]))


async def _on_http(request: Request, error: HTTPException) -> Response:
    status, message, headers = error.status_code, str(error.detail), error.headers
    if status == 404 and message == "Not Found":
        message = "no such route"
    elif status == 405:
        # FastAPI's own Allow names the methods of only the first route on the path.
        methods = allowed_methods(request.app, request.scope) or ["GET", "HEAD"]  # those of static files
        message, headers = f"use {' or '.join(methods)}", {"Allow": ", ".join(methods)}
    code = _CODES.get(status, InputError.code if status < 500 else GittinsError.code)
    return _response(status, ErrorDetail(code, None, message), headers)


async def _on_unexpected(_: Request, __: Exception) -> Response:
    """The server then logs the exception, and closes the connection."""
    detail = ErrorDetail(GittinsError.code, None, "the service failed; its log has the cause")
    return _response(500, detail, {"Connection": "close"})


EXCEPTION_HANDLERS: dict[Any, Any] = {
    GittinsError: _on_ours,
    ValidationError: _on_validation,
    RequestValidationError: _on_request_validation,
    HTTPException: _on_http,
    Exception: _on_unexpected,
}
