"""The few CuPy calls that `device.py` makes, over guarded host memory."""

import ctypes
import mmap
import threading
import weakref
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np

from tests.emulator import host

POISON = 0x5B
GUARD = 1 << 16
DEFAULT_SHARED_LIMIT = 48 << 10
SHARED_LIMIT = 64 << 10  # sm_75 has the least of the supported GPUs


class Array:
    """Poisoned memory that ends at an unmapped page. The host cannot index it by mistake."""

    def __init__(self, device, count, dtype):
        size = count * np.dtype(dtype).itemsize
        padded = -(-size // GUARD) * GUARD
        memory = np.frombuffer(mmap.mmap(-1, padded + 2 * GUARD), np.uint8)
        memory[GUARD:-GUARD] = POISON
        for guard in memory[:GUARD], memory[-GUARD:]:
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), GUARD, 0)
        self.device = device
        self.before = memory[GUARD : GUARD + padded - size]
        self.values = memory[GUARD + padded - size : -GUARD].view(dtype)

    def __getitem__(self, span):
        assert isinstance(span, slice)
        return SimpleNamespace(device=self.device, values=self.values[span])


class Kernel:
    shared_size_bytes = 0

    def __init__(self, cupy, code, name):
        self.cupy, self.code, self.name, self.device = cupy, code, name, cupy.current.device
        self.max_dynamic_shared_size_bytes = DEFAULT_SHARED_LIMIT

    def __call__(self, grid, block, args, *, shared_mem):
        (blocks,), (threads,) = grid, block
        arrays = [each for each in args if not isinstance(each, np.generic)]
        assert all(isinstance(each, Array) for each in arrays), "not a device array or NumPy scalar"
        assert {self.device, *(each.device for each in arrays)} == {self.cupy.current.device}
        assert blocks > 0
        assert 0 < threads <= 1024
        assert shared_mem <= self.max_dynamic_shared_size_bytes <= SHARED_LIMIT
        self.cupy.sources.add((self.code, self.name))
        self.cupy.launches.append((self.device, self.name))
        values = [each.values if isinstance(each, Array) else np.array(each) for each in args]
        host.run(self.code, self.name, blocks, threads, values, shared_mem)
        if any((each.before != POISON).any() for each in arrays):
            raise host.KernelError(f"{self.name}: a write out of bounds, before an array")


class FakeCupy:
    """`launches` lists (device, kernel), `uploads` and `downloads` bytes, `used` live bytes."""

    __version__ = "emulated"

    def __init__(self, devices, memory, major):
        self.memory, self.used = memory, [0] * devices
        self.launches, self.uploads, self.downloads = [], [], []
        self.sources = set()
        self.limit = self.spare = 0
        self.current = threading.local()
        properties = {
            "name": b"warp emulator",
            "multiProcessorCount": 2,
            "major": major,
        }
        self.cuda = SimpleNamespace(
            Device=self._use_device,
            Stream=lambda *, non_blocking: nullcontext(),
            memory=SimpleNamespace(OutOfMemoryError=MemoryError),
            nvrtc=SimpleNamespace(getVersion=lambda: (0, 0)),
            runtime=SimpleNamespace(
                getDeviceCount=lambda: devices,
                getDeviceProperties=lambda number: properties,
                memGetInfo=lambda: (memory - self.used[self.current.device], memory),
            ),
        )

    @contextmanager
    def _use_device(self, number):
        before, self.current.device = getattr(self.current, "device", None), number
        try:
            yield
        finally:
            self.current.device = before

    def _account(self, device, size):
        self.used[device] += size

    def get_default_memory_pool(self):
        return SimpleNamespace(
            free_bytes=lambda: self.spare,
            used_bytes=lambda: self.used[self.current.device],
            get_limit=lambda: self.limit,
            free_all_blocks=lambda: setattr(self, "spare", 0),
        )

    def empty(self, count, dtype):
        device, size = self.current.device, int(count) * np.dtype(dtype).itemsize
        if self.used[device] + size > (self.limit or self.memory):
            raise MemoryError
        array = Array(device, int(count), dtype)
        self._account(device, size)
        weakref.finalize(array, self._account, device, -size)
        return array

    def zeros(self, count, dtype):
        array = self.empty(count, dtype)
        array.values[:] = 0
        return array

    def asarray(self, values, *, order, blocking):
        array = self.empty(values.size, values.dtype)
        array.values[:] = values.ravel(order)
        self.uploads.append(values.nbytes)
        return array

    def asnumpy(self, array):
        assert array.device == self.current.device
        self.downloads.append(array.values.nbytes)
        return array.values.copy()

    def RawModule(self, *, code, options, name_expressions):  # noqa: N802
        kernels = {name: Kernel(self, code, name) for name in name_expressions}
        return SimpleNamespace(get_function=kernels.__getitem__)
