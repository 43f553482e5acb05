"""With this folder on PYTHONPATH, a Python program finds no AVX-512 or VNNI in the processor.

ONNX Runtime has no setting for that. So Linux is asked to trap this process's CPUID instructions,
and they are answered here, alike for every library. It needs `cpuid_fault` in /proc/cpuinfo.
"""

import atexit
import ctypes
import mmap
import signal
from ctypes import CFUNCTYPE, c_int, c_uint32, c_uint64, c_void_p

_ARCH_PRCTL, _ARCH_SET_CPUID, _SA_SIGINFO = 158, 0x1012, 4
_RBX, _RDX, _RAX, _RCX, _RIP = 16, 17, 18, 19, 21  # words of a ucontext_t
_EXTENSIONS, _AVX512 = 7, 0xDC230000  # the leaf that lists them, and their bits in its EBX
_CPUID = b"\x0f\xa2"

_libc = ctypes.CDLL(None)
# void ask(leaf, subleaf, uint32 answer[4]): CPUID, and then EAX to EDX are stored.
_code = mmap.mmap(-1, 64, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
_code.write(bytes.fromhex("53 89f8 89f1 4989d0 0fa2 418900 41895804 41894808 4189500c 5b c3"))
_ask = CFUNCTYPE(None, c_uint32, c_uint32, c_void_p)(ctypes.addressof(c_int.from_buffer(_code)))


def _trap(on: bool) -> None:
    if _libc.syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, int(not on)):
        raise SystemExit("This machine cannot trap CPUID, so AVX-512 cannot be turned off.")


@CFUNCTYPE(None, c_int, c_void_p, c_void_p)
def _answer(number: int, information: int, context: int) -> None:
    registers, answer = (c_uint64 * 22).from_address(context), (c_uint32 * 4)()
    if ctypes.string_at(registers[_RIP], 2) != _CPUID:
        _libc.signal(number, None)  # a real fault, which now ends the program as usual
        return
    leaf, subleaf = (c_uint32(registers[each]).value for each in (_RAX, _RCX))
    _trap(False)
    _ask(leaf, subleaf, answer)
    _trap(True)
    if leaf == _EXTENSIONS:
        answer[:] = [0, 0 if subleaf else answer[1] & ~_AVX512, 0, 0]
    registers[_RAX], registers[_RBX], registers[_RCX], registers[_RDX] = answer
    registers[_RIP] += len(_CPUID)


_action = (c_uint64 * 19)(ctypes.cast(_answer, c_void_p).value or 0)  # a struct sigaction
_action[17] = _SA_SIGINFO
_libc.sigaction(signal.SIGSEGV, _action, None)
_trap(True)
atexit.register(_trap, False)
