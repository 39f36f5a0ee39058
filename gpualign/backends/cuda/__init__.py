"""The recurrences as CUDA kernels, which CuPy compiles and launches on every GPU of the machine."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from threading import Lock

from gpualign.backends import BackendError, Kernel
from gpualign.backends.base import Backend, TileSize
from gpualign.backends.cuda import device, self_test, sequence, tree
from gpualign.backends.problems import EditCosts, LinkCosts, Pairs, Sequences, Trees
from gpualign.backends.subtrees import TooLargeError
from gpualign.support.arrays import Ints
from gpualign.support.errors import cause_of

log = logging.getLogger(__name__)

HOW_TO_INSTALL = 'run `pip install ".[cuda12]"` in the gpualign folder (or cuda13, for CUDA 13)'


def open_backend(kernels: Sequence[Kernel], fallback: Backend | None) -> Backend:
    try:
        machine = device.machine()
    except Exception as error:  # CuPy, the driver and NVRTC each raise types of their own.
        cause = f"CuPy needs an NVIDIA GPU and a driver for its CUDA version ({cause_of(error)})"
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            cause = f"CuPy is not installed; with an NVIDIA GPU, {HOW_TO_INSTALL}"
        raise BackendError("cuda", cause) from None
    return CudaBackend(machine, kernels, fallback)


class CudaBackend(Backend):
    """The GPUs that one job trusts: those that pass a known-answer test, until they raise an error.

    Once none is left, the `fallback` finishes the job. With no fallback, that is an error.
    """

    name = "cuda"
    tile_size = TileSize(segments=16, cells=10**10, pairs=1 << 20)

    def __init__(
        self, machine: device.Machine, kernels: Sequence[Kernel], fallback: Backend | None
    ) -> None:
        self._machine, self._fallback, self._lock = machine, fallback, Lock()
        self._trusted, self._failure = list(machine.devices), "no GPU is visible"
        for gpu in machine.devices:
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

    def sequence_scores(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, shifts: Ints, costs: LinkCosts
    ) -> Ints:
        problem = queries, targets, pairs, shifts, costs
        return self._run(
            lambda gpu: sequence.scores(gpu, *problem), lambda host: host.sequence_scores(*problem)
        )

    def tree_distances(
        self, queries: Trees, targets: Trees, pairs: Pairs, costs: EditCosts
    ) -> Ints:
        problem = queries, targets, pairs, costs
        return self._run(
            lambda gpu: tree.distances(gpu, *problem), lambda host: host.tree_distances(*problem)
        )

    def _run(
        self, on_gpu: Callable[[device.Device], Ints], on_host: Callable[[Backend], Ints]
    ) -> Ints:
        while trusted := self._trusted.copy():
            with self._machine.reserve(trusted) as (gpu, stream):
                try:
                    if gpu in self._trusted:
                        with gpu.activated(stream):
                            return on_gpu(gpu)
                except TooLargeError:
                    raise
                except Exception as error:
                    self._drop(gpu, error)
        if self._fallback is None:
            raise BackendError("cuda", self._failure)
        return on_host(self._fallback)

    def _drop(self, gpu: device.Device, error: Exception) -> None:
        with self._lock:
            if gpu not in self._trusted:
                return
            self._failure = f"GPU {gpu.number} failed ({cause_of(error)})"
            self._trusted.remove(gpu)
            if self._trusted or self._fallback:
                others = "the other GPUs" if self._trusted else "the CPU"
                log.warning("%s, so the job runs on %s.", self._failure, others)
