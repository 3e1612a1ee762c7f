"""Sixteen int32 as one value inside a kernel, on any processor.

LLVM unrolls a loop of sixteen steps before it tries to vectorise it, and then leaves it scalar. The coder
runs such a loop for every sample, so here the vectors are spelled out. Arithmetic wraps round, as int32 does.

Numba's cache does not notice an edit here: delete ``__pycache__`` after one.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_intrinsic: Any = intrinsic  # its type hints count the typing context among the arguments
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(_INT, WIDTH)


class _Lanes(types.Type):
    """The Numba type of a vector."""


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A vector as it is, or an integer in every lane."""
    if kind == _lanes:
        return value
    zeros = ir.Constant(_VECTOR, None)
    first = builder.insert_element(zeros, context.cast(builder, value, kind, types.int32), _INT(0))
    return builder.shuffle_vector(first, zeros, zeros)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """A pointer to sixteen entries. Under NUMBA_BOUNDSCHECK the first and the last are checked."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, end, view.nitems)
    return builder.bitcast(builder.gep(view.data, [index]), _VECTOR.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """``array[index : index + 16]`` of a contiguous int32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return _lanes(array, types.intp), emit


@_intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """``array[index : index + 16] = value``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _spread(context, builder, value, arguments[2])
        builder.store(vector, _address(context, builder, array, *arguments[:2]), align=4)

    return types.none(array, types.intp, value), emit


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_INT, [_VECTOR])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.add.v{WIDTH}i32")
        return builder.call(add, arguments)

    return types.int32(_lanes), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Give an operator its meaning between a vector on the left, and a vector or an integer."""

    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(builder, arguments[0], _spread(context, builder, right, arguments[1]))

        return _lanes(left, right), emit

    @overload(symbol)
    def select(left, right):  # type: ignore[no-untyped-def]  # Numba wants it to match the lambda
        return (lambda left, right: apply(left, right)) if left == _lanes else None


def _compare(sign: str, builder: Any, left: Any, right: Any) -> Any:
    """1 in the lanes where it holds, and else 0."""
    return builder.zext(builder.icmp_signed(sign, left, right), _VECTOR)


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.gt, partial(_compare, ">"))
_define(operator.lt, partial(_compare, "<"))
_define(operator.ne, partial(_compare, "!="))
