"""Mothers for kernels.

Each mother is compiled on its own, when it is first needed, and kernels reach it by its address. So they
compile once, whichever mothers a network uses, a user's own among them.
"""

import inspect
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, register_jitable

from .._compile import jitable, kernel
from ..checks import Array
from . import Mother, formulas, get, vector_math

#: Importing this module lets kernels call every formula. They close over this stamp: see `jitable`.
STAMP = vector_math.STAMP + sum(jitable(f) for _, f in inspect.getmembers(formulas, inspect.isfunction))

_NUMBERS = types.CPointer(types.float64)
_SIGNATURE = types.void(_NUMBERS, _NUMBERS, types.float64, types.float64, types.intp, types.boolean)


@cache
def _compile(mother: Mother) -> Any:
    value, slope, n_shapes, stamp = mother.value, mother.slope, len(mother.shape), STAMP

    def apply(values: Any, slopes: Any, p: float, q: float, n: int, sloped: bool) -> None:
        _ = stamp
        shape = (p, q)[:n_shapes]
        if sloped:
            for i in range(n):
                values[i], slopes[i] = (
                    value(values[i], vector_math, *shape),
                    slope(values[i], vector_math, *shape),
                )
        else:
            for i in range(n):
                values[i] = value(values[i], vector_math, *shape)

    if value.__module__ == slope.__module__ == formulas.__name__:
        loop = kernel(apply)
    else:  # a user's formula may have no source file to stamp, so it is not cached
        register_jitable(value)
        register_jitable(slope)
        loop = njit(apply, error_model="numpy")
    loop.compile(_SIGNATURE)
    return types.CompileResultWAP(loop.overloads[_SIGNATURE.args])


@cache
def addresses(names: tuple[str, ...]) -> Array:
    """Where the compiled mothers are in this process, for `apply_mother`."""
    return np.array([_compile(get(name)).address for name in names], dtype=np.int64)


@intrinsic
def apply_mother(
    context: Any, address: Any, values: Any, slopes: Any, p: Any, q: Any, n: Any, sloped: Any
) -> Any:
    """In a kernel: replace ``values[:n]`` by the mother there, and fill ``slopes[:n]`` too if ``sloped``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = [context.make_array(signature.args[k])(context, builder, args[k]).data for k in (1, 2)]
        arguments = [*arrays, *args[3:]]
        function = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(args[0], function.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.void(types.int64, values, slopes, *_SIGNATURE.args[2:]), build
