"""Gittins indices: which arm to play, with a stated error on every number.

Names load on first use, so that `import gittins` and the clients need neither numba nor h5py.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gittins.errors import (
    AuthError,
    ConflictError,
    ForbiddenError,
    GittinsError,
    InputError,
    LimitError,
    NotFoundError,
    TableError,
    UnavailableError,
)

if TYPE_CHECKING:
    from gittins import markov, mdp, normal, normal_gamma, simulation
    from gittins.arms import Arm
    from gittins.client import AsyncClient, Client
    from gittins.indices import index, solve
    from gittins.policy.allocate import allocate
    from gittins.policy.choose import choose
    from gittins.priors import fit_prior
    from gittins.reports import read_report
    from gittins.results.choices import Choice, Ranked
    from gittins.solvers.solution import Solution

__version__ = "0.2.0"
__all__ = [
    "Arm",
    "AsyncClient",
    "AuthError",
    "Choice",
    "Client",
    "ConflictError",
    "ForbiddenError",
    "GittinsError",
    "InputError",
    "LimitError",
    "NotFoundError",
    "Ranked",
    "Solution",
    "TableError",
    "UnavailableError",
    "allocate",
    "choose",
    "fit_prior",
    "index",
    "markov",
    "mdp",
    "normal",
    "normal_gamma",
    "read_report",
    "simulation",
    "solve",
]

_HOMES = {
    "Arm": "arms",
    "AsyncClient": "client",
    "Choice": "results.choices",
    "Client": "client",
    "Ranked": "results.choices",
    "Solution": "solvers.solution",
    "allocate": "policy.allocate",
    "choose": "policy.choose",
    "fit_prior": "priors",
    "index": "indices",
    "read_report": "reports",
    "solve": "indices",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gittins' has no attribute {name!r}")
    module = importlib.import_module(f"gittins.{_HOMES.get(name, name)}")
    globals()[name] = found = getattr(module, name) if name in _HOMES else module
    return found


def __dir__() -> list[str]:
    return __all__
