"""Gaussian-process kernels that allow for doubt about their length scale, and a fast fit.

These names need scikit-learn, so they load on first use. Value iteration uses the same formulas without it.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gittins.gp.kernels import AMGE, AMMAT
    from gittins.gp.regression import fit_map

__all__ = ["AMGE", "AMMAT", "fit_map"]

_HOMES = {"AMGE": "kernels", "AMMAT": "kernels", "fit_map": "regression"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        importlib.import_module("sklearn")
    except ImportError as error:
        raise ImportError(
            f"gittins.gp.{name} needs scikit-learn. Install it with `pip install scikit-learn`, "
            "or install gittins-index with its extra [gp].",
            name="sklearn",
        ) from error
    globals()[name] = found = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
