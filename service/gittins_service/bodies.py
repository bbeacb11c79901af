"""Reads request bodies, within limits on what they can cost to hold and to parse."""

from starlette.types import Receive

from gittins.errors import LimitError, UnavailableError
from gittins_service.errors import MalformedError, MediaTypeError, TooLargeError

MAX_BODY_BYTES = 8 * 2**20
MAX_ARRIVING_BYTES = 64 * 2**20  # of all the large bodies that one worker is part way through reading
# Parsed JSON takes up to 50 times the memory of its text. The largest valid request is well within these.
MAX_VALUES, MAX_STRINGS, MAX_CONTAINERS = 500_000, 200_000, 50_000
_SMALL_BYTES = MAX_PAGE_BODY_BYTES = 2**16
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b",[{"))
JSON = b"application/json"
_JSON_TYPES = JSON, b"application/merge-patch+json"


class BodyReader:
    """`json_only` is for a service without keys: another site can make a browser send any body but JSON."""

    def __init__(self, json_only: bool, most_bytes: int = MAX_BODY_BYTES) -> None:
        self._json_only, self._most_bytes = json_only, most_bytes
        self._arriving = 0

    async def read(self, method: str, headers: dict[bytes, bytes], receive: Receive) -> bytes:
        declared = int(headers.get(b"content-length", 0))
        if declared > _SMALL_BYTES:
            self._check_size(declared)
        message = await receive()
        body: bytes = message.get("body", b"")
        if message.get("more_body"):
            body = await self._read_rest(body, receive)
        elif message["type"] != "http.request":
            raise _cut_short()
        if len(body) < declared:
            raise _cut_short()
        if self._json_only and (media_type := headers.get(b"content-type", b"")) != JSON:
            from_a_page = method == "POST" and b"origin" in headers
            if (body or from_a_page) and media_type.partition(b";")[0].strip().lower() not in _JSON_TYPES:
                raise MediaTypeError("must be application/json", "Content-Type")
        if len(body) > _SMALL_BYTES:
            self._check_size(len(body))
            _check_structure(body)
        return body

    async def _read_rest(self, start: bytes, receive: Receive) -> bytes:
        body, counted, more = bytearray(start), 0, True
        try:
            while more:
                if len(body) > _SMALL_BYTES:
                    self._arriving += len(body) - counted
                    counted = len(body)
                    if self._arriving > MAX_ARRIVING_BYTES:
                        raise UnavailableError("too many large bodies are arriving at once; try again shortly")
                message = await receive()
                if message["type"] != "http.request":
                    raise _cut_short()
                body += message.get("body", b"")
                more = message.get("more_body", False)
                self._check_size(len(body))
            return bytes(body)
        finally:
            self._arriving -= counted
            body.clear()  # an error's traceback keeps this frame

    def _check_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise TooLargeError(f"must be at most {self._most_bytes:,} bytes", "body")


def _cut_short() -> MalformedError:
    return MalformedError("ended before its declared length", "body")


def _check_structure(body: bytes) -> None:
    """Count what a JSON parser would build, without building it."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    _check_count(body.count(b'"') // 2, MAX_STRINGS, "strings and field names")
    outside_strings = b"".join(body.split(b'"')[::2])
    marks = outside_strings.translate(None, _ALL_BUT_MARKS)
    commas = marks.count(b",")
    _check_count(len(marks) - commas, MAX_CONTAINERS, "arrays and objects")
    _check_count(commas + 1, MAX_VALUES, "values")


def _check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise LimitError(f"must hold at most {most:,} {what}", "body")
