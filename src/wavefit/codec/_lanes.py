"""Sixteen int32 as one value inside a kernel, on any processor.

LLVM unrolls a loop of sixteen steps before it tries to vectorise it, and then leaves it scalar. The coder
runs such a loop for every sample, so here the vectors are spelled out. Arithmetic wraps round, as int32 does.

Numba's cache does not notice an edit here: delete ``__pycache__`` after one.
"""

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..transform._simd import Vector, define_operator, emit_call, emit_vector

WIDTH = 16
_intrinsic: Any = intrinsic  # its type hints count the typing context among the arguments
_VECTOR = ir.VectorType(ir.IntType(32), WIDTH)
_lanes = Vector(types.int32, WIDTH)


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
        vector = emit_vector(context, builder, arguments[2], value, _lanes)
        builder.store(vector, _address(context, builder, array, *arguments[:2]), align=4)

    return types.none(array, types.intp, value), emit


@_intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_call(builder, f"llvm.vector.reduce.add.v{WIDTH}i32", _VECTOR.element, *arguments)

    return types.int32(_lanes), emit


def _compare(sign: str, builder: Any, left: Any, right: Any) -> Any:
    """1 in the lanes where it holds, and else 0."""
    return builder.zext(builder.icmp_signed(sign, left, right), _VECTOR)


define_operator(operator.add, types.Integer, ir.IRBuilder.add)
define_operator(operator.sub, types.Integer, ir.IRBuilder.sub)
define_operator(operator.mul, types.Integer, ir.IRBuilder.mul)
define_operator(operator.rshift, types.Integer, ir.IRBuilder.ashr)
define_operator(operator.gt, types.Integer, partial(_compare, ">"))
define_operator(operator.lt, types.Integer, partial(_compare, "<"))
define_operator(operator.ne, types.Integer, partial(_compare, "!="))
