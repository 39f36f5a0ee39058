"""All that gpualign asks of CuPy: memory, copies and launches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import ref

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpualign.backends.cuda import translate
from gpualign.backends.trials import ROW, TRIAL, Records
from gpualign.support.errors import GpualignError

KERNELS = Path(__file__).with_name("kernels")
COMPILER_OPTIONS = ("--std=c++17", "--fmad=false")  # Fused multiply-adds would round differently.
STREAMS = 2  # On each device, so that one call's copies overlap another's kernels.
LOOP_THREADS = 128
BLOCKS_ON_A_PROCESSOR = 32
LARGE_COPY = 1 << 16
SPARE_BYTES = 1 << 29
"""Of free memory, CuPy's pool may keep so much for the next job."""


@dataclass(slots=True)
class DeviceArray:
    """CuPy has no record arrays, so their `memory` is bytes."""

    memory: Any
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def source_of(file: str) -> str:
    """A file of `kernels`, after the records that it shares with Python."""
    records = translate.struct_of("Row", ROW) + translate.struct_of("Trial", TRIAL)
    return f"{records}#line 1\n{(KERNELS / file).read_text('utf-8')}"


class Device:
    """One GPU. Its methods work on the calling thread's stream, inside `activated`.

    An array of the host is copied when it is first used, and stays for as long as it lives.
    """

    name: str
    processors: int
    has_dpx: bool
    """Whether one instruction takes the minimum of two 16-bit halves, as from Hopper on."""

    def __init__(self, cupy: Any, number: int) -> None:
        self.number = number
        self.verified: set[str] = set()
        """The kernels that have passed the known-answer test here."""
        self._cupy = cupy
        self._compiling, self._copying = Lock(), Lock()
        self._streams: dict[int, Any] = {}
        self._kernels: dict[object, Any] = {}
        self._residents: dict[int, tuple[Any, object]] = {}

    @contextmanager
    def activated(self, stream: int = 0) -> Iterator[None]:
        """Make one of its streams the thread's current one. A broken GPU first raises here."""
        cuda = self._cupy.cuda
        with cuda.Device(self.number):
            if stream not in self._streams:
                properties = cuda.runtime.getDeviceProperties(self.number)
                self.name = properties["name"].decode()
                self.processors = properties["multiProcessorCount"]
                self.has_dpx = properties["major"] >= 9
                self._streams[stream] = cuda.Stream(non_blocking=True)
            try:
                with self._streams[stream]:
                    yield
            except cuda.memory.OutOfMemoryError:
                raise GpualignError(f"{self.name} is out of memory") from None

    def empty(self, count: int, dtype: DTypeLike) -> Any:
        return self._allocated(self._cupy.empty, int(count), np.dtype(dtype))

    def zeros(self, count: int, dtype: DTypeLike) -> Any:
        return self._allocated(self._cupy.zeros, int(count), np.dtype(dtype))

    def copy(self, array: NDArray[Any]) -> Any:
        values = np.ascontiguousarray(array).view(np.uint8) if array.dtype.names else array
        memory = self._cupy.asarray(values, order="C", blocking=True)
        return DeviceArray(memory, array.dtype, array.shape)

    def download(self, array: Any, count: int | None = None) -> NDArray[Any]:
        """Wait for the launches so far, and copy."""
        if not isinstance(array, DeviceArray):
            return np.asarray(array[:count])
        memory = array.memory
        if count is not None:
            memory = memory[: count * (array.dtype.itemsize if array.dtype.names else 1)]
        return np.asarray(self._cupy.asnumpy(memory)).view(array.dtype)

    def free_memory(self) -> int:
        """The bytes that one call may allocate, leaving room for the other streams."""
        pool = self._cupy.get_default_memory_pool()
        free = self._cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
        if limit := pool.get_limit():  # CUPY_GPU_MEMORY_LIMIT sets it.
            free = min(free, limit - pool.used_bytes())
        return int(free) // (STREAMS + 1)

    def release(self) -> None:
        pool = self._cupy.get_default_memory_pool()
        if pool.free_bytes() > SPARE_BYTES:
            pool.free_all_blocks()

    def shares(self, rows: int, blocks: int) -> int:
        """How many blocks should divide a row that has work for so many."""
        return max(min(blocks, -(-BLOCKS_ON_A_PROCESSOR * self.processors // rows)), 1)

    def run(self, loop: Callable[..., None], rows: Records, *arguments: object) -> None:
        values, kinds = list[Any](), list[object]([loop])
        self._bind((rows, *arguments), values, kinds)
        if (kernel := self._kernels.get(key := tuple(kinds))) is None:
            source = source_of("portable.cu") + translate.kernel_source(loop, (rows, *arguments))
            kernel = self._compiled(key, source, translate.KERNEL, 0)
        shares = self.shares(len(rows), -(-int(rows["count"].max()) // LOOP_THREADS))
        kernel((len(rows) * shares,), (LOOP_THREADS,), (np.int64(shares), *values), shared_mem=0)

    def launch(
        self, file: str, name: str, blocks: int, threads: int, *arguments: object, shared: int = 0
    ) -> None:
        """Start a kernel of `kernels/file`, with `shared` bytes of dynamic shared memory.

        `name` is a C++ expression such as `align<0, true, true>`. Its numbers are 64 bits wide.
        """
        self._bind(arguments, values := list[Any](), [])
        kernel = self._kernels.get(name) or self._compiled(name, source_of(file), name, shared)
        kernel((blocks,), (threads,), tuple(values), shared_mem=shared)

    def _bind(self, arguments: tuple[Any, ...], values: list[Any], kinds: list[object]) -> None:
        """List the arrays and numbers in `arguments`, depth first, as a kernel takes them."""
        for each in arguments:
            if (kind := type(each)) is np.ndarray:
                resident = self._residents.get(id(each)) or self._made_resident(each)
                values.append(resident[0])
                kinds += each.dtype, each.shape[1:]
            elif kind is DeviceArray:
                values.append(each.memory)
                kinds += each.dtype, each.shape[1:]
            elif isinstance(each, tuple):
                self._bind(each, values, kinds)
            else:
                values.append(np.float64(each) if isinstance(each, float) else np.int64(each))
                kinds.append(kind)

    def _made_resident(self, array: NDArray[Any]) -> tuple[Any, object]:
        """Two streams do not both copy a large array, and a small one waits for no other."""
        key, residents = id(array), self._residents
        with self._copying if array.nbytes > LARGE_COPY else nullcontext():
            return residents.get(key) or residents.setdefault(
                key, (self.copy(array).memory, ref(array, lambda _: residents.pop(key, None)))
            )

    def _allocated(
        self, allocate: Callable[..., Any], count: int, dtype: np.dtype[Any]
    ) -> DeviceArray:
        memory = (
            allocate(count * dtype.itemsize, np.uint8) if dtype.names else allocate(count, dtype)
        )
        return DeviceArray(memory, dtype, (count,))

    def _compiled(self, key: object, source: str, name: str, shared: int) -> Any:
        """Each kernel compiles when first needed, and CuPy keeps it on disk."""
        with self._compiling:
            if key not in self._kernels:
                module = self._cupy.RawModule(
                    code=source, options=COMPILER_OPTIONS, name_expressions=[name]
                )
                kernel = module.get_function(name)
                kernel.max_dynamic_shared_size_bytes = shared
                self._kernels[key] = kernel
            return self._kernels[key]
