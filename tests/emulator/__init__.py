"""Runs the cuda back end, with its shipped kernels and device layer, on a machine with no GPU."""

from contextlib import contextmanager
from unittest.mock import patch

from gpualign.backends.cuda import machine
from tests.emulator import host
from tests.emulator.fake_cupy import FakeCupy


@contextmanager
def emulated_device(devices=1, memory=1 << 30, major=9):
    """Put emulated GPUs, each with `memory` bytes, in CuPy's place. Yields the `FakeCupy`."""
    host.compiler()
    cupy = FakeCupy(devices, memory, major)
    gpus = machine.Machine(cupy)
    with patch.object(machine, "machine", lambda: gpus):
        yield cupy
