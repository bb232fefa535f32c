"""A Numba type for 32 floats in vector registers, which LLVM fits to whatever processor it finds.

Numba vectorises simple loops by itself, but does not keep a sum in registers from one loop to the next.
Lanes add and multiply with each other and with numbers. Arrays are contiguous float32, addressed by
flat index and without bounds checks.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 32
Lanes = Any
Emitter = Callable[[Any, Any, Any, Any], Any]  # Numba's (context, builder, signature, values) → value


class LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES, _VECTOR = LanesType("lanes"), ir.VectorType(ir.FloatType(), LANES)
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with a number repeated in every lane."""

    def repeated(number: Any, kind: Any) -> Any:
        single = context.cast(builder, number, kind, types.float32)
        first = builder.insert_element(_VECTOR(None), single, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return [
        value if kind == _LANES else repeated(value, kind)
        for value, kind in zip(values, signature.args, strict=True)
    ]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())


def _fill(_: Any, number: Any) -> tuple[Any, Emitter]:
    return _LANES(number), lambda *call: _vectors(*call)[0]


def _load(_: Any, array: Any, at: Any) -> tuple[Any, Emitter]:
    return _LANES(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


def _store(_: Any, array: Any, at: Any, lanes: Any) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _LANES), emit


def _where_greater(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> tuple[Any, Emitter]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, *choices = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", left, right), *choices)

    return _LANES(first, second, then, otherwise), emit


def _define(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    def typed(_: Any, left: Any, right: Any) -> tuple[Any, Emitter]:
        # "contract" lets a multiplication and an addition fuse.
        return _LANES(left, right), lambda *call: getattr(call[1], instruction)(
            *_vectors(*call), flags=["contract"]
        )

    apply = intrinsic(typed)
    for function in operators:
        overload(function)(
            lambda left, right: (lambda left, right: apply(left, right)) if _LANES in (left, right) else None
        )


fill = intrinsic(_fill)  # (number) → lanes
load = intrinsic(_load)  # (array, at) → array.flat[at : at + LANES]
store = intrinsic(_store)  # (array, at, lanes)
where_greater = intrinsic(_where_greater)  # (first, second, then, otherwise), lane by lane
_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
