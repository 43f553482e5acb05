"""Fused CPU kernels in numba, on float32 numpy arrays.

A row's result never depends on the rows beside it, to the last bit.
"""
