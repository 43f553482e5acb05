"""Matrix products that stay near the processor's peak even with a few rows.

BLAS rearranges both factors on every call, which is much of the cost of a recurrent step. Here the
right factor is packed once into narrow panels, and the left one is read where it lies.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from earmark.models.kernels.compiled import helper, intrinsic, routine
from earmark.models.kernels.vectors import (
    LANES,
    VECTOR,
    emit_broadcast,
    emit_prefetch,
    load,
    store,
)

LINE = 16  # floats in a cache line
PANEL = 3 * LANES  # columns
# (rows, vectors) of the blocks that are summed in registers, best first. AVX2 has 16 registers.
TILES = ((4, 3), (3, 3), (2, 3), (1, 3), (4, 2), (2, 2), (1, 2), (8, 1), (4, 1), (2, 1), (1, 1))


@routine
def aligned_zeros(size: int) -> np.ndarray:
    spacious = np.zeros(size + LINE, np.float32)
    skip = -(np.intp(spacious.ctypes.data) // 4) % LINE
    return spacious[skip : skip + size]


@routine
def scratch(rows: int, columns: int) -> np.ndarray:
    """Zeros, with spare columns: rows an odd number of lines apart do not evict each other."""
    pitch = (-(-columns // LINE) | 1) * LINE
    return aligned_zeros(rows * pitch).reshape(rows, pitch)


@routine
def empty_panels(depth: int, columns: int) -> np.ndarray:
    count = -(-columns // PANEL)
    return aligned_zeros(count * depth * PANEL).reshape(count, depth, PANEL)


@helper
def copy_row(target: np.ndarray, i: int, source: np.ndarray, k: int) -> None:
    """target[i] = source[k], in the columns that both have."""
    for j in range(min(target.shape[1], source.shape[1])):
        target[i, j] = source[k, j]


@helper
def add_row(target: np.ndarray, i: int, source: np.ndarray, k: int) -> None:
    for j in range(min(target.shape[1], source.shape[1])):
        target[i, j] += source[k, j]


@routine
def add_rows(total: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(len(total)):
            total[j] += rows[i, j]


@helper
def pack_row(panels: np.ndarray, k: int, matrix: np.ndarray, row: int, first: int, n: int) -> None:
    """Make matrix[row, first : first + n] row k of the panels."""
    whole = n - n % LANES
    panel = column = 0
    for j in range(0, whole, LANES):
        store(panels, (panel, k, column), load(matrix, (row, first + j)))
        panel, column = (panel + 1, 0) if column + LANES == PANEL else (panel, column + LANES)
    for j in range(n - whole):
        panels[panel, k, column + j] = matrix[row, first + whole + j]


@routine
def pack(matrix: np.ndarray) -> np.ndarray:
    depth, columns = matrix.shape
    panels = empty_panels(depth, columns)
    for k in range(depth):
        pack_row(panels, k, matrix, k, 0, columns)
    return panels


@routine
def pack_transposed(matrix: np.ndarray) -> np.ndarray:
    columns, depth = matrix.shape
    panels = empty_panels(depth, columns)
    for j in range(columns):
        for k in range(depth):
            panels[j // PANEL, k, j % PANEL] = matrix[j, k]
    return panels


def emit_tile(builder: ir.IRBuilder, shape: tuple[int, int], depth: ir.Value, *places: Any) -> None:
    """out = start + left @ panel for one block, whose sums never leave the registers."""
    out, start, left, panel = places  # each maps (row, column) to a pointer
    rows, columns = range(shape[0]), range(0, shape[1] * LANES, LANES)
    zero = VECTOR([0.0] * LANES)
    sums = {(i, j): cgutils.alloca_once_value(builder, zero) for i in rows for j in columns}
    kind = ir.FunctionType(VECTOR, [VECTOR] * 3)
    fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")

    def wide(pointer: ir.Value) -> ir.Value:
        return builder.bitcast(pointer, VECTOR.as_pointer())

    for i in rows:
        for j in columns[:: LINE // LANES]:
            emit_prefetch(builder, out(i, j))
    with cgutils.for_range(builder, depth) as loop:
        emit_prefetch(builder, left(len(rows), loop.index))  # for the next tile
        b = {j: builder.load(wide(panel(loop.index, j)), align=4) for j in columns}
        for i in rows:
            a = emit_broadcast(builder, builder.load(left(i, loop.index)))
            for j in columns:
                builder.store(builder.call(fma, [a, b[j], builder.load(sums[i, j])]), sums[i, j])
    for (i, j), total in sums.items():
        result = builder.fadd(builder.load(wide(start(i, j)), align=4), builder.load(total))
        builder.store(result, wide(out(i, j)), align=4)


@intrinsic
def largest_tile(typing: Any, addresses: Any, strides: Any, room: Any) -> Any:
    """Compute the first of TILES that fits in (rows, vectors, depth), and return its rows."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        addresses, strides, room = (cgutils.unpack_tuple(builder, value) for value in values)
        out_row, start_row, left_row, left_column = strides
        rows, vectors, depth = room
        size = cgutils.intp_t
        # Left alone, LLVM unrolls the tiles and copies them to each caller, and compiles slowly.
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("optsize")

        def place(address: ir.Value, *steps: ir.Value) -> Any:
            def pointer(*index: Any) -> ir.Value:
                first = builder.inttoptr(address, cgutils.voidptr_t)
                for i, step in zip(index, steps, strict=True):
                    offset = builder.mul(size(i) if isinstance(i, int) else i, step)
                    first = builder.gep(first, [offset])
                return builder.bitcast(first, ir.FloatType().as_pointer())

            return pointer

        steps = [(out_row, size(4)), (start_row, size(4)), (left_row, left_column)]
        steps.append((size(4 * PANEL), size(4)))
        places = [place(address, *step) for address, step in zip(addresses, steps, strict=True)]
        done = cgutils.alloca_once_value(builder, size(0))
        end = builder.append_basic_block()
        for shape in TILES:
            tall = builder.icmp_signed(">=", rows, size(shape[0]))
            wide = builder.icmp_signed(">=", vectors, size(shape[1]))
            with builder.if_then(builder.and_(tall, wide)):
                emit_tile(builder, shape, depth, *places)
                builder.store(size(shape[0]), done)
                builder.branch(end)
        builder.branch(end)
        builder.position_at_end(end)
        return builder.load(done)

    return types.intp(addresses, strides, room), emit


