"""The GPUs of this machine, each as a processor."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Condition
from typing import Any

from gpualign.backends.cuda import sequence, tree
from gpualign.backends.cuda.device import STREAMS, Device
from gpualign.backends.processor import Processor


class Gpu(Device, Processor):
    worth_scouting = 1 << 21
    align = sequence.align
    edit = tree.edit

    def notes_at_once(self) -> int:
        """A note takes 6 bytes, and its trial about as many again."""
        return min(self.free_memory() // 16, 1 << 28)


class Machine:
    """Every visible GPU, reserved one stream at a time."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self.devices = [Gpu(cupy, n) for n in range(cupy.cuda.runtime.getDeviceCount())]
        self._idle = [(device, stream) for stream in range(STREAMS) for device in self.devices]
        self._released = Condition()

    def versions(self) -> str:
        major, minor = self._cupy.cuda.nvrtc.getVersion()
        return f"CuPy {self._cupy.__version__}, NVRTC {major}.{minor}"

    @contextmanager
    def reserve(self, devices: list[Gpu]) -> Iterator[tuple[Gpu, int]]:
        """Wait for a free stream on one of these GPUs."""
        with self._released:
            slot = self._released.wait_for(lambda: [s for s in self._idle if s[0] in devices])[0]
            self._idle.remove(slot)
        try:
            yield slot
        finally:
            with self._released:
                self._idle.append(slot)
                self._released.notify_all()


@cache
def machine() -> Machine:
    import cupy

    return Machine(cupy)
