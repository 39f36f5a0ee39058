import shutil
from pathlib import Path

import numpy as np
import pytest

import gpualign as ga
from gpualign.core.notation import Key, Meter, Tempo
from gpualign.corpus import collection, index_file
from tests.melodies import EXAMPLES

VERSION_1 = Path(__file__).parents[1] / "data" / "version-1.index"
STORED = [
    ga.Melody(
        np.array([60, -1, 67], np.int8),
        np.array([48, 24, 120], np.int32),
        name="zweite/Übung.mid",
        title="Übung",
        key=Key(0),
        signature=Key(9, True),
        meters=(Meter(3, 4, -96, 0), Meter(6, 8, 48, 1)),
        tempos=(Tempo(90.0, 0, 1.5),),
        played=np.array([[1.5, 2], [2, 2.5], [2.5, 4]], np.float32),
        chords=np.array([[2, 64], [2, 60]], np.int32),
        origin="part 2",
    ),
    ga.Melody.from_notes([(72, 0.25)], name="one note"),
]


def fields(melodies):
    names = ga.Melody.__dataclass_fields__
    values = ([getattr(melody, name) for name in names] for melody in melodies)
    return [[v.tolist() if isinstance(v, np.ndarray) else v for v in each] for each in values]


@pytest.fixture
def indexed(tmp_path):
    folder = shutil.copytree(EXAMPLES / "corpus" / "songs", tmp_path / "songs")
    ga.index(folder, tmp_path / "songs.index")
    return folder, tmp_path / "songs.index"


def test_version_1_opens_whole():
    assert fields(ga.Corpus(VERSION_1)) == fields(STORED)


def test_every_field_survives_over_several_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "SEGMENT_NOTES", 5)
    ga.Corpus(STORED * 4).save(tmp_path / "index")
    corpus = ga.Corpus(tmp_path / "index")
    assert len(corpus.segment_starts) > 3
    assert fields(corpus) == fields(corpus[:]) == fields(STORED * 4)


def test_an_index_serves_every_method_and_model(indexed):
    folder, index = map(ga.Corpus, indexed)
    for options in [{"model": "paper"}, {"mode": "local"}, {"method": "tree", "polyphonic": True}]:
        query = EXAMPLES / "query.mid"
        assert ga.search(index, query, **options) == ga.search(folder, query, **options)


def test_only_what_changed_is_read_and_a_stale_index_is_never_trusted(indexed, caplog):
    folder, index = indexed
    first, second, *others = sorted(folder.iterdir())
    first.unlink()
    shutil.copyfile(EXAMPLES / "query.mid", second)
    shutil.copyfile(EXAMPLES / "query.mid", folder / "new.mid")
    fresh = fields(ga.Corpus(folder))

    assert fields(ga.Corpus(index)) == fresh
    assert "out of date" in caplog.text
    assert ga.index(folder, index).unchanged == len(others)
    caplog.clear()
    assert fields(ga.Corpus(index)) == fresh
    assert not caplog.text

    shutil.rmtree(folder)
    assert fields(ga.Corpus(index)) == fresh
    assert "is not there" in caplog.text


def test_an_index_copied_with_its_folder_follows_the_copy(indexed, tmp_path_factory):
    folder, index = indexed
    copy = shutil.copytree(index.parent, tmp_path_factory.mktemp("elsewhere") / "copy")
    shutil.copyfile(EXAMPLES / "query.mid", copy / folder.name / "new.mid")
    assert "new.mid" in ga.Corpus(copy / index.name).names

    alone = tmp_path_factory.mktemp("alone")
    (alone / folder.name).mkdir()
    assert ga.Corpus(shutil.copy(index, alone)).names == ga.Corpus(folder).names


def test_an_index_is_not_used_with_other_reading_options(indexed):
    with pytest.raises(ga.GpualignError, match="another track, key or repeats"):
        ga.Corpus(indexed[1], key="D major")
    assert ga.index(*indexed, key="D major").unchanged == 0
    assert ga.Corpus(indexed[1], key="D major")[0].key == Key(2)


def test_an_interrupted_update_leaves_the_old_index(indexed, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    folder, index = indexed
    before = index.read_bytes()
    monkeypatch.setattr(index_file.IndexWriter, "finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ga.index(folder, index)
    assert index.read_bytes() == before
    assert sorted(index.parent.iterdir()) == [folder, index]


def test_another_kind_of_file_is_never_overwritten(tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(ga.GpualignError, match="is not an index"):
        ga.index(EXAMPLES / "query.mid", tmp_path / "thesis.txt")


def test_any_damage_is_noticed(tmp_path):
    sound = VERSION_1.read_bytes()
    places = range(len(index_file.MAGIC), len(sound), 7)
    flipped = (sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in places)
    for number, damaged in enumerate([*flipped, *(sound[:at] for at in places)]):
        (tmp_path / str(number)).write_bytes(damaged)
        with pytest.raises(ga.GpualignError, match=r"damaged|newer"):
            ga.search(tmp_path / str(number), STORED[0])


def test_a_newer_version_is_named(tmp_path):
    (tmp_path / "index").write_bytes(VERSION_1.read_bytes().replace(b"GPUALIGN\1", b"GPUALIGN\2"))
    with pytest.raises(ga.GpualignError, match="version 2 is newer"):
        ga.Corpus(tmp_path / "index")
