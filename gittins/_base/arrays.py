"""Array types, and checks on whole arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gittins._base import checks
from gittins.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# A structured array. In a kernel, `records[i]` points into the array and does not keep it alive.
Records = NDArray[Any]


def record_type(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


def floats(values: Any, field: str, check: Callable[[Any, str], object] = checks.number) -> Floats:
    """`values` as an array of floats. `check` takes a range of numbers, so it sees only the extremes."""
    if not isinstance(values, np.ndarray) or values.dtype == object:
        try:
            values = np.array(values, dtype=object)
        except ValueError:
            raise InputError("must be a number or a regular array of numbers", field) from None
        if not set(map(type, values.flat)) <= {float}:  # numpy alone would read True as 1
            values.flat = [checks.number(value, field) for value in values.flat]
    elif values.dtype.kind not in "fiu":
        raise InputError(f"must hold numbers, not {values.dtype}", field)
    array = np.asarray(values, dtype=np.float64)
    if array.size:
        check(float(array.min()), field)
        check(float(array.max()), field)
    return array


def broadcast(arrays: dict[str, Floats]) -> tuple[tuple[int, ...], list[Floats]]:
    """The arrays' common shape, and each as a flat array of that size which a kernel can take."""
    shape: tuple[int, ...] = ()
    for field, array in arrays.items():
        try:
            shape = array.shape if shape in ((), array.shape) else np.broadcast_shapes(shape, array.shape)
        except ValueError:
            raise InputError(f"has shape {array.shape}, which does not fit {shape}", field) from None
    full = (a if a.shape == shape else np.broadcast_to(a, shape) for a in arrays.values())
    return shape, [a.ravel() if a.flags.writeable else a.flatten() for a in full]
