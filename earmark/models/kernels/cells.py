"""The LSTM and GRU cells and their derivatives, on one vector of cells at a time.

Gates are in torch's order. Each cell carries a memory from step to step, which is c for the LSTM
and h for the GRU, and keeps four vectors for the backward pass. `at` is (row, first cell, cells).
"""

import numpy as np

from earmark.models.kernels.compiled import helper
from earmark.models.kernels.vectors import Vector, load, sigmoid, store, tanh


@helper
def gate(gates: np.ndarray, at: tuple, number: int) -> Vector:
    row, j, cells = at
    return load(gates, (row, number * cells + j))


@helper
def set_gates(gates: np.ndarray, at: tuple, values: tuple) -> None:
    row, j, cells = at
    for number in range(len(values)):
        store(gates, (row, number * cells + j), values[number])


@helper
def lstm_forward(from_x: np.ndarray, from_h: np.ndarray, at: tuple, old_c: Vector) -> tuple:
    """Returns h, the new memory, and what to keep."""
    i = sigmoid(gate(from_x, at, 0) + gate(from_h, at, 0))
    f = sigmoid(gate(from_x, at, 1) + gate(from_h, at, 1))
    g = tanh(gate(from_x, at, 2) + gate(from_h, at, 2))
    o = sigmoid(gate(from_x, at, 3) + gate(from_h, at, 3))
    c = f * old_c + i * g
    return o * tanh(c), c, (i, f, g, o)


@helper
def lstm_backward(
    d_gates: np.ndarray, at: tuple, kept: tuple, old_c: Vector, d_h: Vector, d_c: Vector
) -> Vector:
    """Writes the gates' gradient, and returns that of the old memory."""
    i, f, g, o = kept
    squashed = tanh(f * old_c + i * g)
    d_c = d_c + d_h * o * (1 - squashed * squashed)
    d_i = d_c * g * (i - i * i)
    d_f = d_c * old_c * (f - f * f)
    d_g = d_c * i * (1 - g * g)
    d_o = d_h * squashed * (o - o * o)
    set_gates(d_gates, at, (d_i, d_f, d_g, d_o))
    return d_c * f


@helper
def gru_forward(from_x: np.ndarray, from_h: np.ndarray, at: tuple, old_h: Vector) -> tuple:
    r = sigmoid(gate(from_x, at, 0) + gate(from_h, at, 0))
    z = sigmoid(gate(from_x, at, 1) + gate(from_h, at, 1))
    recalled = gate(from_h, at, 2)
    n = tanh(gate(from_x, at, 2) + r * recalled)
    h = n + z * (old_h - n)
    return h, h, (r, z, n, recalled)


@helper
def gru_backward(
    d_from_x: np.ndarray, d_from_h: np.ndarray, at: tuple, kept: tuple, old_h: Vector, d_h: Vector
) -> Vector:
    r, z, n, recalled = kept
    d_n = d_h * (1 - z) * (1 - n * n)
    d_r = d_n * recalled * (r - r * r)
    d_z = d_h * (old_h - n) * (z - z * z)
    set_gates(d_from_x, at, (d_r, d_z, d_n))
    set_gates(d_from_h, at, (d_r, d_z, d_n * r))
    return d_h * z
