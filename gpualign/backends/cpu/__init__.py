"""SIMD kernels, compiled by Numba for the processor at hand."""

from gpualign.backends import Status


def status() -> Status:
    from gpualign.jit import NUMBA_PROBLEM

    if NUMBA_PROBLEM:
        return Status(False, f"Numba does not load ({NUMBA_PROBLEM}); run `pip install -U numba`")
    from numba import config

    if config.DISABLE_JIT:
        return Status(False, "Numba is switched off; unset NUMBA_DISABLE_JIT")
    from gpualign.backends.cpu.simd import INSTRUCTION_SET

    return Status(True, INSTRUCTION_SET)