@helper
def address(array: np.ndarray) -> np.intp:
    return np.intp(array.ctypes.data)


@routine
def multiply_tiles(addresses: tuple, strides: tuple, shape: tuple, panel_bytes: int) -> None:
    """Takes bare addresses, so that it is compiled once for every layout of array."""
    out, start, left, panel = addresses
    out_row, start_row, left_row, _ = strides
    rows, depth, columns = shape
    for j in range(0, columns, PANEL):
        i, vectors = 0, -(-(columns - j) // LANES)
        while i < rows:
            corners = out + i * out_row + 4 * j, start + i * start_row + 4 * j, left + i * left_row
            i += largest_tile((*corners, panel), strides, (rows - i, vectors, depth))
        panel += panel_bytes


@helper
def multiply(
    out: np.ndarray, start: np.ndarray, left: np.ndarray, panels: np.ndarray, columns: int
) -> None:
    """out = start + left @ panels, in the first `columns` columns and as many rows as `left` has.

    `start` may be `out`, or one row for all. Both need room for whole vectors, as `scratch` has.
    """
    start_row = start.strides[0] if len(start) > 1 else 0
    multiply_tiles(
        (address(out), address(start), address(left), address(panels)),
        (out.strides[0], start_row, left.strides[0], left.strides[1]),
        (left.shape[0], left.shape[1], columns),
        panels.strides[0],
    )
