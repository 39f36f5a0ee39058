import os
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from click.testing import CliRunner

import gpualign as ga
from gpualign.cli import cli
from gpualign.engine import checkpoint, gather, jobs
from gpualign.methods import method_for
from gpualign.tasks.copy_links import CopyFinder
from tests.corpora import altered, example_index, random_tunes, segmented, small_tiles
from tests.pianos import piano_piece, versions

TUNES = random_tunes(30)
FINISHED = 9

KILLED_AT_THE_SIXTH_TILE = """
import itertools, os, signal, time
from gpualign.cli import main
from gpualign.backends.cpu import CpuBackend, TileSize
from gpualign.engine import checkpoint, jobs

CpuBackend.tile_size = TileSize(1, 100_000, 64)
checkpoint.SECONDS_BEFORE_SAVING, checkpoint.TILES_WAITING = 0, 10**6
original, calls = checkpoint.Checkpoint._save, itertools.count(1)

def save(*arguments):
    if next(calls) == 6:
        os.kill(os.getpid(), signal.SIGKILL)
    original(*arguments)

checkpoint.Checkpoint._save = save
jobs.compute = lambda *a, compute=jobs.compute: time.sleep(0.02) or compute(*a)
main()
"""


@pytest.fixture(autouse=True)
def _saving_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(checkpoint, "SECONDS_BEFORE_SAVING", 0)
    with small_tiles(cells=100_000):
        yield


@pytest.fixture
def computed(monkeypatch):
    """The tiles that are really computed."""
    tiles, compute = [], jobs.compute
    monkeypatch.setattr(jobs, "compute", lambda *a: tiles.append(a[1]) or compute(*a))
    return tiles


def pdist(tunes, stop_after=None, **settings):
    def until_stopped(found):
        for number, block in enumerate(found, 1):
            if number == stop_after:
                raise KeyboardInterrupt
            yield block

    with checkpoint.Checkpoint() as saved:
        method, execution = method_for(settings), {"threads": 1}
        found = jobs.patches(
            method, segmented(tunes), None, execution, similarity=False, checkpoint=saved
        )
        return gather.condensed(until_stopped(found), len(tunes))


def interrupted():
    with pytest.raises(KeyboardInterrupt):
        pdist(TUNES, FINISHED)
    (path,) = checkpoint.folder().iterdir()
    return path


def test_only_unfinished_tiles_are_computed_again(request):
    path = interrupted()
    computed = request.getfixturevalue("computed")
    resumed, count = pdist(TUNES), len(computed)
    assert not path.exists()
    assert np.array_equal(resumed, pdist(TUNES))
    assert len(computed) - count == count + FINISHED


def test_tiles_of_other_melodies_settings_or_plans_are_never_used():
    interrupted()
    edited = [altered(TUNES[0], {4}, TUNES[0].name), *TUNES[1:]]
    assert np.array_equal(pdist(edited), ga.pdist(edited))
    assert np.array_equal(pdist(TUNES, model="paper"), ga.pdist(TUNES, model="paper"))
    with small_tiles(cells=70_000):
        assert np.array_equal(pdist(TUNES), ga.pdist(TUNES))


@pytest.mark.parametrize("damage", ["cut short", "overwritten", "one tile"])
def test_a_damaged_checkpoint_costs_only_time(damage):
    path = interrupted()
    if damage == "one tile":
        path.write_bytes(path.read_bytes()[:-8] + b"mistaken")
    else:
        path.write_bytes(path.read_bytes()[:-5] if damage == "cut short" else b"no" * 999)
    assert np.array_equal(pdist(TUNES), ga.pdist(TUNES))
    assert not path.exists()


def test_a_checkpoint_is_about_the_size_of_the_values_that_it_holds():
    with (
        small_tiles(cells=10**6, pairs=10**6),
        suppress(KeyboardInterrupt),
        checkpoint.Checkpoint() as saved,
    ):
        found = jobs.patches(
            method_for({}),
            ga.Corpus(TUNES * 4),
            None,
            {"threads": 1},
            similarity=True,
            checkpoint=saved,
        )
        values = sum(next(found).values.size for _ in range(3))
        raise KeyboardInterrupt
    (path,) = checkpoint.folder().iterdir()
    assert 8 * values < path.stat().st_size < 8.5 * values


def test_a_short_run_writes_nothing(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BEFORE_SAVING", 1e9)
    pdist(TUNES)
    assert not checkpoint.folder().exists()


def test_a_cache_that_cannot_be_written_does_not_stop_the_job(tmp_path, caplog):
    (tmp_path / "cache").write_text("a file, not a folder")
    assert np.array_equal(pdist(TUNES), ga.pdist(TUNES))
    assert caplog.text.count("no longer being saved") == 1


def test_abandoned_checkpoints_expire():
    path = interrupted()
    os.utime(path, (0, 0))
    pdist(TUNES[1:])
    assert not path.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("command", ["matrix", "dedupe"])
def test_a_killed_command_leaves_no_result_and_resumes(command, tmp_path):
    words, output = [command, example_index(tmp_path), "--format", "csv"], tmp_path / "out.csv"
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_SIXTH_TILE, *words, "-o", output])
    assert killed.returncode == -signal.SIGKILL
    assert not output.exists()
    assert "Resuming from 5 " in CliRunner().invoke(cli, [*words, "-o", str(output)]).stderr
    assert output.read_text() == CliRunner().invoke(cli, words).stdout
    assert not any(checkpoint.folder().iterdir())


@pytest.mark.parametrize("task", [ga.dedupe, ga.split])
def test_all_finished_stages_of_a_task_are_resumed(task, computed, monkeypatch):
    corpus = ga.Corpus([*TUNES, *versions(piano_piece(0), 0)])
    expected, tiles = task(corpus, prefilter=True), len(computed)

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "TILES_WAITING", 10**6)
        patch.setattr(CopyFinder, "complete", interrupt)
        with pytest.raises(KeyboardInterrupt):
            task(corpus, prefilter=True)
    assert len(list(checkpoint.folder().iterdir())) > 1
    assert task(corpus, prefilter=True) == expected
    assert len(computed) == 2 * tiles
    assert not any(checkpoint.folder().iterdir())
