"""All that gpualign asks of CuPy: memory, copies and launches."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Condition, Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpualign.support.errors import GpualignError

KERNELS = Path(__file__).with_name("kernels")
COMPILER_OPTIONS = ("--std=c++17",)
STREAMS = 2  # on each device, so that one call's copies overlap another's kernels

DeviceArray = Any
"""A `cupy.ndarray`, to be used only as an argument of `launch` and `download`."""


class Device:
    """One GPU. Its methods work on the calling thread's stream, inside `activated`."""

    name: str
    processors: int
    shared_limit: int
    """The most bytes of shared memory that a block can have."""

    def __init__(self, cupy: Any, number: int) -> None:
        self.number = number
        self.verified: set[str] = set()
        """The kernels that have passed the known-answer test here."""
        self._cupy = cupy
        self._lock = Lock()
        self._streams: dict[int, Any] = {}
        self._kernels: dict[tuple[str, str], Any] = {}
        self._residents: WeakKeyDictionary[object, tuple[DeviceArray, ...]] = WeakKeyDictionary()

    @contextmanager
    def activated(self, stream: int = 0) -> Iterator[None]:
        """Make one of its streams the thread's current one. A broken GPU first raises here."""
        cuda = self._cupy.cuda
        with cuda.Device(self.number):
            if stream not in self._streams:
                properties = cuda.runtime.getDeviceProperties(self.number)
                self.name = properties["name"].decode()
                self.processors = properties["multiProcessorCount"]
                self.shared_limit = properties["sharedMemPerBlockOptin"]
                self._streams[stream] = cuda.Stream(non_blocking=True)
            try:
                with self._streams[stream]:
                    yield
            except cuda.memory.OutOfMemoryError:
                raise GpualignError(f"{self.name} is out of memory") from None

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
    """Every visible GPU, reserved one stream at a time."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self.devices = [Device(cupy, n) for n in range(cupy.cuda.runtime.getDeviceCount())]
        self._idle = [(device, stream) for stream in range(STREAMS) for device in self.devices]
        self._released = Condition()

    def versions(self) -> str:
        major, minor = self._cupy.cuda.nvrtc.getVersion()
        return f"CuPy {self._cupy.__version__}, NVRTC {major}.{minor}"

    @contextmanager
    def reserve(self, devices: list[Device]) -> Iterator[tuple[Device, int]]:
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
