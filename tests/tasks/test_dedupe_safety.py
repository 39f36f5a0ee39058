"""Deleting every spare that dedupe lists loses no music."""

from dataclasses import replace

import pytest
import symusic

import gpualign as ga
from tests.corpora import random_tunes
from tests.melodies import slowed

TUNE, OTHER, THIRD = random_tunes(3, sizes=(80, 81))
RIFF = [(pitch, 0.25 * (1 + pitch % 2)) for pitch in (84, 86, 87, 89, 91, 89, 87, 86)] * 40


def write(path, *tracks):
    """Each track is a name and its notes, of which the pitch may be a chord."""
    score = symusic.Score(480)
    for name, notes in tracks:
        track, time = symusic.Track(name), 0
        for pitches, quarters in notes:
            for pitch in pitches if isinstance(pitches, tuple) else [pitches]:
                track.notes.append(symusic.Note(time, round(480 * quarters), pitch, 80))
            time += round(480 * quarters)
        score.tracks.append(track)
    path.parent.mkdir(exist_ok=True)
    score.dump_midi(path)
    return path


def groups(source, **options):
    return [group.names for group in ga.dedupe(source, **options)]


@pytest.mark.parametrize("given", ["folder", "index", "list"])
def test_a_file_is_kept_and_its_links_are_the_spares(tmp_path, given):
    folder = write(tmp_path / "tunes" / "the real file.mid", ("", TUNE.notes)).parent
    (folder / "bb.mid").symlink_to("the real file.mid")
    (folder / "a.mid").symlink_to("bb.mid")
    ga.index(folder, tmp_path / "index")
    source = {"folder": folder, "index": tmp_path / "index", "list": sorted(folder.iterdir())}[
        given
    ]
    assert groups(source) == [("the real file.mid", "bb.mid", "a.mid")]


def test_a_file_that_is_listed_twice_is_no_spare_of_itself(tmp_path):
    file = write(tmp_path / "a" / "tune.mid", ("", TUNE.notes))
    (tmp_path / "b").symlink_to("a")
    assert groups([file, tmp_path / "b" / "tune.mid", file]) == []


@pytest.mark.parametrize(
    "names", [("Riff", "Melody"), ("Lead", "Vocal"), ("", ""), ("Melody", "Piano")], ids=str
)
def test_songs_that_share_a_riff_stay_apart(tmp_path, names):
    for number, tune in enumerate([TUNE, OTHER, TUNE.transposed(2)]):
        riff = [(pitch + 2 * (number == 2), length) for pitch, length in RIFF]
        write(tmp_path / f"{number}.mid", *zip(names, (riff, tune.notes), strict=True))
    assert groups(tmp_path) == [("0.mid", "2.mid")]


@pytest.mark.parametrize("tracks", [1, 2])
def test_different_chords_stay_apart_and_equal_ones_do_not(tmp_path, tracks):
    chords = {"C": (60, 64, 67), "C again": (60, 64, 67), "Cm": (60, 63, 67), "D": (62, 66, 69)}
    for name, chord in chords.items():
        parts = [chord] if tracks == 1 else [chord[2:], chord[:2]]
        write(tmp_path / f"{name}.mid", *(("", [(part, 4)]) for part in parts))
    assert groups(tmp_path) == [("C.mid", "C again.mid")]


@pytest.mark.parametrize("options", [{"model": "paper"}, {"model": "atonal"}, {"method": "string"}])
def test_a_similarity_is_always_that_of_the_chosen_model(options):
    detached = [each for p, length in TUNE.notes for each in [(p, length / 2), (None, length / 2)]]
    tunes = [TUNE, slowed(TUNE, 2), TUNE.transposed(5), ga.Melody.from_notes(detached)]
    found = ga.dedupe(tunes, threshold=0.3, **options)
    assert found
    for group in found:
        members = [tunes[index] for index in group.indices]
        assert list(group.similarities) == [
            ga.similarity(members[0], m, **options) for m in members
        ]


def test_the_kept_file_is_the_one_with_the_most_music_not_the_most_repeats():
    twice = ga.Melody.from_notes(TUNE.notes * 2, name="twice")
    with_coda = ga.Melody.from_notes(TUNE.notes + OTHER.notes[:12], name="with a coda")
    assert groups([twice, with_coda]) == [("with a coda", "twice")]


def test_a_take_with_more_music_is_no_spare_of_a_shorter_score():
    take = ga.Melody.from_notes(TUNE.notes + OTHER.notes[:20], name="take")
    assert ga.similarity(TUNE, take, model="copies") > 0.85
    assert groups([TUNE, replace(take, played=take.seconds())]) == []


def test_the_output_names_the_parts(tmp_path):
    write(tmp_path / "a.mid", ("Bass", THIRD.transposed(-24).notes), ("Flute, 1st", TUNE.notes))
    write(tmp_path / "b.mid", ("", TUNE.notes))
    assert [row["part"] for row in ga.rows(ga.dedupe(tmp_path))] == [
        "part 2 'Flute, 1st'",
        "part 1",
    ]


@pytest.mark.parametrize(
    "name", ["Soprano", "MELODY", "Lead Vocal", "melody_1", "Mélodie", "Voice"]
)
def test_a_named_tune_is_not_passed_over_for_a_busier_part(tmp_path, name):
    slow = [(pitch - 12, 4) for pitch, _ in TUNE.notes[:16]]
    file = write(tmp_path / "song.mid", ("Violin", OTHER.notes), (name, slow))
    assert ga.load(file).notes == slow


@pytest.mark.parametrize("name", ["Backing Vocals", "Voice Oohs", "Counter Melody", "Soprano Sax"])
def test_a_name_that_only_sounds_like_a_tune_does_not_decide(tmp_path, name):
    slow = [(pitch - 12, 4) for pitch, _ in TUNE.notes[:16]]
    assert (
        "Violin"
        in ga.load(write(tmp_path / "song.mid", ("Violin", OTHER.notes), (name, slow))).origin
    )


def test_transposing_never_changes_the_part(datasets):
    for path in sorted((datasets / "pop" / "songs").glob("0[01]?.mid")):
        score = symusic.Score(path)
        for track in score.tracks:
            track.name = ""
        low, high = (ga.load(score.copy().shift_pitch(shift)) for shift in (-7, 6))
        assert low.transposed(13).notes == high.notes
