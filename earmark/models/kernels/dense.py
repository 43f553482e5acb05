"""A linear layer with an optional ReLU, a block of rows at a time so that it stays in the cache."""

import numpy as np

from earmark.compiled import kernel
from earmark.models.kernels.products import (
    add_row,
    add_rows,
    copy_row,
    empty_panels,
    multiply,
    pack,
    pack_row,
    pack_transposed,
    scratch,
)

BLOCK = 120  # rows


@kernel
def dense_forward(
    x: np.ndarray, weight: np.ndarray, bias: np.ndarray, relu: bool, y: np.ndarray
) -> None:
    outputs = len(weight)
    panels, start, block = pack_transposed(weight), scratch(1, outputs), scratch(BLOCK, outputs)
    copy_row(start, 0, bias.reshape(1, outputs), 0)
    floor = np.float32(0 if relu else -np.inf)
    for first in range(0, len(x), BLOCK):
        rows = min(BLOCK, len(x) - first)
        multiply(block, start, x[first : first + rows], panels, outputs)
        for row in range(rows):
            for j in range(outputs):
                y[first + row, j] = floor if block[row, j] < floor else block[row, j]


@kernel
def dense_backward(
    x: np.ndarray,
    weight: np.ndarray,
    relu: bool,
    scale: float,  # by which dropout has since multiplied what it left of y
    y: np.ndarray,
    d_y: np.ndarray,
    d_x: np.ndarray,  # out, unless it has no rows
    d_weight: np.ndarray,  # added to
    d_bias: np.ndarray,  # added to
) -> None:
    outputs, inputs = weight.shape
    panels, zeros, total = pack(weight), scratch(1, inputs), scratch(outputs, inputs)
    d_linear, d_block = scratch(BLOCK, outputs), scratch(BLOCK, inputs)
    x_panels = empty_panels(BLOCK, inputs)
    for first in range(0, len(x), BLOCK):
        rows = min(BLOCK, len(x) - first)
        for row in range(rows):
            pack_row(x_panels, row, x, first + row, 0, inputs)
            for j in range(outputs):
                slope = np.float32(0 if relu & (y[first + row, j] <= 0) else scale)
                d_linear[row, j] = slope * d_y[first + row, j]
        multiply(total, total, d_linear[:rows, :outputs].T, x_panels, inputs)
        add_rows(d_bias, d_linear[:rows])
        if len(d_x):
            multiply(d_block, zeros, d_linear[:rows, :outputs], panels, inputs)
            for row in range(rows):
                copy_row(d_x, first + row, d_block, row)
    for j in range(outputs):
        add_row(d_weight, j, total, j)
