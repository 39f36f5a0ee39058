"""The recurrences as CUDA kernels, which CuPy compiles and launches on every GPU of the machine."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock

from gpualign.backends import BackendError, Kernel
from gpualign.backends.base import Backend, Result, TileSize
from gpualign.backends.cuda import device, machine, self_test
from gpualign.backends.processor import Processor
from gpualign.backends.subtrees import TooLargeError
from gpualign.support.errors import cause_of

log = logging.getLogger(__name__)

HOW_TO_INSTALL = 'run `pip install ".[cuda12]"` in the gpualign folder (or cuda13, for CUDA 13)'


def open_backend(kernels: Sequence[Kernel], fallback: Backend | None) -> Backend:
    try:
        found = machine.machine()
    except Exception as error:  # CuPy, the driver and NVRTC each raise types of their own.
        cause = f"CuPy needs an NVIDIA GPU and a driver for its CUDA version ({cause_of(error)})"
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            cause = f"CuPy is not installed; with an NVIDIA GPU, {HOW_TO_INSTALL}"
        raise BackendError("cuda", cause) from None
    return CudaBackend(found, kernels, fallback)


class CudaBackend(Backend):
    """The GPUs that one job trusts: those that pass a known-answer test, until they raise an error.

    Once none is left, the `fallback` finishes the job. With no fallback, that is an error.
    """

    name = "cuda"
    tile_size = TileSize(segments=16, cells=10**11, pairs=1 << 23)

    def __init__(
        self, gpus: machine.Machine, kernels: Sequence[Kernel], fallback: Backend | None
    ) -> None:
        self._machine, self._fallback, self._lock = gpus, fallback, Lock()
        self._trusted, self._failure = list(gpus.devices), "no GPU is visible"
        for gpu in gpus.devices:
            try:
                with gpu.activated():
                    self_test.verify(gpu, kernels)
            except Exception as error:
                self._drop(gpu, error)
        if not self._trusted:
            raise BackendError("cuda", self._failure)

    def threads(self, asked: int | None) -> int:
        """Two keep a stream busy. A fallback needs all of its own, should it take over."""
        enough = 2 * device.STREAMS * len(self._trusted)
        spare = self._fallback.threads(asked) if self._fallback else 1
        return max(min(asked or enough, enough), spare)

    def describe(self) -> str:
        names = Counter(gpu.name for gpu in self._trusted)
        passed = ", ".join(f"{count} × {name}" for name, count in names.items())
        failed = f"; {self._failure}" * (len(self._trusted) < len(self._machine.devices))
        return f"{passed} passed the known-answer test{failed}; {self._machine.versions()}"

    def release(self) -> None:
        for gpu in self._trusted.copy():
            with suppress(Exception), gpu.activated():
                gpu.release()

    def with_processor(self, work: Callable[[Processor], Result]) -> Result:
        while trusted := self._trusted.copy():
            with self._machine.reserve(trusted) as (gpu, stream):
                try:
                    if gpu in self._trusted:
                        with gpu.activated(stream):
                            return work(gpu)
                except TooLargeError:
                    raise
                except Exception as error:
                    self._drop(gpu, error)
        if self._fallback is None:
            raise BackendError("cuda", self._failure)
        return self._fallback.with_processor(work)

    def _drop(self, gpu: machine.Gpu, error: Exception) -> None:
        with self._lock:
            if gpu not in self._trusted:
                return
            self._failure = f"GPU {gpu.number} failed ({cause_of(error)})"
            self._trusted.remove(gpu)
            if self._trusted or self._fallback:
                others = "the other GPUs" if self._trusted else "the CPU"
                log.warning("%s, so the job runs on %s.", self._failure, others)
