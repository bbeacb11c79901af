"""Checking data against a typed declaration, with the library's own errors."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, overload

from pydantic import TypeAdapter, ValidationError

from gittins.errors import InputError, LimitError

Kind = TypeVar("Kind")
_MESSAGES = {
    "extra_forbidden": "is not a known field",
    "unexpected_keyword_argument": "is not a known field",
    "missing": "is missing",
}


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@overload
def checked(kind: type[Kind], data: Any) -> Kind: ...
@overload
def checked(kind: object, data: Any) -> Any: ...
def checked(kind: Any, data: Any) -> Any:
    try:
        made = adapter(kind).validate_python(data)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        raise from_complaint(first, first["loc"]) from None
    return made


def checked_json(kind: Any, text: str, field: str) -> Any:
    """One field whose text is JSON."""
    try:
        return adapter(kind).validate_json(text)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"], field) from None


def from_complaint(complaint: Mapping[str, Any], location: tuple[int | str, ...]) -> InputError:
    """One of pydantic's complaints, or that of one of our own checks, without the input that it would echo."""
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in location)
    if isinstance(own := complaint.get("ctx", {}).get("error"), InputError):
        if own.field and not path.endswith(f".{own.field}"):
            path += f".{own.field}"
        return type(own)(own.message, path.removeprefix("."))
    kind = LimitError if complaint["type"] == "too_long" else InputError
    return kind(_MESSAGES.get(complaint["type"], complaint["msg"]), path.removeprefix(".") or "body")
