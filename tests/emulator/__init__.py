"""Runs the cuda back end, with its shipped kernels and device layer, on a machine with no GPU."""

from contextlib import contextmanager
from unittest.mock import patch

from gpualign.backends.cuda import device
from tests.emulator import host
from tests.emulator.fake_cupy import FakeCupy


@contextmanager
def emulated_device(devices=1, memory=1 << 30):
    """Put emulated GPUs, each with `memory` bytes, in CuPy's place. Yields the `FakeCupy`."""
    host.compiler()
    cupy = FakeCupy(devices, memory)
    machine = device.Machine(cupy)
    with patch.object(device, "machine", lambda: machine):
        yield cupy
