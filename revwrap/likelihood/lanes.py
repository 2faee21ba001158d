"""A Numba type for working on 16 site patterns at once.

A `Lanes` value is a few rows of 16 numbers, held in vector registers. Arithmetic is elementwise,
and a scalar or a single row is broadcast. The operations are LLVM's portable vector instructions,
so the compiler chooses the instruction set. Nothing here checks bounds.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 16

# A row count is given as an empty tuple for each row, which makes it part of a kernel's type.
Rows = tuple[tuple[()], ...]
ONE: Rows = ((),)
FOUR: Rows = ONE * 4

_INDEX = ir.IntType(32)
_FRACTION_BITS = {32: 23, 64: 52}
_BIAS = {32: 127, 64: 1023}


class LanesType(types.Type):
    def __init__(self, dtype: Any, rows: int) -> None:
        self.dtype, self.rows = dtype, rows
        super().__init__(f"Lanes({dtype}, {rows})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        row = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH)
        super().__init__(manager, lanes, ir.ArrayType(row, lanes.rows))


def aligned_zeros(size: int, dtype: Any) -> NDArray[Any]:
    """A flat array that starts on a cache line, so that no row straddles two."""
    spare = np.zeros(size * np.dtype(dtype).itemsize + 64, dtype=np.uint8)
    start = -spare.ctypes.data % 64
    return spare[start : start + len(spare) - 64].view(dtype)


def _splat(builder: Any, scalar: Any) -> Any:
    row = builder.insert_element(ir.VectorType(scalar.type, WIDTH)(None), scalar, _INDEX(0))
    return builder.shuffle_vector(row, row, ir.VectorType(_INDEX, WIDTH)(None))


def _call(builder: Any, name: str, *rows: Any) -> Any:
    row = rows[0].type
    signature = ir.FunctionType(row, [row] * len(rows))
    full_name = f"llvm.{name}.v{WIDTH}{row.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), rows)


def _rows(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> list[Any]:
    if isinstance(given, LanesType):
        rows = cgutils.unpack_tuple(builder, value, given.rows)
    else:
        rows = [_splat(builder, context.cast(builder, value, given, wanted.dtype))]
    return rows * (wanted.rows // len(rows))


def _pointer(context: Any, builder: Any, array: Any, value: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, value).data, [offset])


def _row_pointers(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[Any]:
    first = _pointer(context, builder, signature.args[0], args[0], args[1])
    row = ir.VectorType(context.get_value_type(signature.args[0].dtype), WIDTH)
    first = builder.bitcast(first, row.as_pointer())
    return [builder.gep(first, [_INDEX(index)]) for index in range(count)]


@intrinsic
def load(_: Any, array: Any, offset: Any, rows: Any) -> Any:
    """Consecutive rows of a flat array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _row_pointers(context, builder, signature, args, len(rows))
        return cgutils.pack_array(builder, [builder.load(row, align=4) for row in pointers])

    return LanesType(array.dtype, len(rows))(array, types.intp, rows), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write rows to a flat array, rounding them if it is less precise."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row_type = ir.VectorType(context.get_value_type(array.dtype), WIDTH)
        pointers = _row_pointers(context, builder, signature, args, value.rows)
        for index, pointer in enumerate(pointers):
            row = builder.extract_value(args[2], index)
            rounded = row if value.dtype == array.dtype else builder.fptrunc(row, row_type)
            builder.store(rounded, pointer, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), emit


