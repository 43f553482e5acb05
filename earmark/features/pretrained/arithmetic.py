"""Which numbers a pretrained model computes with on this machine. It needs no torch on a CPU."""

import os

from numpy._core._multiarray_umath import __cpu_features__ as _FEATURES

NARROWEST = 768  # channels of a model that runs in int8
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA's, WSL's and AMD's


def arithmetic(precision: str = "auto") -> str:
    """The numeric path, given `encoder.precision`. Features differ a little between paths.

    int8-vnni has 8-bit products, and int8-avx2 also rounds their inputs to 7 bits. The others are
    float32 and float32-cuda.
    """
    if _has_gpu():
        return "float32-cuda"
    if precision == "float32" or not _FEATURES.get("AVX2"):
        return "float32"
    return "int8-vnni" if _FEATURES.get("AVX512VNNI") else "int8-avx2"


def for_width(chosen: str, width: int) -> str:
    """A narrow model, such as whisper-tiny, loses more to 8 bits and is quick without them."""
    return "float32" if chosen.startswith("int8") and width < NARROWEST else chosen


def _has_gpu() -> bool:
    if not any(map(os.path.exists, _GPU_DRIVERS)):
        return False
    import torch

    return torch.cuda.is_available()
