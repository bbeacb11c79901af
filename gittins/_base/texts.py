"""Making a visitor's text safe to send, so that no value of theirs can fail a request."""

import reprlib
from collections.abc import Mapping

from gittins.errors import InputError

MAX_CONTEXT_FIELDS = 8
MAX_CONTEXT_TEXT = 100  # characters of a context's name or value


def sendable(text: str, length: int) -> str:
    """The first `length` characters, with a question mark for each lone surrogate, which JSON cannot hold."""
    return text[:length].encode(errors="replace").decode()


def sendable_context(context: Mapping[str, object] | None) -> dict[str, str]:
    """A field whose value is None, as for a header that the visitor did not send, is left out."""
    if context is None:
        return {}
    if not isinstance(context, Mapping) or not all(isinstance(name, str) for name in context):
        raise InputError(f"must map names to texts, not {reprlib.repr(context)}", "context")
    return {
        sendable(name, MAX_CONTEXT_TEXT): sendable(_text(value), MAX_CONTEXT_TEXT)
        for name, value in context.items()
        if value is not None
    }


def _text(value: object) -> str:
    """A value that is not text is spelt as in JSON, so that True is "true" from any language."""
    return value if isinstance(value, str) else reprlib.repr(value).lower()


def inert_cell(text: str) -> str:
    """A CSV cell, with an apostrophe before any text that a spreadsheet would run as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "'")) else text
