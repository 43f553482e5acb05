"""ONNX Runtime, on one thread and with its reports to Microsoft turned off."""

import os
from pathlib import Path
from typing import Any


def open_session(graph: bytes | Path, optimise: bool = True) -> Any:
    """One thread sums in one order, and leaves no pool of threads to be lost in a fork."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller's program started it first
    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    # Or each of a model's hundred sessions would hold on to memory of its own.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    session._model_bytes = None  # a second copy of the weights, kept for a change of provider
    return session
