"""The ``xp`` that kernels hand to formulas: elementary functions that a compiled loop can vectorise.

Numba's own call the C library one number at a time, which is ten times slower. These have an absolute
error near 1e-16, and `exp` is 0 below exp(-80), which keeps slow subnormal numbers out of products.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import log, sign, sqrt

from .._compile import jitable

__all__ = ["cos", "exp", "log", "sign", "sin", "sqrt", "tanh"]

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(9, -1, -1))


@intrinsic
def _from_bits(context: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(types.float64))

    return types.float64(types.int64), build


def exp(x: float) -> float:
    bounded = min(max(x, -80.0), 700.0)
    k = np.rint(bounded * 1.4426950408889634)
    rest = bounded - k * 0.6931471803691238 - k * 1.9082149292705877e-10  # log 2 in two parts
    total = 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return (x > -80.0) * total * _from_bits((np.int64(np.int32(k)) + 1023) << 52)  # type: ignore[call-arg]


def tanh(x: float) -> float:
    return 1 - 2 / (1 + exp(2 * x))


def sin(x: float) -> float:
    k = np.rint(x * 0.3183098861837907)
    rest = x - k * 3.1415926534682512 - k * 1.2154201013012384e-10  # pi in two parts
    rest = min(max(rest, -2.0), 2.0)  # for arguments so large that their phase is lost
    total = 0.0
    for coefficient in _SIN_SERIES:
        total = total * (rest * rest) + coefficient
    return total * rest * (1 - 2 * (k - 2 * np.floor(0.5 * k)))


def cos(x: float) -> float:
    return sin(x + 1.5707963267948966)


STAMP = sum(map(jitable, (exp, tanh, sin, cos)))
