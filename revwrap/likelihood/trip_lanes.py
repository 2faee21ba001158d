"""The operations on lanes that only `round_trip` needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from revwrap.likelihood.lanes import WIDTH, LanesType


@intrinsic
def is_set(_: Any, bits: Any) -> Any:
    """1 in the lanes of a row of integers that are not zero, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row, singles = builder.extract_value(args[0], 0), ir.VectorType(ir.FloatType(), WIDTH)
        empty = builder.icmp_unsigned("==", row, row.type(None))
        ones = builder.select(empty, singles(None), singles([1.0] * WIDTH))
        return cgutils.pack_array(builder, [ones])

    return LanesType(types.float32, 1)(bits), emit


@intrinsic
def outer_totals(_: Any, left: Any, right: Any) -> Any:
    """Of two sets of four rows: one row, whose lane 4i + j is the total of left[i] * right[j]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pick(first: Any, second: Any, lanes: Any) -> Any:
            order = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
            return builder.shuffle_vector(first, second, order)

        def halves(rows: Any) -> list[list[Any]]:
            unpacked = cgutils.unpack_tuple(builder, rows, 4)
            return [[pick(row, row, range(at, at + 8)) for at in (0, 8)] for row in unpacked]

        def add(first: Any, second: Any) -> Any:
            return builder.fadd(first, second, flags=("contract",))

        sums = [
            add(*(builder.fmul(*both, flags=("contract",)) for both in zip(a, b, strict=True)))
            for a in halves(args[0])
            for b in halves(args[1])
        ]
        # Each step halves the number of vectors, by shuffles that are one instruction each.
        for lanes, step in (
            ((0, 8, 1, 9, 4, 12, 5, 13), 2),
            ((0, 1, 8, 9, 4, 5, 12, 13), 2),
            ((0, 1, 2, 3, 8, 9, 10, 11), 4),
        ):
            sums = [
                add(pick(a, b, lanes), pick(a, b, [lane + step for lane in lanes]))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        return cgutils.pack_array(builder, [pick(sums[0], sums[1], range(16))])

    return LanesType(left.dtype, 1)(left, right), emit
