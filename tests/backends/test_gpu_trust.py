"""A GPU that fails, at once or later, costs a line on stderr and never a result."""

import itertools
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner

import gpualign as ga
from gpualign import backends
from gpualign.backends.base import TileSize
from gpualign.backends.cuda import CudaBackend, machine
from gpualign.cli import cli
from tests.corpora import random_tunes
from tests.emulator import emulated_device, fake_cupy
from tests.melodies import EXAMPLES

pytestmark = pytest.mark.emulated

FAULTS = ["no context", "no compiler", "wrong numbers", "fails later"]


@pytest.fixture(autouse=True)
def _every_job_is_large(monkeypatch):
    monkeypatch.setattr(backends.Workload, "repays_a_gpu", lambda *_: True)
    monkeypatch.setattr(CudaBackend, "tile_size", TileSize(1, 200_000, 128))


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("trust") / "tunes.index"
    ga.Corpus(random_tunes(400, sizes=(20, 40))).save(path)
    return path


def wrong(values, is_faulty):
    """Records come back as bytes."""
    return values + np.uint8(7) * (is_faulty and values.dtype == np.uint8)


@contextmanager
def faulty(fault, devices=1):
    """Stand-in GPUs, of which number 0 has the fault."""
    with emulated_device(devices) as cupy, pytest.MonkeyPatch.context() as patch:
        download, downloads = cupy.asnumpy, itertools.count()

        def broken(function):
            def call(*arguments, **keywords):
                if cupy.current.device == 0:
                    raise RuntimeError(f"CUDA_ERROR: {fault}\nand a second line")
                return function(*arguments, **keywords)

            return call

        def is_verified():
            return machine.machine().devices[0].verified in ({"tree"}, {"global", "within"})

        def fails_later(array):
            late = cupy.current.device == 0 and is_verified() and next(downloads)
            return (broken(download) if late else download)(array)

        if fault == "no context":
            patch.setattr(cupy.cuda, "Stream", broken(cupy.cuda.Stream))
        elif fault == "no compiler":
            patch.setattr(fake_cupy, "Kernel", broken(fake_cupy.Kernel))
        elif fault == "wrong numbers":
            patch.setattr(cupy, "asnumpy", lambda array: wrong(download(array), array.device == 0))
        else:
            patch.setattr(cupy, "asnumpy", fails_later)
        yield cupy


def batch(index, *words):
    words = ["batch", str(index), str(EXAMPLES / "query.mid"), "--top", "400", *words]
    return CliRunner().invoke(cli, words, catch_exceptions=False)


def lines_about_gpus(result):
    return [line for line in result.stderr.splitlines() if "GPU" in line]


@pytest.mark.parametrize("method", ["sequence", "tree"])
@pytest.mark.parametrize("fault", FAULTS)
def test_auto_drops_the_gpu_and_gives_the_cpus_result(index, fault, method):
    with faulty(fault):
        result = batch(index, "--method", method)
    assert result.stdout == batch(index, "--method", method, "--backend", "cpu").stdout
    assert [line[-27:] for line in lines_about_gpus(result)] == ["so the job runs on the CPU."], (
        result.stderr
    )
    assert ("Back end: cuda" in result.stderr) == (fault == "fails later")


@pytest.mark.parametrize("fault", FAULTS)
def test_asking_for_cuda_gives_one_line_with_the_cause(index, fault):
    with faulty(fault):
        result = batch(index, "--backend", "cuda")
    (line,) = lines_about_gpus(result)
    assert (result.exit_code, result.stdout) == (1, "")
    assert line.startswith("Error: ")
    assert ("known-answer test" if fault == "wrong numbers" else fault) in line


@pytest.mark.parametrize("fault", FAULTS)
def test_the_other_gpus_carry_on(index, fault):
    with faulty(fault, devices=2) as cupy:
        result = batch(index, "--backend", "cuda")
    assert result.stdout == batch(index, "--backend", "cpu").stdout
    assert lines_about_gpus(result)[0].endswith("on the other GPUs.")
    assert cupy.launches[-1][0] == 1


def test_a_full_gpu_is_dropped_too(index):
    with emulated_device(memory=1000):
        assert "out of memory" in lines_about_gpus(batch(index))[0]


def test_the_test_runs_once_and_only_for_the_kernel_that_is_needed():
    with emulated_device() as cupy:
        backends.choose_backend("cuda", ["within"])
        launches = cupy.launches.copy()
        backends.choose_backend("cuda", ["within"])
    assert cupy.launches == launches
    shapes = {"align<1, true, true>", "align<1, false, true>", "align<1, false, false>", "loop"}
    assert {name for _, name in launches} == shapes


def test_info_reports_the_test():
    with faulty("wrong numbers"):
        assert not ga.info()[0]["works"]
    with faulty("wrong numbers", devices=2):
        assert ga.info()[0]["detail"].startswith(
            "1 × warp emulator passed the known-answer test; GPU 0"
        )
