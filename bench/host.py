"""What the host spends on each pair when the cuda back end runs, measured with no GPU."""

from contextlib import contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

import gpualign as ga
from bench.figures import Figure
from gpualign.backends import KERNELS
from gpualign.backends.cuda import machine
from gpualign.benchmark.synthetic import synthetic_tunes
from gpualign.benchmark.throughput import fastest

H100 = {"name": b"idle", "multiProcessorCount": 132, "major": 9}


class _Memory:
    def __init__(self, count, dtype):
        self.count, self.dtype = count, np.dtype(dtype)

    def __getitem__(self, span):
        return _Memory(span.stop, self.dtype)


def _downloaded(memory):
    """Every counter reads 1, so that no list is empty and no launch is skipped."""
    return np.full(memory.count, memory.dtype == np.int32, memory.dtype)


@contextmanager
def idle_gpu():
    """A CuPy that does nothing, in the place of the real one."""
    pool = SimpleNamespace(free_bytes=lambda: 0, get_limit=lambda: 0)
    runtime = SimpleNamespace(
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda _: H100,
        memGetInfo=lambda: (80 << 30,) * 2,
    )
    cupy = SimpleNamespace(
        cuda=SimpleNamespace(Device=nullcontext, Stream=lambda **_: nullcontext(), runtime=runtime),
        empty=_Memory,
        zeros=_Memory,
        asarray=lambda values, **_: _Memory(values.size, values.dtype),
        asnumpy=_downloaded,
        get_default_memory_pool=lambda: pool,
        RawModule=lambda **_: SimpleNamespace(get_function=lambda _: lambda *_, **__: None),
    )
    cupy.cuda.memory = SimpleNamespace(OutOfMemoryError=MemoryError)
    gpus = machine.Machine(cupy)
    gpus.devices[0].verified.update(KERNELS)
    with patch.object(machine, "machine", lambda: gpus):
        yield


def host(count, seconds):
    """Host time a pair on cuda, with the corpus resident and a CuPy that does nothing"""
    corpus, few = ga.Corpus(synthetic_tunes(count)), ga.Corpus(synthetic_tunes(count // 10))
    queries = ga.Corpus(synthetic_tunes(16, seed=1))
    tune = min(queries, key=lambda melody: abs(len(melody) - 50))
    jobs = [
        (f"one tune in {count:,}", partial(ga.search, corpus, tune), count, 1),
        (f"one fragment in {count:,}", partial(ga.search, corpus, tune[:16]), count, 1),
        (f"16 tunes in {count:,}", partial(ga.search_many, corpus, queries), 16 * count, 1),
        (
            f"the best 10 for each of {len(few):,}",
            partial(ga.search_many, few, few),
            len(few) ** 2,
            1,
        ),
        (f"dedupe of {len(few):,}", partial(ga.dedupe, few, prefilter=False), len(few) ** 2 / 2, 1),
        (f"one tree in {count:,}", partial(ga.search, corpus, tune, method="tree"), count, 5),
    ]
    with idle_gpu():
        for case, job, pairs, most in jobs:
            each = fastest(partial(job, backend="cuda"), seconds)[0] / pairs * 1e9
            yield Figure(case, each, "ns", f"{most} ns", most / each, 1)
