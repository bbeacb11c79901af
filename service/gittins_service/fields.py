"""Field types of request bodies.

Pydantic checks a body's structure. Its values pass as they are to the library's checks, so that Python, HTTP
and the command line refuse the same things in the same words; the schemas here describe those checks.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Header
from pydantic import ConfigDict, Field, WithJsonSchema

from gittins._base.checks import MAX_COUNT
from gittins.arms import MAX_ID_LENGTH, check_id
from gittins.errors import InputError
from gittins.solvers.query import MIN_TOL

STRICT = ConfigDict(extra="forbid", strict=True)
Item = TypeVar("Item")


def described(kind: str, description: str, *, optional: bool = False, **limits: Any) -> WithJsonSchema:
    return WithJsonSchema({"type": [kind, "null"] if optional else kind, "description": description, **limits})


def at_most(length: int) -> Any:
    return Field(max_length=length, fail_fast=True)


Id = Annotated[Any, described("string", "A name", minLength=1, maxLength=MAX_ID_LENGTH)]
Count = Annotated[Any, described("integer", "A count", optional=True, minimum=0, maximum=MAX_COUNT)]
Real = Annotated[Any, described("number", "A number", optional=True, minimum=-1e30, maximum=1e30)]
Positive = Annotated[Any, described("number", "Above 0", optional=True, minimum=1e-30, maximum=1e30)]
Value = Annotated[Any, described("number", "Pay per click; 1 by default", minimum=0, maximum=1e30)]
Gamma = Annotated[Any, described("number", "The discount; 1 beside a horizon", optional=True, minimum=0, maximum=1)]
Horizon = Annotated[
    Any, described("integer", "Pulls left, this one included", optional=True, minimum=1, maximum=MAX_COUNT)
]
Tol = Annotated[Any, described("number", "An absolute tolerance", optional=True, minimum=MIN_TOL, maximum=1e30)]
Seed = Annotated[Any, described("integer", "Makes ties repeatable", optional=True, minimum=0, maximum=2**63 - 1)]
IdempotencyKey = Annotated[str | None, Header(description="Stands for `request_id` or `batch_id`")]
Prior = Annotated[
    Any,
    described(
        "array",
        "[alpha, beta] of a Beta prior",
        optional=True,
        items={"type": "number", "minimum": 1e-30, "maximum": 1e30},
        minItems=2,
        maxItems=2,
    ),
]


def idempotency_id(header: str | None, given: Any, field: str) -> Any:
    """The id that makes a retry count once: the body's `field`, or the Idempotency-Key header, bare or in quotes."""
    if header is None:
        return given
    if quoted := re.fullmatch(r'"((?:[^"\\]|\\["\\])*)"', header):
        header = re.sub(r"\\(.)", r"\1", quoted[1])
    if not header.isascii():
        raise InputError(f"must be ASCII; {field} takes any text", "Idempotency-Key")
    if given not in (None, header):
        raise InputError(f"differs from {field}; give one of them", "Idempotency-Key")
    return check_id(header, "Idempotency-Key")


def each(make: Callable[..., Item], items: list[Any], field: str) -> list[Item]:
    """`make(**item)` for each item. An error names the item, as in `arms[2].clicks`."""
    made: list[Item] = []
    try:
        for item in items:
            made.append(make(**item))
    except InputError as error:
        raise type(error)(error.message, f"{field}[{len(made)}].{error.field}") from None
    return made
