import io
import os
import shutil
import tarfile
import zipfile

import pytest

import gpualign as ga
from gpualign.corpus import sources
from tests.melodies import EXAMPLES

TUNE = (EXAMPLES / "query.mid").read_bytes()
NAMES = ["B.MID", "a b.midi", "sub/deep/песня 歌.kar"]


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "corpus"
    for name in [*NAMES, ".hidden.mid", "._B.MID", ".git/x.mid", "__MACOSX/x.mid", "notes.txt"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(TUNE)
    (root / "broken.mid").write_text("not MIDI")
    return root


def test_a_messy_folder(folder):
    (folder / "sub" / "loop").symlink_to(folder)
    (folder / "alias").symlink_to(folder / "sub")
    (folder / "self.mid").symlink_to("self.mid")
    os.mkfifo(folder / "pipe.mid")
    corpus = ga.Corpus(folder)
    assert corpus.names == NAMES
    assert [name for name, _ in corpus.skipped] == ["broken.mid", "pipe.mid", "self.mid"]
    assert corpus["a b.midi"].notes == ga.load(EXAMPLES / "query.mid").notes


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_like_its_folder(folder, kind):
    corpus = ga.Corpus(shutil.make_archive(folder.parent / "packed", kind, folder))
    assert sorted(corpus.names) == NAMES
    assert [name for name, _ in corpus.skipped] == ["broken.mid"]


@pytest.mark.parametrize("name", ["cut.zip", "cut.tar.gz"])
def test_a_damaged_archive_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(TUNE)
    with pytest.raises(ga.GpualignError, match=f"{name}: not a readable archive"):
        ga.Corpus(tmp_path / name)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.mid").open("wb") as file:
        file.truncate(sources.MAX_FILE_BYTES + 1)
    with pytest.raises(ga.GpualignError, match="over the limit of 64 MB"):
        ga.load(tmp_path / "huge.mid")


def test_archives_that_expand_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ARCHIVE_BYTES", 1 << 20)
    zeros = bytes(4 << 20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.mid", zeros)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("not music")
        member.size = len(zeros)
        archive.addfile(member, io.BytesIO(zeros))
    for name in ("a.zip", "a.tgz"):
        with pytest.raises(ga.GpualignError, match="expands to over the limit"):
            ga.Corpus(tmp_path / name)


def test_one_tune_of_many_is_chosen_by_number():
    tunes = ga.Corpus(EXAMPLES / "tunes.abc")
    assert ga.load(f"{EXAMPLES}/tunes.abc#3").notes == tunes[2].notes
    with pytest.raises(ga.GpualignError, match=r"choose one, as in .*tunes.abc#1"):
        ga.load(EXAMPLES / "tunes.abc")
    with pytest.raises(ga.GpualignError, match="there is no tune 999"):
        ga.load(f"{EXAMPLES}/tunes.abc#999")


def test_a_zip_from_unix_or_macos_keeps_its_names(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "tunes.zip", "w") as archive:
        member = zipfile.ZipInfo("Fr??re.mid")
        member.create_system = 3
        archive.writestr(member, TUNE)
    path.write_bytes(path.read_bytes().replace(b"Fr??re", "Frère".encode()))
    assert ga.Corpus(path).names == ["Frère.mid"]


def test_nothing_in_a_tar_is_lost_in_silence(tmp_path):
    (tmp_path / "a.mid").write_bytes(TUNE)
    os.link(tmp_path / "a.mid", tmp_path / "b.mid")
    with tarfile.open(path := tmp_path / "tunes.tar", "w") as archive:
        archive.add(tmp_path / "a.mid", "a.mid")
        first_ends = archive.offset
        archive.add(tmp_path / "b.mid", "b.mid")
    assert [name for name, _ in ga.Corpus(path).skipped] == ["b.mid"]
    os.truncate(path, first_ends + 100)
    with pytest.raises(ga.GpualignError, match="cut short"):
        ga.Corpus(path)


def test_a_part_is_loaded_by_its_name():
    canon = EXAMPLES / "canon.abc"
    assert ga.load(f"{canon}@2").notes == ga.load(canon, track=2).notes


def test_a_list_takes_every_tune_of_a_file_and_the_key_for_all():
    tunes, query = EXAMPLES / "tunes.abc", ga.load(EXAMPLES / "query.mid")
    corpus = ga.Corpus([tunes, query, query.to_pretty_midi()], key="F# major")
    assert corpus.names[:-2] == ga.Corpus(tunes).names
    assert {str(melody.key) for melody in corpus} == {"F# major"}
