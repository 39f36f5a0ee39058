"""Machines that are not as a developer's is."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

import gpualign as ga
from gpualign.support.jit import jit
from tests.melodies import EXAMPLES

ROOT, QUERY = EXAMPLES.parent, EXAMPLES / "query.mid"


def test_a_read_only_install_with_a_read_only_home_runs_batch(tmp_path):
    """Root may write anywhere, so a file stands where each cache folder would go."""
    for package in ("gpualign", "cpu_reference"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=ignored)
    for module in list(tmp_path.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("NUMBA_CACHE_DIR", None)
    words = [sys.executable, "-m", "gpualign", "batch", EXAMPLES / "corpus", QUERY]
    done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "greensleeves" in done.stdout
    assert "set NUMBA_CACHE_DIR" in done.stderr


def test_a_full_cache_disk_costs_only_the_cache(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert jit(lambda number: 2 * number)(21) == 42


@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_closed_stream_does_not_stop_a_command(tmp_path, closed):
    words = [
        sys.executable,
        "-m",
        "gpualign",
        "compare",
        QUERY,
        QUERY,
        "--midi",
        tmp_path / "a.mid",
    ]
    done = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *words], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert ga.load(tmp_path / "a.mid", track=1).notes == ga.load(QUERY).notes


def test_help_loads_no_heavy_library():
    code = "import sys, gpualign.cli; print(*{'numpy', 'numba', 'cupy'} & sys.modules.keys())"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_folders_are_found_where_every_inode_is_zero(monkeypatch):
    names, stat = ga.Corpus(EXAMPLES / "corpus").names, Path.stat

    def without_inode(path, **keywords):
        kind, values = stat(path, **keywords).__reduce__()
        return kind((values[0][0], 0, *values[0][2:]), values[1])

    monkeypatch.setattr(Path, "stat", without_inode)
    assert ga.Corpus(EXAMPLES / "corpus").names == names


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_index_is_not_mapped_when_it_is_replaced(tmp_path, monkeypatch):
    index, replace, mapped = tmp_path / "tunes.index", Path.replace, []

    def watched(draft, target):
        mapped.append(str(index) in Path("/proc/self/maps").read_text())
        return replace(draft, target)

    ga.index(EXAMPLES / "corpus", index)
    monkeypatch.setattr(Path, "replace", watched)
    assert ga.index(EXAMPLES / "corpus", index).unchanged
    assert mapped == [False]
