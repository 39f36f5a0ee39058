"""All that gpualign asks of CuPy: memory, copies and launches, on whichever GPU is free.

with borrow() as gpu:
    starts, codes = gpu.resident(batch, batch.starts, batch.codes)
    result = gpu.allocate(len(batch), np.int32)
    gpu.launch("file.cu", "kernel<4>", blocks, threads, starts, codes, np.int32(7), result)
    return gpu.download(result)
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpualign.errors import GpualignError

KERNELS = Path(__file__).with_name("kernels")
COMPILER_OPTIONS = ("--std=c++17",)
STREAMS = 2  # on each device, so that one call's copies overlap another's kernels

DeviceArray = Any
"""A `cupy.ndarray`, to be used only as an argument of `launch` and `download`."""


class Device:
    """One GPU. Its methods work on the calling thread's stream, inside `borrow`."""

    def __init__(self, cupy: Any, number: int) -> None:
        properties = cupy.cuda.runtime.getDeviceProperties(number)
        self.number = number
        self.name: str = properties["name"].decode()
        self.processors: int = properties["multiProcessorCount"]
        self.shared_limit: int = properties["sharedMemPerBlockOptin"]
        """The most bytes of shared memory that a block can have."""
        self._cupy = cupy
        self._lock = Lock()
        self._kernels: dict[tuple[str, str], Any] = {}
        self._residents: WeakKeyDictionary[object, tuple[DeviceArray, ...]] = WeakKeyDictionary()

    def upload(self, array: NDArray[Any]) -> DeviceArray:
        return self._cupy.asarray(array, order="C", blocking=True)

    def resident(self, owner: object, *arrays: NDArray[Any]) -> tuple[DeviceArray, ...]:
        """Copies of `owner`'s arrays, made on the first call and kept for as long as it lives."""
        with self._lock:
            if owner not in self._residents:
                self._residents[owner] = tuple(self.upload(array) for array in arrays)
            return self._residents[owner]

    def allocate(self, count: int, dtype: DTypeLike) -> DeviceArray:
        """An array with undefined contents."""
        return self._cupy.empty(count, dtype)

    def download(self, array: DeviceArray) -> NDArray[Any]:
        """Wait for the launches so far, and copy."""
        return np.asarray(self._cupy.asnumpy(array))

    def free_memory(self) -> int:
        """The bytes that one call may allocate, leaving room for the other streams."""
        free, _ = self._cupy.cuda.runtime.memGetInfo()
        return int(free + self._cupy.get_default_memory_pool().free_bytes()) // (STREAMS + 1)

    def launch(
        self, file: str, kernel: str, blocks: int, threads: int, *arguments: Any, shared: int = 0
    ) -> None:
        """Start a kernel of `kernels/file`, with `shared` bytes of dynamic shared memory.

        `kernel` is a C++ expression such as `align<8, true>`. Scalar arguments are NumPy scalars
        of the parameter's own type.
        """
        self._kernel(file, kernel)((blocks,), (threads,), arguments, shared_mem=shared)

    def _kernel(self, file: str, name: str) -> Any:
        """Each instantiation compiles when first needed, and CuPy keeps it on disk."""
        with self._lock:
            if (file, name) not in self._kernels:
                module = self._cupy.RawModule(
                    code=(KERNELS / file).read_text("utf-8"),
                    options=COMPILER_OPTIONS,
                    name_expressions=[name],
                )
                kernel = module.get_function(name)
                kernel.max_dynamic_shared_size_bytes = self.shared_limit - kernel.shared_size_bytes
                self._kernels[file, name] = kernel
            return self._kernels[file, name]


class Machine:
    """Every visible GPU, lent out one stream at a time."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self.devices = [Device(cupy, n) for n in range(cupy.cuda.runtime.getDeviceCount())]
        self._streams: dict[tuple[Device, int], Any] = {}
        self._idle: SimpleQueue[tuple[Device, int]] = SimpleQueue()
        for stream in range(STREAMS):
            for device in self.devices:
                self._idle.put((device, stream))

    def describe(self) -> str:
        names = Counter(device.name for device in self.devices)
        gpus = ", ".join(f"{count} × {name}" for name, count in names.items())
        major, minor = self._cupy.cuda.nvrtc.getVersion()
        return f"{gpus}; CuPy {self._cupy.__version__}, NVRTC {major}.{minor}"

    @contextmanager
    def borrow(self) -> Iterator[Device]:
        cuda = self._cupy.cuda
        device, _ = slot = self._idle.get()
        try:
            with cuda.Device(device.number):
                if slot not in self._streams:
                    self._streams[slot] = cuda.Stream(non_blocking=True)
                with self._streams[slot]:
                    yield device
        except cuda.memory.OutOfMemoryError as error:
            raise GpualignError(f"{device.name} is out of memory; use the cpu back end") from error
        finally:
            self._idle.put(slot)


@cache
def machine() -> Machine:
    import cupy

    return Machine(cupy)


def borrow() -> AbstractContextManager[Device]:
    """Wait for a free stream on any GPU, and make it this thread's current one."""
    return machine().borrow()
