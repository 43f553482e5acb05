"""Attention within ragged sequences, where sequence s is rows bounds[s] to bounds[s + 1]."""

import numpy as np

from earmark.compiled import kernel
from earmark.models.kernels.compiled import routine
from earmark.models.kernels.products import (
    copy_row,
    multiply,
    pack,
    pack_transposed,
    scratch,
)
from earmark.models.kernels.vectors import (
    LANES,
    broadcast,
    exp,
    lane_max,
    lane_sum,
    load,
    store,
    where_less,
)

QUERIES = 96  # rows of the [frames, frames] map that exist at a time


@routine
def dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    """Summed in an order that depends on the length alone."""
    whole, lanes, total = len(a) - len(a) % LANES, broadcast(0), np.float32(0)
    for j in range(0, whole, LANES):
        lanes = lanes + load(a, (j,)) * load(b, (j,))
    for j in range(whole, len(a)):
        total += a[j] * b[j]
    return total + lane_sum(lanes)


@routine
def softmax(scores: np.ndarray, n: int, scale: float) -> None:
    """Turn scores[:n] into softmax(scale * scores[:n]). There must be room for whole vectors."""
    scores[n : n + -n % LANES] = -np.inf
    largest, total = broadcast(-np.inf), broadcast(0)
    for j in range(0, n, LANES):
        largest = where_less(largest, load(scores, (j,)), load(scores, (j,)), largest)
    peak = lane_max(largest)
    for j in range(0, n, LANES):
        weights = exp((load(scores, (j,)) - peak) * scale)
        store(scores, (j,), weights)
        total = total + weights
    share = np.float32(1) / lane_sum(total)
    for j in range(0, n, LANES):
        store(scores, (j,), load(scores, (j,)) * share)


@kernel
def pool_forward(
    bounds: np.ndarray, h: np.ndarray, w: np.ndarray, a: np.ndarray, z: np.ndarray
) -> None:
    """a = softmax(w·h), and z += Σ a·h."""
    for s in range(len(z)):
        first, n = bounds[s], bounds[s + 1] - bounds[s]
        scores = scratch(1, n)[0]
        for t in range(n):
            scores[t] = dot(h[first + t], w)
        softmax(scores, n, 1.0)
        for t in range(n):
            a[first + t] = weight = scores[t]
            for j in range(len(w)):
                z[s, j] += weight * h[first + t, j]


@kernel
def pool_backward(
    bounds: np.ndarray,
    h: np.ndarray,
    w: np.ndarray,
    a: np.ndarray,
    z: np.ndarray,
    d_z: np.ndarray,
    d_h: np.ndarray,  # out
    d_w: np.ndarray,  # added to
) -> None:
    for s in range(len(z)):
        mean = dot(z[s], d_z[s])
        for t in range(bounds[s], bounds[s + 1]):
            weight = a[t]
            d_score = weight * (dot(h[t], d_z[s]) - mean)
            for j in range(len(w)):
                d_h[t, j] = weight * d_z[s, j] + d_score * w[j]
                d_w[j] += d_score * h[t, j]


@routine
def attention_rows(
    out: np.ndarray, zeros: np.ndarray, queries: np.ndarray, keys: np.ndarray, n: int
) -> None:
    multiply(out, zeros, queries, keys, n)
    for i in range(len(queries)):
        softmax(out[i], n, queries.shape[1] ** -0.5)


@kernel
def self_attention_forward(bounds: np.ndarray, states: np.ndarray, out: np.ndarray) -> None:
    """out = softmax(h hᵀ / √size) h."""
    size = states.shape[1]
    block = scratch(QUERIES, size)
    for s in range(len(bounds) - 1):
        h = states[bounds[s] : bounds[s + 1]]
        n, keys, values = len(h), pack_transposed(h), pack(h)
        zeros, weights = scratch(1, max(n, size)), scratch(QUERIES, n)
        for first in range(0, n, QUERIES):
            rows = min(QUERIES, n - first)
            attention_rows(weights, zeros, h[first : first + rows], keys, n)
            multiply(block, zeros, weights[:rows, :n], values, size)
            for i in range(rows):
                copy_row(out, bounds[s] + first + i, block, i)


@kernel
def self_attention_backward(
    bounds: np.ndarray, states: np.ndarray, d_out: np.ndarray, d_states: np.ndarray
) -> None:
    """Computes the weights again, since keeping them would take frames² floats."""
    size = states.shape[1]
    scale = np.float32(size**-0.5)
    for s in range(len(bounds) - 1):
        h, d_attended = states[bounds[s] : bounds[s + 1]], d_out[bounds[s] : bounds[s + 1]]
        n, keys, values = len(h), pack_transposed(h), pack(h)
        zeros, d_h = scratch(1, n), scratch(n, size)
        weights, d_scores = scratch(QUERIES, n), scratch(QUERIES, n)
        for first in range(0, n, QUERIES):
            rows = min(QUERIES, n - first)
            queries, d_rows = h[first : first + rows], d_attended[first : first + rows]
            attention_rows(weights, zeros, queries, keys, n)
            multiply(d_scores, zeros, d_rows, keys, n)
            for i in range(rows):
                mean = dot(weights[i, :n], d_scores[i, :n])
                for j in range(n):
                    d_scores[i, j] = scale * weights[i, j] * (d_scores[i, j] - mean)
            # h serves as the values, the keys and the queries.
            multiply(d_h, d_h, weights[:rows, :n].T, pack(d_rows), size)
            multiply(d_h, d_h, d_scores[:rows, :n].T, pack(queries), size)
            multiply(d_h[first:], d_h[first:], d_scores[:rows, :n], values, size)
        for t in range(n):
            copy_row(d_states, bounds[s] + t, d_h, t)
