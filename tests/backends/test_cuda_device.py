"""Finding GPUs, sharing work among them, and living within their memory."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

import gpualign as ga
from gpualign.backends import Workload, choose_backend
from gpualign.backends.cuda import device, machine
from gpualign.support.errors import GpualignError
from tests.backends.test_sequence import (
    assert_equals_reference,
    batch,
    problem,
    random_batch,
    random_costs,
)
from tests.emulator import emulated_device


def small_problem(seed, count=6):
    rng = np.random.default_rng(seed)
    both = random_batch(rng, rng.integers(1, 30, count))
    return problem(rng, both, both, random_costs(rng, "global"))


@pytest.fixture
def status_with(monkeypatch):
    def status(cupy):
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        monkeypatch.setattr(machine, "machine", machine.machine.__wrapped__)
        cuda = ga.info()[0]
        return cuda["works"], cuda["detail"]

    return status


def test_status_says_how_to_get_cupy(status_with):
    works, detail = status_with(None)
    assert not works
    assert 'pip install ".[cuda12]"' in detail


def test_status_names_a_missing_driver_in_one_line(status_with):
    def fail():
        raise RuntimeError("\n=====\ncudaErrorInsufficientDriver\nmore")

    runtime = SimpleNamespace(getDeviceCount=fail)
    works, detail = status_with(SimpleNamespace(cuda=SimpleNamespace(runtime=runtime)))
    assert not works
    assert detail.endswith("(RuntimeError: cudaErrorInsufficientDriver)")


def test_kernel_sources_are_ascii():
    """CuPy writes them to a file in the locale's encoding."""
    assert {path.read_bytes().isascii() for path in device.KERNELS.glob("*.cu")} == {True}


@pytest.mark.emulated
def test_threads_share_all_devices():
    problems = [small_problem(seed) for seed in range(3)] * 4
    with emulated_device(devices=2) as cupy, ThreadPoolExecutor(6) as pool:
        assert choose_backend("cuda").describe().startswith("2 × warp emulator")
        list(
            pool.map(lambda each: assert_equals_reference(choose_backend("cuda"), *each), problems)
        )
    assert {number for number, _ in cupy.launches} == {0, 1}


@pytest.mark.emulated
def test_every_device_is_lent_before_any_is_lent_twice():
    with emulated_device(devices=2), ExitStack() as stack:
        gpus = machine.machine()
        slots = [stack.enter_context(gpus.reserve(gpus.devices)) for _ in range(4)]
        assert [gpu.number for gpu, _ in slots] == [0, 1, 0, 1]


@pytest.mark.emulated
def test_a_corpus_stays_on_the_device_for_as_long_as_it_lives():
    rng = np.random.default_rng(1)
    corpus, costs = random_batch(rng, [37] * 3), random_costs(rng, "global")
    with emulated_device() as cupy:
        for _ in range(3):
            assert_equals_reference(
                choose_backend("cuda"), *problem(rng, random_batch(rng, [9]), corpus, costs)
            )
        assert (
            cupy.uploads.count(corpus.codes.nbytes)
            == cupy.uploads.count(corpus.lengths.nbytes)
            == 1
        )
        del corpus, costs
        gc.collect()
        assert cupy.used == [0]


@pytest.mark.emulated
def test_rings_shrink_to_one_block_and_then_give_a_clear_error():
    rng = np.random.default_rng(3)
    held, runs = batch(rng, [[100]] * 5), batch(rng, [[1] * 100] * 2)
    arguments = problem(rng, held, runs, random_costs(rng, "global"))
    with emulated_device() as cupy:
        cupy.limit = 1_000_000  # as from CUPY_GPU_MEMORY_LIMIT
        assert_equals_reference(choose_backend("cuda"), *arguments)
    with emulated_device(memory=500_000):
        for _ in range(device.STREAMS + 1):  # a failure must give its stream back
            with pytest.raises(GpualignError, match="out of memory"):
                choose_backend("cuda").sequence_scores(*arguments)


@pytest.mark.emulated
def test_a_job_gives_back_the_memory_that_it_no_longer_needs():
    with emulated_device(memory=1 << 33) as cupy:
        cupy.spare = 1 << 30
        ga.cdist("C4 D4", "C4 E4", backend="cuda")
    assert cupy.spare == 0


def test_auto_weighs_cores_pairs_lengths_and_method():
    tunes = Workload(cells=1e10, pairs=4e6, query_size=50, threads=2)
    assert tunes.repays_a_gpu(["global"])
    assert not tunes._replace(threads=16).repays_a_gpu(["global"])
    assert not tunes._replace(pairs=1, query_size=1e5).repays_a_gpu(["global"])
    large = tunes._replace(cells=1e12, threads=16)
    assert (large.repays_a_gpu(["global"]), large.repays_a_gpu(["tree"])) == (True, False)
