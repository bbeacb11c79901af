"""The columns of a log, under our headings and those of the Open Bandit Dataset."""

import re
from collections.abc import Sequence

from gittins.errors import InputError

_OURS = "time arm position context propensity holdout value reward voided eligible holdout_share"
_ROLES = {role: role for role in _OURS.split()} | {
    "timestamp": "time",
    "item_id": "arm",
    "click": "reward",
    "propensity_score": "propensity",
    "action_prob": "propensity",
}
_NEEDED = ("arm", "propensity", "reward")
FEATURE = "user_feature_"  # each such column is a field of the context


def _role(heading: str) -> str | None:
    name = re.sub(r"[\s_-]+", "_", heading.strip("\ufeff").strip().lower())
    return name if name.startswith(FEATURE) else _ROLES.get(name)


def count_needed(headings: Sequence[str]) -> int:
    return len({_role(heading) for heading in headings}.intersection(_NEEDED))


def is_header(headings: Sequence[str]) -> bool:
    return count_needed(headings) == len(_NEEDED)


def find_roles(headings: Sequence[str]) -> dict[str, int]:
    """The place of each column that has a role. Other columns are ignored."""
    places: dict[str, int] = {}
    for place, heading in enumerate(headings):
        if (role := _role(heading)) and places.setdefault(role, place) != place:
            raise InputError(f"the columns {headings[places[role]]!r} and {heading!r} both give the {role}; remove one")
    if missing := [role for role in _NEEDED if role not in places]:
        raise InputError(
            f"the log has no column named {' or '.join(missing)}; it needs a header, and a row for each impression "
            "with its arm, propensity and reward, as `gittins campaigns log` writes"
        )
    return places
