"""One direction of an LSTM or GRU layer over a ragged batch, and back-propagation through it.

Frames lie sequence after sequence. Step t takes frame t of every sequence that is still running,
counted from its end in direction 1. Sequences are visited longest first, so those that are still
running are always the first rows of each step's small buffers, which stay in the cache.

Cells go in groups of LANES. The last group may overlap the one before it, and then both compute
the shared cells alike.
"""

import numpy as np

from earmark.compiled import kernel
from earmark.models.kernels.cells import gru_backward, gru_forward, lstm_backward, lstm_forward
from earmark.models.kernels.compiled import helper
from earmark.models.kernels.products import (
    LINE,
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
from earmark.models.kernels.vectors import LANES, load, prefetch, store

KEPT = 5 * LANES  # floats kept for each frame and group: the cell's four vectors and its old memory
BACKLOG = 72  # frames whose gate gradients are turned into weight gradients together


def kept_per_frame(cells: int) -> int:
    return -(-cells // LANES) * KEPT


def walk(bounds: np.ndarray, direction: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sequence's first frame, longest first, and how many are running at each step."""
    lengths = np.diff(bounds)
    starts = bounds[1:] - 1 if direction else bounds[:-1]
    running = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    return starts[np.argsort(-lengths, kind="stable")], running


@helper
def prefetch_row(matrix: np.ndarray, row: int, first: int, n: int) -> None:
    for j in range(0, n, LINE):
        prefetch(matrix, (row, first + j))


@kernel
def run_forward(
    weights: tuple,  # torch's weight_ih, weight_hh, bias_ih and bias_hh
    order: tuple,  # from `walk`
    direction: int,
    x: np.ndarray,  # [frames, inputs]
    states: np.ndarray,  # out: this direction's half of [frames, 2 * cells]
    kept: np.ndarray,  # out: [frames, groups * KEPT] in the order of steps, or no rows
) -> None:
    w_x, w_h, b_x, b_h = weights
    starts, running = order
    (gates, inputs), cells = w_x.shape, w_h.shape[1]
    step, half = 1 - 2 * direction, direction * cells

    panels_x, panels_h = pack_transposed(w_x), pack_transposed(w_h)
    bias_x, bias_h = scratch(1, gates), scratch(1, gates)
    for j in range(gates):
        bias_x[0, j], bias_h[0, j] = b_x[j], b_h[j]
    x_t, h_t = scratch(len(starts), inputs), scratch(len(starts), cells)
    from_x, from_h = scratch(len(starts), gates), scratch(len(starts), gates)
    memory = scratch(len(starts), cells)

    done = 0
    for t in range(len(running)):
        rows = running[t]
        for row in range(rows):
            copy_row(x_t, row, x, starts[row] + t * step)
        multiply(from_x, bias_x, x_t[:rows, :inputs], panels_x, gates)
        multiply(from_h, bias_h, h_t[:rows, :cells], panels_h, gates)
        for row in range(rows):
            frame = starts[row] + t * step
            prefetch_row(x, frame + step, 0, inputs)
            for group in range(-(-cells // LANES)):
                j = min(group * LANES, cells - LANES)
                prefetch(states, (frame + step, half + j))
                prefetch_row(kept, done + row + 1, group * KEPT, KEPT)
                old = load(memory, (row, group * LANES))
                if gates == 4 * cells:
                    h, new, keep = lstm_forward(from_x, from_h, (row, j, cells), old)
                else:
                    h, new, keep = gru_forward(from_x, from_h, (row, j, cells), old)
                store(memory, (row, group * LANES), new)
                store(h_t, (row, j), h)
                store(states, (frame, half + j), h)
                if len(kept):
                    for k in range(4):
                        store(kept, (done + row, group * KEPT + k * LANES), keep[k])
                    store(kept, (done + row, group * KEPT + 4 * LANES), old)
        done += rows


@kernel
def run_backward(
    weights: tuple,
    order: tuple,
    direction: int,
    x: np.ndarray,
    states: np.ndarray,
    kept: np.ndarray,
    d_states: np.ndarray,
    d_x: np.ndarray,  # added to, unless it has no rows
    d_weights: tuple,  # added to
) -> None:
    w_x, w_h, _, _ = weights
    starts, running = order
    (gates, inputs), cells = w_x.shape, w_h.shape[1]
    step, half, lstm = 1 - 2 * direction, direction * cells, gates == 4 * cells

    panels_x, panels_h = pack(w_x if len(d_x) else w_x[:0]), pack(w_h)
    zeros = scratch(1, max(inputs, cells))
    d_h_t, d_memory = scratch(len(starts), cells), scratch(len(starts), cells)
    sum_x, sum_h = scratch(gates, inputs), scratch(gates, cells)

    room = max(BACKLOG, len(starts))
    frames = np.empty(room, np.intp)
    past_x, past_h = empty_panels(room, inputs), empty_panels(room, cells)
    d_from_x = scratch(room, gates)
    d_from_h = d_from_x if lstm else scratch(room, gates)
    d_past_x = scratch(room, inputs)

    left, waiting = len(x), 0
    for t in range(len(running) - 1, -1, -1):
        rows = running[t]
        left -= rows
        for row in range(rows):
            frame = frames[waiting + row] = starts[row] + t * step
            pack_row(past_x, waiting + row, x, frame, 0, inputs)
            prefetch_row(x, frame - step, 0, inputs)
            if t:
                pack_row(past_h, waiting + row, states, frame - step, half, cells)
            else:
                pack_row(past_h, waiting + row, zeros, 0, 0, cells)
            for group in range(-(-cells // LANES)):
                j = min(group * LANES, cells - LANES)
                at, slot = (waiting + row, j, cells), group * KEPT
                prefetch_row(kept, left + row + 1, slot, KEPT)
                prefetch(states, (frame - 2 * step, half + j))
                prefetch(d_states, (frame - step, half + j))
                keep = (
                    load(kept, (left + row, slot)),
                    load(kept, (left + row, slot + LANES)),
                    load(kept, (left + row, slot + 2 * LANES)),
                    load(kept, (left + row, slot + 3 * LANES)),
                )
                old = load(kept, (left + row, slot + 4 * LANES))
                d_h = load(d_states, (frame, half + j)) + load(d_h_t, (row, j))
                d_new = load(d_memory, (row, group * LANES))
                if lstm:
                    d_old = lstm_backward(d_from_x, at, keep, old, d_h, d_new)
                else:
                    d_old = gru_backward(d_from_x, d_from_h, at, keep, old, d_h + d_new)
                store(d_memory, (row, group * LANES), d_old)
        multiply(d_h_t, zeros, d_from_h[waiting : waiting + rows, :gates], panels_h, cells)
        waiting += rows

        if t == 0 or waiting + running[t - 1] > room:
            multiply(sum_x, sum_x, d_from_x[:waiting, :gates].T, past_x, inputs)
            multiply(sum_h, sum_h, d_from_h[:waiting, :gates].T, past_h, cells)
            add_rows(d_weights[2], d_from_x[:waiting])
            add_rows(d_weights[3], d_from_h[:waiting])
            if len(d_x):
                multiply(d_past_x, zeros, d_from_x[:waiting, :gates], panels_x, inputs)
                for row in range(waiting):
                    add_row(d_x, frames[row], d_past_x, row)
            waiting = 0
    for j in range(gates):
        add_row(d_weights[0], j, sum_x, j)
        add_row(d_weights[1], j, sum_h, j)
