"""Vectors of WIDTH floats for compiled code, with +, - and *, each one machine instruction or a few.

numba unrolls a short loop of known length instead of vectorising it, which makes training several times slower.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_MACHINE_TYPE = ir.VectorType(ir.FloatType(), WIDTH)
# numba's own annotations describe a call from Python, not from compiled code.
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _MACHINE_TYPE))


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + WIDTH]`, of a contiguous float32 matrix."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *arguments), align=4)

    return _VECTOR(matrix, types.intp, types.intp), generate


def _store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, matrix, *arguments[:3]), align=4)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate


def _total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _MACHINE_TYPE])
        add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
        return builder.call(add_up, [ir.FloatType()(-0.0), *arguments], fastmath=["reassoc"])

    return types.float32(_VECTOR), generate


def _repeat(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_MACHINE_TYPE(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _VECTOR(types.float32), generate


def _address(context: Any, builder: Any, kind: Any, matrix: Any, *indices: Any) -> Any:
    if (kind.dtype, kind.layout) != (types.float32, "C"):
        raise TypeError(f"Vectors need a contiguous float32 matrix, not {kind}.")
    pointer = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, matrix), indices
    )
    return builder.bitcast(pointer, _MACHINE_TYPE.as_pointer())


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    apply = _intrinsic(lambda _, one, other: (_VECTOR(_VECTOR, _VECTOR), generate))
    overload(operation)(lambda one, other: (lambda one, other: apply(one, other)) if one == _VECTOR else None)


load, store, total, repeat = map(_intrinsic, (_load, _store, _total, _repeat))
for _operation, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(_operation, _instruction)
