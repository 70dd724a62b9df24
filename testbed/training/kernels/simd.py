"""A numba type for 16 floats. LLVM maps it to AVX-512, AVX2, SSE or NEON, so kernels are always vectorised."""

import operator
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from testbed.files.hashes import key_of
from testbed.training.model import LANES

Function = TypeVar("Function", bound=Callable[..., Any])

# All that a kernel's machine code is made from: the kernels that it calls, and the constants that it reads.
_PACKAGE = Path(__file__).parents[2]
SOURCES = [
    *sorted(Path(__file__).parent.glob("*.py")),
    _PACKAGE / "nnue/architecture.py",
    *(_PACKAGE / "training" / name for name in ("batch.py", "model.py", "optimiser.py")),
]
_SOURCES_KEY = key_of([path.read_text(encoding="utf-8") for path in SOURCES])

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Vector")


VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _FLOATS))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INDICES, lanes))


def _load(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args[0], *args), align=4)

    return VECTOR(array, types.intp), build


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature.args[0], *args[:2]), align=4)

    return types.void(array, types.intp, VECTOR), build


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(_pointer(context, builder, signature.args[0], *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, every_level, of_data = map(cgutils.int32_t, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, for_reading, every_level, of_data])

    return types.void(array, types.intp), build


def _at(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.load(builder.gep(data, [args[1]]))

    return array.dtype(array, types.intp), build


def _splat(_: Any, value: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_FLOATS, None), args[0], ir.Constant(ir.IntType(32), 0))
        return _shuffle(builder, first, [0] * LANES)

    return VECTOR(types.float32), build


def _fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), args)

    return VECTOR(VECTOR, VECTOR, VECTOR), build


def _unit_clip(_: Any, vector: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        zero, one = (ir.Constant(_FLOATS, [bound] * LANES) for bound in (0.0, 1.0))
        raised = builder.select(builder.fcmp_ordered(">", args[0], zero), args[0], zero)
        return builder.select(builder.fcmp_ordered("<", raised, one), raised, one)

    return VECTOR(VECTOR), build


def _where_unclipped(_: Any, tested: Any, vector: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        zero, one = (ir.Constant(_FLOATS, [bound] * LANES) for bound in (0.0, 1.0))
        inside = builder.and_(builder.fcmp_ordered(">=", args[0], zero), builder.fcmp_ordered("<=", args[0], one))
        return builder.select(inside, args[1], zero)

    return VECTOR(VECTOR, VECTOR), build


def _total(_: Any, vector: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        sums = args[0]
        for distance in (8, 4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(sums, ir.Constant(ir.IntType(32), 0))

    return types.float32(VECTOR), build


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return VECTOR(VECTOR, VECTOR), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    operation = intrinsic(typed)
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == VECTOR else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

# Indices count floats from the start of a contiguous array of any shape, and are not checked.
load = intrinsic(_load)
store = intrinsic(_store)
prefetch = intrinsic(_prefetch)
at = intrinsic(_at)
splat = intrinsic(_splat)
fma = intrinsic(_fma)  # a * b + c
unit_clip = intrinsic(_unit_clip)  # to 0..1
where_unclipped = intrinsic(_where_unclipped)  # the second argument where the first is in 0..1, else 0
total = intrinsic(_total)


def kernel(function: Function) -> Function:
    # Without reference counting (_nrt), passing arrays between kernels is free.
    options = {"nogil": True, "error_model": "numpy", "_nrt": False, "forceinline": True}
    # numba checks its cache against a kernel's own file only, but it names the cache's files after the kernel.
    function.__qualname__ += f"_{_SOURCES_KEY}"
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # with no folder to write to, not even a home, each run compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


@kernel
def add_to(array: Any, index: int, vector: Any) -> None:
    store(array, index, load(array, index) + vector)


@kernel
def store_four(array: Any, first: int, apart: int, vectors: Any) -> None:
    store(array, first, vectors[0])
    store(array, first + apart, vectors[1])
    store(array, first + 2 * apart, vectors[2])
    store(array, first + 3 * apart, vectors[3])
