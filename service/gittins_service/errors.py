"""The one shape in which every error is returned."""

from dataclasses import dataclass

from pydantic import ValidationError

from gittins.errors import GittinsError, InputError, LimitError


@dataclass(slots=True)
class Problem:
    """`field` names the input at fault, as in `arms[2].clicks`."""

    code: str
    field: str | None
    message: str


@dataclass(slots=True)
class Failure:
    error: Problem


class TooLargeError(LimitError):
    status = 413


class MediaTypeError(InputError):
    status = 415


class MethodError(InputError):
    status = 405


def failure(error: GittinsError) -> Failure:
    return Failure(Problem(error.code, error.field, error.message))


def from_validation(error: ValidationError) -> InputError:
    """Pydantic's first complaint, without the input that it would echo."""
    first = error.errors(include_url=False, include_input=False)[0]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in first["loc"])
    message = {"extra_forbidden": "is not a known field", "missing": "is missing"}.get(first["type"], first["msg"])
    kind = LimitError if first["type"] == "too_long" else InputError
    return kind(message, field.removeprefix(".") or "body")