@intrinsic
def gather(_: Any, array: Any, offset: Any, places: Any) -> Any:
    """A row of the entries that lie some whole numbers of places after an offset."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _pointer(context, builder, array, args[0], args[1])
        row = builder.extract_value(args[2], 0)
        steps = builder.fptosi(row, ir.VectorType(_INDEX, WIDTH))
        for lane in map(_INDEX, range(WIDTH)):
            entry = builder.load(builder.gep(first, [builder.extract_element(steps, lane)]))
            row = builder.insert_element(row, entry, lane)
        return cgutils.pack_array(builder, [row])

    return places(array, types.intp, places), emit


def _product(rows_out: Callable[[int], int]) -> Any:
    def product(_: Any, matrix: Any, offset: Any, value: Any, start: Any) -> Any:
        result = LanesType(value.dtype, rows_out(value.rows))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _pointer(context, builder, matrix, args[0], args[1])
            sums = _rows(context, builder, args[3], start, result)
            for j, row in enumerate(cgutils.unpack_tuple(builder, args[2], value.rows)):
                for i in range(result.rows):
                    entry = builder.load(builder.gep(first, [_INDEX(i * value.rows + j)]))
                    sums[i] = _call(builder, "fmuladd", _splat(builder, entry), row, sums[i])
            return cgutils.pack_array(builder, sums)

        return result(matrix, types.intp, value, start), emit

    return intrinsic(product)


# (array, offset, rows, start): start + the square matrix, or the vector, at that offset times rows.
matrix_times = _product(lambda rows: rows)
vector_times = _product(lambda rows: 1)


def _elementwise(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    @type_callable(function)
    def result_type(_: Any) -> Any:
        def widest(left: Any, right: Any) -> LanesType | None:
            lanes = [side for side in (left, right) if isinstance(side, LanesType)]
            return max(lanes, key=lambda side: side.rows, default=None)

        return widest

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (
            _rows(context, builder, value, given, signature.return_type)
            for value, given in zip(args, signature.args, strict=True)
        )
        rows = [instruction(builder, *pair) for pair in zip(left, right, strict=True)]
        return cgutils.pack_array(builder, rows)

    for sides in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *sides)(emit)


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=("contract",))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def maximum(left: Any, right: Any) -> Any:
    """The elementwise maximum; `right` where either is NaN."""
    raise TypeError("Only kernels can call this.")


_elementwise(operator.add, _arithmetic("fadd"))
_elementwise(operator.sub, _arithmetic("fsub"))
_elementwise(operator.mul, _arithmetic("fmul"))
_elementwise(operator.truediv, _arithmetic("fdiv"))
_elementwise(operator.and_, ir.IRBuilder.and_)
_elementwise(operator.or_, ir.IRBuilder.or_)
_elementwise(operator.xor, ir.IRBuilder.xor)
_elementwise(maximum, _larger)


def _across_rows(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    def reduction(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            rows = cgutils.unpack_tuple(builder, args[0], value.rows)
            row = functools.reduce(functools.partial(instruction, builder), rows)
            return cgutils.pack_array(builder, [row])

        return LanesType(value.dtype, 1)(value), emit

    return intrinsic(reduction)


largest_row = _across_rows(_larger)
union_of_rows = _across_rows(ir.IRBuilder.or_)


def _each_row(dtype: Any = None) -> Callable[[Callable[[Any, Any, int], Any]], Any]:
    """Make an operation from `instructions(builder, row, bits in a number)`."""

    def define(instructions: Callable[[Any, Any, int], Any]) -> Any:
        def operation(_: Any, value: Any) -> Any:
            def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
                rows = cgutils.unpack_tuple(builder, args[0], value.rows)
                bits = value.dtype.bitwidth
                return cgutils.pack_array(builder, [instructions(builder, r, bits) for r in rows])

            return LanesType(dtype or value.dtype, value.rows)(value), emit

        return intrinsic(operation)

    return define


def _integers(bits: int, value: int) -> Any:
    return ir.VectorType(ir.IntType(bits), WIDTH)([value] * WIDTH)


@_each_row()
def exponent(builder: Any, row: Any, bits: int) -> Any:
    """floor(log2(x)) of positive numbers."""
    shift = _integers(bits, _FRACTION_BITS[bits])
    biased = builder.lshr(builder.bitcast(row, shift.type), shift)
    return builder.sitofp(builder.sub(biased, _integers(bits, _BIAS[bits])), row.type)


@_each_row()
def normaliser(builder: Any, row: Any, bits: int) -> Any:
    """2 ** -exponent(x), which brings a positive x into [1, 2) without rounding."""
    field = _integers(bits, (2 * _BIAS[bits] + 1) << _FRACTION_BITS[bits])
    twice_bias = _integers(bits, 2 * _BIAS[bits] << _FRACTION_BITS[bits])
    biased = builder.and_(builder.bitcast(row, field.type), field)
    return builder.bitcast(builder.sub(twice_bias, biased), row.type)


@_each_row()
def power_of_two(builder: Any, row: Any, bits: int) -> Any:
    """2 ** x for whole x <= 0, or 0 where its products would near the slow subnormal range."""
    shift = _integers(bits, _FRACTION_BITS[bits])
    # This sum has the biased exponent in its lowest bits.
    biased = builder.fadd(row, row.type([2.0 ** _FRACTION_BITS[bits] + _BIAS[bits]] * WIDTH))
    power = builder.bitcast(builder.shl(builder.bitcast(biased, shift.type), shift), row.type)
    least = row.type([-0.65 * _BIAS[bits]] * WIDTH)
    return builder.select(builder.fcmp_ordered(">", row, least), power, row.type(None))


@_each_row()
def rounded(builder: Any, row: Any, bits: int) -> Any:
    return _call(builder, "rint", row)


@_each_row(types.float64)
def widened(builder: Any, row: Any, bits: int) -> Any:
    """The same numbers in double precision."""
    return row if bits == 64 else builder.fpext(row, ir.VectorType(ir.DoubleType(), WIDTH))


@_each_row(types.float32)
def bit_count(builder: Any, row: Any, bits: int) -> Any:
    return builder.sitofp(_call(builder, "ctpop", row), ir.VectorType(ir.FloatType(), WIDTH))


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of a single row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = builder.extract_value(args[0], 0)
        for half in (8, 4, 2, 1):
            order = ir.VectorType(_INDEX, WIDTH)([lane ^ half for lane in range(WIDTH)])
            row = builder.fadd(row, builder.shuffle_vector(row, row, order))
        return builder.extract_element(row, _INDEX(0))

    return value.dtype(value), emit
