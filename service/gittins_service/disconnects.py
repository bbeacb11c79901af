"""Lets slow work learn that its caller has gone, without each handler passing the request along."""

from contextvars import ContextVar

from starlette.types import Message, Receive

RECEIVE: ContextVar[Receive] = ContextVar("receive")  # the current request's


async def disconnect(receive: Receive) -> Message:
    """Returns when the request's connection closes."""
    while (message := await receive())["type"] != "http.disconnect":
        pass
    return message


def replaying(body: bytes, receive: Receive) -> Receive:
    """A `receive` that gives the body that has been read, and then waits for the connection to close."""
    unread = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await disconnect(receive)

    return replay
