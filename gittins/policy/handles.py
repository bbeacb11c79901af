"""A model's *handle*: the addresses and shapes of its arrays, as kernels hold them, in one small array.

Passing a `Model` to a kernel reads the headers of its 16 arrays. Among thousands of campaigns those are not in the
processor's cache, and reading them takes longer than the decision.

A handle keeps nothing alive. Use it only while holding the model that it was made from.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from gittins._base.arrays import Integers
from gittins._base.jit import kernel, with_fixed_types
from gittins.policy import defaults, records
from gittins.policy.records import Evidence, Fit, Model


def _array(kind: Any, dimensions: int = 1) -> Any:
    return np.empty((0,) * dimensions, kind)


_EVIDENCE = records.TOTALS, records.ARM, records.BUCKET, records.CELL, records.COUNT, records.DELAY_BIN
_EMPTY = Model(
    _array(defaults.RULES),
    Evidence._make([*map(_array, _EVIDENCE), _array(np.int32, 2)]),
    Fit(
        shared=_array(records.SHARED),
        arms=_array(records.POSTERIOR),
        context_values=_array(records.CONTEXT_VALUE),
        effects=_array(records.EFFECT, 2),
        slots=_array(float),
        playing=_array(np.int64),
        scores=_array(float, 2),
        page=_array(records.PAGE_RANK),
    ),
)
_MODEL = numba.typeof(_EMPTY)
_WORDS = sum(5 + 2 * array.ndim for array in (_EMPTY.rules, *_EMPTY.evidence, *_EMPTY.fit))  # as numba lays them out


def _place(context: Any, builder: Any, handle_type: Any, handle: Any) -> Any:
    model_type = context.get_value_type(_MODEL)
    if context.get_abi_sizeof(model_type) > 8 * _WORDS:
        raise TypeError("a model does not fit its handle")
    return builder.bitcast(context.make_array(handle_type)(context, builder, handle).data, model_type.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _store(_: Any, handle: Any, model: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        builder.store(arguments[1], _place(context, builder, handle, arguments[0]))
        return context.get_dummy_value()

    return numba.none(handle, _MODEL), generate


@intrinsic  # type: ignore[untyped-decorator]
def model_of(_: Any, handle: Any) -> Any:
    """In a kernel, `model_of(handle)` is the model. The kernel must not return any of its arrays."""
    return _MODEL(handle), lambda context, builder, __, given: builder.load(_place(context, builder, handle, given[0]))


@with_fixed_types
@kernel(release_gil=False, allocates=False)  # so the arrays come with no reference counts, which would not outlast it
def _fill(handle: Integers, model: Model) -> None:
    _store(handle, model)


def handle_of(model: Model) -> Integers:
    handle = np.empty(_WORDS, np.int64)
    _fill(handle, model)
    return handle
