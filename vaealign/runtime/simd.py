# mypy: allow-untyped-decorators
"""A vector of 16 floats for numba kernels, with + - * / and the functions below.

Sentences are too short for the compiler's own loop vectoriser to pay, so kernels name their vectors.
LLVM maps these onto whatever the processor has. `index` counts the elements of a C-ordered float32 array
as if it were flat, and is not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from vaealign.runtime.jit import inlined

LANES = 16

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)
_ALIGNMENT = _INT(4)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("vaealign.vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _defined(signature: Any, emit: Callable[..., Any]) -> Any:
    """Define an intrinsic by a function of the IR builder and the arguments, with arrays as pointers."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments)
        )
        return emit(builder, *values)

    for kind in signature.args:
        if isinstance(kind, types.Array) and (kind.dtype != types.float32 or kind.layout != "C"):
            raise TypeError(f"vectors need C-ordered float32 arrays, not {kind}")
    return signature, generate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(vector, vector, _INTS([0] * LANES))


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _INTS(list(range(LANES))), _broadcast(builder, count))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Put `value` in every lane."""
    return _defined(_vector(types.float32), _broadcast)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(builder: Any, data: Any, index: Any) -> Any:
        return builder.load(_address(builder, data, index), align=4)

    return _defined(_vector(array, types.intp), emit)


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """Put one element of an array in every lane."""
    return _defined(
        _vector(array, types.intp),
        lambda builder, data, at: _broadcast(builder, builder.load(builder.gep(data, [at]))),
    )


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(builder: Any, data: Any, index: Any, vector: Any) -> None:
        builder.store(vector, _address(builder, data, index), align=4)

    return _defined(types.void(array, types.intp, _vector), emit)


@intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """Read at most `count` lanes; the others are zero."""

    def emit(builder: Any, data: Any, index: Any, count: Any) -> Any:
        arguments = _address(builder, data, index), _ALIGNMENT, _first(builder, count), _FLOATS(None)
        return _call(builder, "llvm.masked.load.v16f32.p0", _FLOATS, *arguments)

    return _defined(_vector(array, types.intp, types.int32), emit)


@intrinsic
def store_first(_: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """Write at most `count` lanes."""

    def emit(builder: Any, data: Any, index: Any, count: Any, vector: Any) -> None:
        arguments = vector, _address(builder, data, index), _ALIGNMENT, _first(builder, count)
        _call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), *arguments)

    return _defined(types.void(array, types.intp, types.int32, _vector), emit)


@inlined
def store_onward(array: Any, index: int, vector: Any) -> None:
    """Write as many lanes as the array has room for, when what lies ahead is yet to be written.

    On AMD's processors with AVX2, this is many times quicker than `store_first`.
    """
    if index + LANES <= array.size:
        store(array, index, vector)
    else:
        store_first(array, index, array.size - index, vector)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes, in a fixed order."""

    def emit(builder: Any, vector: Any) -> Any:
        for step in (8, 4, 2, 1):
            partners = _INTS([lane ^ step for lane in range(LANES)])
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, _INT(0))

    return _defined(types.float32(_vector), emit)


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", first, second), first, second)

    return _defined(_vector(_vector, _vector), emit)


@intrinsic
def root(_: Any, vector: Any) -> Any:
    return _defined(_vector(_vector), lambda builder, x: _call(builder, "llvm.sqrt.v16f32", _FLOATS, x))


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    """Return the number of set bits in one integer."""
    return _defined(bits(bits), lambda builder, value: builder.ctpop(value))


def _define_operator(instruction: str, *operators: Any) -> None:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        return getattr(builder, instruction)(first, second, flags=["contract"])

    apply = intrinsic(lambda _, first, second: _defined(_vector(_vector, _vector), emit))

    def choose(first, second):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda first, second: apply(first, second)) if first == second == _vector else None

    for function in operators:
        overload(function)(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of any flat array into the cache, and do not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        hints = _INT(0), _INT(3), _INT(1)  # read, keep, data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    return types.void(array, types.uint64), generate
