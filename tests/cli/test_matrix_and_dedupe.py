import csv
import json
import shutil

import numpy as np
import pytest

import gpualign as ga
from tests.corpora import example_index
from tests.melodies import EXAMPLES

HYMNS = EXAMPLES / "corpus" / "hymns"


@pytest.fixture
def folder(tmp_path):
    """Two tunes, one of them twice, with awkward names."""
    (tmp_path / "tunes").mkdir()
    for name, source in [("=1+1", "kingsfold"), ('é, "b"', "kingsfold"), ("z", "god-rest-ye")]:
        shutil.copy(HYMNS / f"{source}.mid", tmp_path / "tunes" / f"{name}.mid")
    return tmp_path / "tunes"


@pytest.mark.parametrize("mode", ["global", "within"])
@pytest.mark.parametrize("flags", [[], ["--similarity"]])
def test_npy_holds_what_cdist_gives(run, tmp_path, mode, flags):
    index = example_index(tmp_path)
    assert run("matrix", index, "--mode", mode, *flags, "-o", tmp_path / "m.npy").exit_code == 0
    expected = ga.cdist(index, index, mode=mode, similarity=bool(flags))
    assert np.array_equal(np.load(tmp_path / "m.npy"), expected)
    assert (tmp_path / "m.names.txt").read_text().splitlines() == ga.Corpus(index).names


def test_csv_is_square_and_safe_in_a_spreadsheet(run, folder):
    header, *rows = csv.reader(run("matrix", folder).stdout.splitlines())
    assert header[1:] == [row[0] for row in rows] == ["'=1+1.mid", "z.mid", 'é, "b".mid']
    files = sorted(folder.iterdir())
    assert np.array([row[1:] for row in rows], float) == pytest.approx(ga.cdist(files, files))


def test_json_table_and_a_corpus_of_one(run):
    tune = HYMNS / "kingsfold.mid"
    found = json.loads(run("matrix", tune, "--format", "json").stdout)
    assert found == {"names": [tune.name], "matrix": [[0]]}
    assert "kingsfold.mid  0.000" in run("matrix", tune, "--format", "table").stdout


def test_npy_needs_a_file_and_room_for_it(run, tmp_path, monkeypatch):
    assert "add -o" in run("matrix", HYMNS, "--format", "npy").stderr
    full = shutil.disk_usage(tmp_path)._replace(free=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert "is free" in run("matrix", HYMNS / "kingsfold.mid", "-o", tmp_path / "m.npy").stderr
    assert not any(tmp_path.iterdir())


def test_dedupe_lists_groups_and_touches_nothing(run, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run("dedupe", folder, "--format", "csv")
    assert [row[:3] for row in csv.reader(result.stdout.splitlines())] == [
        ["group", "match", "keep"],
        ["1", "'=1+1.mid", "True"],
        ["1", 'é, "b".mid', "False"],
    ]
    assert "1 spare copy in 1 group" in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_dedupe_with_nothing_to_find(run):
    result = run("dedupe", HYMNS / "kingsfold.mid", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)) == (0, [])


@pytest.mark.parametrize("command", ["matrix", "dedupe"])
def test_no_tune_is_overwritten_by_the_result(run, folder, command):
    assert "one of the inputs" in run(command, folder, "-o", folder / "z.mid").stderr
    assert (folder / "z.mid").read_bytes() == (HYMNS / "god-rest-ye.mid").read_bytes()
