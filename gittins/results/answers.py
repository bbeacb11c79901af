"""The reply to several calls for decisions that came in one request."""

from dataclasses import dataclass

from gittins.results.campaigns import Decisions

MAX_CALLS = 1_000  # in one request


@dataclass
class Refusal:
    """The error that the call would have met by itself, with its HTTP `status`."""

    status: int
    code: str
    field: str | None
    message: str


@dataclass
class Answer:
    """A call's `result`, or its `error`. With neither, its campaign was slow: send the same call again by itself."""

    result: Decisions | None = None
    error: Refusal | None = None


@dataclass
class Answers:
    """One answer for each call, in the order of the calls."""

    answers: list[Answer]
