"""The reader processes, both spawned as a library starts them and forked as the CLI does."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

import gpualign as ga
from gpualign.corpus import decoding, pool
from tests.melodies import EXAMPLES

FRAGILE = """
import os, pathlib, sys, time
import gpualign as ga
from gpualign.corpus import decoding, pool
from gpualign.support import parallel

def fragile(sources, options):
    names = {source.name for source in sources}
    if "crash.mid" in names:
        os.abort()
    if "hang.mid" in names:
        pathlib.Path(sys.argv[1], "hanging").touch()
        time.sleep(600)
    return decoding.read_batch(sources, options)

ga.load(os.path.join(sys.argv[1], "a.mid"))
parallel.owns_process = sys.argv[2] == "fork"
pool.read_batch, pool.SECONDS_ALLOWED = fragile, int(sys.argv[3])
corpus = ga.Corpus(sys.argv[1])
print(corpus.names, [name for name, _ in corpus.skipped])
"""
either_start = pytest.mark.parametrize("start", ["spawn", "fork"])


def folder_of(path, *names):
    for name in names:
        shutil.copy(EXAMPLES / "query.mid", path / f"{name}.mid")
    return path


@either_start
def test_a_crash_or_a_hang_costs_one_file(tmp_path, start):
    folder = folder_of(tmp_path, "a", "crash", "d", "hang", "z")
    done = subprocess.run([sys.executable, "-c", FRAGILE, folder, start, "4"], capture_output=True)
    assert done.stdout.decode().strip() == "['a.mid', 'd.mid', 'z.mid'] ['crash.mid', 'hang.mid']"
    assert b"Traceback" not in done.stderr


@either_start
def test_readers_end_with_their_parent(tmp_path, start):
    folder = folder_of(tmp_path, "a", "hang")
    parent = psutil.Popen([sys.executable, "-c", FRAGILE, folder, start, "500"])
    while not (folder / "hanging").exists():
        assert parent.poll() is None
        time.sleep(0.05)
    children, deadline = parent.children(), time.monotonic() + 20
    parent.send_signal(signal.SIGTERM)
    parent.wait()

    def alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    while any(map(alive, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert children
    assert not any(map(alive, children))


def test_readers_use_one_blas_thread(tmp_path, monkeypatch):
    def report(sources, options):
        raise RuntimeError(f"{os.environ['OPENBLAS_NUM_THREADS']} thread")

    monkeypatch.setattr(pool, "read_batch", report)
    with pytest.raises(RuntimeError, match=r"^1 thread"):
        ga.Corpus(folder_of(tmp_path, "a"))


def test_an_exception_in_a_reader_is_named(monkeypatch):
    monkeypatch.setattr(decoding, "voices_of", lambda *_: 1 / 0)
    with pytest.raises(ga.GpualignError, match=r"query.mid: ZeroDivisionError: division by zero"):
        ga.load(EXAMPLES / "query.mid")


def test_a_daemonic_process_reads_for_itself(tmp_path, monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert ga.Corpus(folder_of(tmp_path, "a")).names == ["a.mid"]
