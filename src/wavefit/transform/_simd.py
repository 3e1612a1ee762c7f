"""Pointers and fixed-width vectors for Numba kernels.

LLVM vectorises a filter by itself only when the taps are few and the rows long. With these, the sums stay in
registers at any filter length, and the tail of a short row costs one masked operation. LLVM maps the vectors
to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

#: Four sums of this many doubles take eight registers: enough to keep the processor busy, too few to spill.
LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_INT = ir.IntType(32)


class Vector(types.Type):
    """The Numba type of ``width`` numbers side by side."""

    def __init__(self, dtype: Any, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _operation(result: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a function that emits its instructions, given a builder and the arguments.

    ``result`` maps the element type of the first argument to the type returned.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                return emit(builder, *cgutils.unpack_tuple(builder, values[0])) or context.get_dummy_value()

            plain = [types.unliteral(argument) for argument in arguments]
            return result(plain[0].dtype)(types.StarArgTuple.from_types(plain)), generate

        typer.__name__ = typer.__qualname__ = emit.__name__
        return intrinsic(typer)

    return decorate


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _splat(builder: Any, value: Any, width: int = LANES) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, width)(ir.Undefined), value, _INT(0))
    return _shuffle(builder, vector, vector, [0] * width)


def emit_vector(context: Any, builder: Any, value: Any, kind: Any, like: Vector) -> Any:
    """A value of the Numba type ``kind`` as a vector: as it is if it is one, or else in every lane."""
    if kind == like:
        return value
    return _splat(builder, context.cast(builder, value, kind, like.dtype), like.width)


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed(
        "<", ir.VectorType(count.type, LANES)(list(range(LANES))), _splat(builder, count)
    )


def emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _suffix(vector_type: Any) -> str:
    return f"v{LANES}{vector_type.element.intrinsic_name}"


def _address(_: Any, array: Any) -> Any:
    """A pointer to the first element. Unlike an array, it is passed around with no reference counting."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


address: Any = intrinsic(_address)


@_operation(types.CPointer)
def at(builder: Any, pointer: Any, offset: Any) -> Any:
    """The pointer ``offset`` elements further on."""
    return builder.gep(pointer, [offset])


@_operation(lambda record: record)
def entry(builder: Any, table: Any, index: Any) -> Any:
    """A record of a table."""
    return builder.gep(table, [index])


@_operation(types.CPointer)
def scratch(builder: Any, like: Any) -> Any:
    """Room on the stack for as many elements as the widest edge block has columns."""
    return cgutils.alloca_once(builder, like.type.pointee, size=512)


@_operation(Vector)
def zeros(builder: Any, like: Any) -> Any:
    """A vector of zeros, of the type that ``like`` points to."""
    return ir.VectorType(like.type.pointee, LANES)(None)


@_operation(Vector)
def load(builder: Any, pointer: Any, count: Any) -> Any:
    """The first ``count`` elements, or as many as fit, and then zeros. No other memory is touched."""
    kind = ir.VectorType(pointer.type.pointee, LANES)
    source, result = builder.bitcast(pointer, kind.as_pointer()), cgutils.alloca_once(builder, kind)
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:  # masks are slow on some processors
            builder.store(builder.load(source, align=1), result)
        with part:
            name, mask = f"llvm.masked.load.{_suffix(kind)}.p0", _first_lanes(builder, count)
            builder.store(emit_call(builder, name, kind, source, _INT(1), mask, kind(None)), result)
    return builder.load(result)


@_operation(lambda _: types.none)
def store(builder: Any, pointer: Any, count: Any, vector: Any) -> None:
    """Write the first ``count`` lanes, or all if there are not so many."""
    target = builder.bitcast(pointer, vector.type.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(vector, target, align=1)
        with part:
            name, mask = f"llvm.masked.store.{_suffix(vector.type)}.p0", _first_lanes(builder, count)
            emit_call(builder, name, ir.VoidType(), vector, target, _INT(1), mask)


@_operation(lambda _: types.none)
def prefetch(builder: Any, pointer: Any) -> None:
    """Ask for two cache lines. Any address will do, since nothing is read."""
    for offset in 0, 64:
        byte = cgutils.pointer_add(builder, pointer, offset, cgutils.voidptr_t)
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), byte, _INT(0), _INT(3), _INT(1))


@_operation(Vector)
def add_scaled(builder: Any, total: Any, weight: Any, vector: Any) -> Any:
    """``total + weight * vector``."""
    name = f"llvm.fmuladd.{_suffix(total.type)}"
    return emit_call(builder, name, total.type, _splat(builder, weight), vector, total)


@_operation(lambda dtype: types.UniTuple(Vector(dtype), 2))
def unzip(builder: Any, a: Any, b: Any) -> Any:
    """The even and the odd lanes of ``a`` followed by ``b``."""
    return cgutils.pack_array(builder, [_shuffle(builder, a, b, range(k, 2 * LANES, 2)) for k in (0, 1)])


@_operation(lambda dtype: types.UniTuple(Vector(dtype), 2))
def interleave(builder: Any, even: Any, odd: Any) -> Any:
    """The inverse of `unzip`."""
    lanes = [k // 2 + k % 2 * LANES for k in range(2 * LANES)]
    halves = lanes[:LANES], lanes[LANES:]
    return cgutils.pack_array(builder, [_shuffle(builder, even, odd, half) for half in halves])


@_operation(Vector)
def splat(builder: Any, pointer: Any) -> Any:
    """The element pointed to, in every lane."""
    return _splat(builder, builder.load(pointer))


def define_operator(symbol: Any, elements: type, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let an operator act lane by lane, between a vector of ``elements`` and a vector or a number."""

    def typer(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instruction(builder, values[0], emit_vector(context, builder, values[1], right, left))

        return left(left, right), generate

    lanewise: Any = intrinsic(typer)

    @overload(symbol)
    def select(left, right):  # type: ignore[no-untyped-def]  # Numba wants it to match the lambda
        fits = isinstance(left, Vector) and isinstance(left.dtype, elements)
        return (lambda left, right: lanewise(left, right)) if fits else None


define_operator(operator.add, types.Float, ir.IRBuilder.fadd)
define_operator(operator.sub, types.Float, ir.IRBuilder.fsub)
define_operator(operator.mul, types.Float, ir.IRBuilder.fmul)
define_operator(operator.truediv, types.Float, ir.IRBuilder.fdiv)
