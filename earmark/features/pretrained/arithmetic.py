"""Which numbers a pretrained model computes with on this machine. It needs no torch on a CPU."""

import os
from functools import cache
from pathlib import Path

NARROWEST = 768  # channels of a model that runs in int8
# oneDNN's names for the limits that a user may put on it, and what each leaves.
_NO_LIMIT = ("ALL", "DEFAULT", "AVX512_CORE_BF16", "AVX512_CORE_FP16", "AVX512_CORE_AMX", "AVX10")
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA's, WSL's and AMD's


def arithmetic(precision: str = "auto") -> str:
    """The numeric path, given `encoder.precision`. Features differ a little between paths.

    int8-bf16 has 8-bit products and bfloat16 attention, int8-vnni has float32 attention, and
    int8-avx2 also rounds its inputs to 7 bits. The others are float32 and float32-cuda.
    """
    if _has_gpu():
        return "float32-cuda"
    flags = _processor_flags()
    limit = (os.getenv("ONEDNN_MAX_CPU_ISA") or os.getenv("DNNL_MAX_CPU_ISA") or "ALL").upper()
    if precision == "float32" or "avx2" not in flags or limit in ("SSE41", "AVX"):
        return "float32"
    if "avx512_vnni" not in flags or not limit.startswith((*_NO_LIMIT, "AVX512_CORE_VNNI")):
        return "int8-avx2"
    return "int8-bf16" if "avx512_bf16" in flags and limit.startswith(_NO_LIMIT) else "int8-vnni"


def for_width(chosen: str, width: int) -> str:
    """A narrow model, such as whisper-tiny, loses more to 8 bits and is quick without them."""
    return "float32-onednn" if chosen.startswith("int8") and width < NARROWEST else chosen


def _has_gpu() -> bool:
    if not any(map(os.path.exists, _GPU_DRIVERS)):
        return False
    import torch

    return torch.cuda.is_available()


@cache
def _processor_flags() -> frozenset[str]:
    if not (description := Path("/proc/cpuinfo")).exists():
        return frozenset()
    with description.open() as lines:
        return frozenset(next((line for line in lines if line.startswith("flags")), "").split())
