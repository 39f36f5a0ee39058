import logging
import os
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpualign as ga
from gpualign.core.notation import BarShift, Key, Meter, Tempo
from gpualign.core.packed import Packed
from gpualign.corpus import collection, index_file
from tests.io.midi_files import PITCHES, midi, timeline, track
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
WITH_LINES = [
    STORED[1],
    replace(STORED[0], part="Viola", spellings=np.array([12, 0, 1]), others=tuple(STORED)),
    STORED[0],
    replace(STORED[1], bar_shifts=(BarShift(0, 7),), others=(STORED[0],)),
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
    ga.Corpus(WITH_LINES * 4).save(tmp_path / "index")
    corpus = ga.Corpus(tmp_path / "index")
    assert len(corpus.segment_starts) > 3
    assert fields(corpus) == fields(corpus[:]) == fields(WITH_LINES * 4)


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
    (tmp_path / "index").write_bytes(VERSION_1.read_bytes().replace(b"GPUALIGN\1", b"GPUALIGN\3"))
    with pytest.raises(ga.GpualignError, match="version 3 is newer"):
        ga.Corpus(tmp_path / "index")


def test_other_lines_follow_their_pieces():
    packed = Packed.concatenate([Packed.of(STORED), Packed.of(WITH_LINES)]).slice(2, 6)
    assert packed.other_starts.tolist() == [0, 0, 2, 2, 3]
    for found, picks in [
        (packed.slice(2, 4), [2, 3]),
        (packed.take(np.array([3, 0, 1, 3])), [3, 0, 1, 3]),
        (pickle.loads(pickle.dumps(packed.slice(1, 4))), [1, 2, 3]),
        (Packed.concatenate([packed.slice(3, 4), packed.slice(0, 2)]), [3, 0, 1]),
    ]:
        assert list(map(ga.Melody.of, found)) == [WITH_LINES[pick] for pick in picks]
    assert (
        ga.Corpus(WITH_LINES[1]).digest() != ga.Corpus(replace(WITH_LINES[1], others=())).digest()
    )


def test_an_update_keeps_the_reading_options(indexed):
    ga.index(*indexed, key="D major", repeats=False)
    assert ga.index(*indexed).unchanged == len(list(indexed[0].iterdir()))
    ga.index(*indexed, track=1)
    assert ga.Corpus(indexed[1]).options == {"track": 1, "key": Key(2), "repeats": False}


def write_twins(folder):
    """Two tunes in files of equal size and time."""
    folder.mkdir()
    for name, pitches in [("a.mid", PITCHES), ("b.mid", PITCHES[::-1])]:
        (folder / name).write_bytes(midi(track(timeline(pitches=pitches))))
        os.utime(folder / name, ns=(10**18, 10**18))
    return folder / "a.mid", folder / "b.mid"


@pytest.mark.parametrize("change", ["swap", "edit"])
def test_a_change_that_keeps_sizes_and_times_is_noticed(tmp_path, caplog, change):
    a, b = write_twins(tmp_path / "tunes")
    ga.index(a.parent, tmp_path / "index")
    if change == "swap":
        spare = a.rename(tmp_path / "spare")
        b.rename(a)
        spare.rename(b)
    else:
        a.write_bytes(b.read_bytes())
        os.utime(a, ns=(10**18, 10**18))
    assert list(ga.Corpus(tmp_path / "index")) == list(ga.Corpus(a.parent))
    assert "out of date" in caplog.text
    assert ga.index(a.parent, tmp_path / "index").unchanged == (change == "edit")


def test_a_copy_of_the_files_is_not_out_of_date(indexed, tmp_path_factory, caplog):
    copy = shutil.copytree(indexed[1].parent, tmp_path_factory.mktemp("elsewhere") / "copy")
    assert list(ga.Corpus(copy / "songs.index")) == list(ga.Corpus(indexed[1]))
    assert not caplog.text
    summary = ga.index(copy / "songs", copy / "songs.index")
    assert summary.unchanged == summary.files


def test_version_1_gets_its_lines_from_the_source_or_says_how(tmp_path, caplog):
    # The index names its source as `duets`, beside it.
    index = shutil.copy(VERSION_1.with_name("version-1-duets.index"), tmp_path / "index")
    old = ga.Corpus(index)
    old.save(tmp_path / "saved")
    for corpus in (old, ga.Corpus(tmp_path / "saved")):
        caplog.clear()
        assert corpus.with_lines() is corpus
        assert "run `gpualign index`" in caplog.text

    (duet := tmp_path / "duets" / "duet.mid").parent.mkdir()
    duet.write_bytes(midi(track(timeline()), track(timeline(pitches=[p - 24 for p in PITCHES]))))
    os.utime(duet, ns=(10**18, 10**18))
    caplog.clear()
    old = ga.Corpus(index)
    assert (caplog.text, len(old[0].lines), len(old.with_lines()[0].lines)) == ("", 1, 2)
    assert ga.index(duet.parent, index).unchanged == 0
    new = ga.Corpus(index)
    assert new.with_lines() is new
    assert new[0] == old.with_lines()[0]
    assert new[0].notes == old[0].notes


def test_files_of_notation_programs_are_counted(indexed, tmp_path_factory, caplog):
    folder, index = indexed
    for name in ("a.mscz", "b.MSCX", "c.sib"):
        (folder / name).write_bytes(b"?")
    archive = shutil.make_archive(tmp_path_factory.mktemp("zip") / "songs", "zip", folder)
    ga.index(folder, index)
    for source in (folder, archive, index):
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            ga.Corpus(source)
        musescore, sibelius = caplog.messages
        assert "2 MuseScore files: export" in musescore
        assert "1 Sibelius file: export" in sibelius
