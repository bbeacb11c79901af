"""The actions that open the store itself."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from gittins.cli.campaigns.actions import add_action
from gittins.errors import InputError


def add_actions(actions: Any) -> None:
    backup = add_action(actions, "backup backup.db", _backup)
    restore = add_action(actions, "restore backup.db --state restored.db", _restore)
    export = add_action(actions, "export --output totals.csv", _export)
    export.add_argument("--output", "-o", type=Path, help="by default, standard output")
    for action in (backup, restore):
        action.add_argument("file", type=Path, help="the backup, which is a SQLite file")
    for action in (backup, restore, export):
        action.add_argument("--state", default=os.environ.get("GITTINS_STATE") or None, help="as for gittins serve")


def _state(options: Namespace) -> str | None:
    state: str | None = options.state
    if state == "none":
        raise InputError("is none, which keeps no campaigns", "state")
    return state


def _backup(options: Namespace) -> None:
    """Copy the store to a new file, also while it serves."""
    from gittins.campaigns.store import archive

    print(f"copied {archive.backup(_state(options), options.file):,} campaigns to {options.file}")


def _restore(options: Namespace) -> None:
    """Copy a backup into a store without campaigns."""
    from gittins.campaigns.store import archive

    print(f"restored {archive.restore(options.file, _state(options)):,} campaigns")


def _export(options: Namespace) -> None:
    """Write each ad's totals as CSV."""
    from gittins.campaigns.store import archive

    archive.export(_state(options), options.output)
