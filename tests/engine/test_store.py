"""Encodings kept on disk save time, and never change a result."""

import os

import pytest

import gpualign as ga
from gpualign.engine import store
from gpualign.methods.sequence.method import MongeauSankoff
from gpualign.methods.tree.method import EditDistance
from tests.corpora import altered, random_tunes, segmented

TUNES = random_tunes(100)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "BYTES_LEFT_FREE", 0)
    return store.cache_folder("encodings")


@pytest.fixture
def index(tmp_path):
    segmented(TUNES).save(path := tmp_path / "tunes.index")
    return path


@pytest.mark.parametrize(("kind", "method"), [(MongeauSankoff, "sequence"), (EditDistance, "tree")])
def test_a_second_run_encodes_only_its_query(folder, index, monkeypatch, kind, method):
    first = ga.search(index, TUNES[3][:12], method=method)
    encoded, encode = [], kind.encode
    monkeypatch.setattr(kind, "encode", lambda self, x: encoded.append(len(x)) or encode(self, x))
    assert ga.search(index, TUNES[3][:12], method=method) == first
    assert encoded == [1]


def test_other_tunes_or_settings_are_not_mistaken_for_those_stored(folder, index):
    ga.search(index, TUNES[3])
    edited = [altered(tune, {2, 3}, tune.name) for tune in TUNES]
    segmented(edited).save(index)
    for model in "variants", "paper":
        assert ga.search(index, TUNES[3], model=model) == ga.search(edited, TUNES[3], model=model)


def test_a_damaged_or_unwritable_cache_costs_only_time(folder, index, monkeypatch, tmp_path):
    expected = ga.search(index, TUNES[3])
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert ga.search(index, TUNES[3]) == expected
    monkeypatch.setenv("XDG_CACHE_HOME", str(index))
    assert ga.search(index, TUNES[3]) == expected


def test_a_full_cache_evicts_only_what_is_idle(folder, index, monkeypatch):
    ga.search(index, TUNES[3])
    monkeypatch.setattr(store, "MOST_BYTES", 1)
    idle, *busy = sorted(folder.iterdir())
    os.utime(idle, (0, 0))
    ga.search(index, TUNES[3], model="paper")
    assert sorted(folder.iterdir()) == busy


def test_nothing_is_kept_of_a_small_index_or_of_melodies_in_memory(folder, index):
    ga.Corpus(TUNES).save(index)
    ga.search(index, TUNES[3]), ga.search(segmented(TUNES), TUNES[3])
    assert not folder.exists()
