"""Declaring the actions of `gittins campaigns`, and reaching the service from them."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gittins.client import Client


def add_action(actions: Any, example: str, run: Callable[[Namespace], None]) -> ArgumentParser:
    """The action's name is the first word of its `example`, and its help is `run`'s docstring."""
    about = run.__doc__ or ""
    parser: ArgumentParser = actions.add_parser(
        example.split()[0],
        help=about[:1].lower() + about[1:].partition(".")[0],
        description=about,
        epilog=f"example: gittins campaigns {example}",
    )
    parser.set_defaults(action=run)
    return parser


def add_service_action(
    actions: Any, example: str, run: Callable[[Namespace], None], named: bool = True
) -> ArgumentParser:
    parser = add_action(actions, example, run)
    if named:
        parser.add_argument("name", help="the campaign")
    parser.add_argument("--url", default=os.environ.get("GITTINS_URL") or "http://127.0.0.1:8000", help="the service")
    return parser


def connect(options: Namespace) -> "Client":
    from gittins.client import Client

    return Client(options.url, os.environ.get("GITTINS_API_KEY"))
