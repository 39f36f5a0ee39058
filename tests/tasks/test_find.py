import csv
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpualign as ga
from tests.melodies import random_melody, slowed

THEME = ga.Melody.from_notes("C4 D E F:3/2 G:1/2 F E A:2 D G:3/2 A:1/2 G F E C:2")
SUBJECT = "C4:1/2 D:1/2 E:1/2 F:1/2 G A:1/2 B:1/2 C F4:1/2 E:1/2 D C"
EPISODE = [(71, 3), (59, 1 / 3), (70, 2 / 3), (58, 4)]


def in_minor(melody):
    return ga.Melody.from_notes([(p - (p % 12 in (4, 9)), length) for p, length in melody.notes])


def piece_of(*entries):
    return ga.Melody.from_notes([note for each in entries for note in (*each.notes, *EPISODE)])


def abc_score(tmp_path, *voices):
    path = tmp_path / "score.abc"
    body = "".join(f'V:{n} name="{name}"\n{notes}\n' for n, (name, notes) in enumerate(voices, 1))
    path.write_text(f"X:1\nM:4/4\nL:1/8\nK:C\n{body}")
    return path


def test_every_entry_is_listed_in_order_with_its_key_and_note_values(backend):
    answer = ga.Melody.from_notes([(67, 1), *THEME.transposed(5).notes[1:]])
    entries = THEME, answer, in_minor(THEME).transposed(-3), slowed(THEME, 2), slowed(THEME, 1 / 2)
    found = ga.find(piece_of(*entries), THEME, backend=backend.name)
    assert [(each.transposition, each.tempo_ratio) for each in found] == [
        (0, 1),
        (5, 1),
        (-3, 1),
        (0, 2),
        (0, 0.5),
    ]
    assert [each.similarity == 1 for each in found] == [True, False, False, True, True]


def test_an_inversion_is_listed_only_on_request():
    piece = piece_of(THEME.inverted().transposed(2), THEME)
    assert [each.form for each in ga.find(piece, THEME)] == ["original"]
    found = ga.find(piece, THEME, inversion=True)
    assert [(each.form, each.similarity) for each in found] == [("inversion", 1), ("original", 1)]


def test_overlapping_entries_name_their_part_bar_and_beat(tmp_path):
    upper, lower = "cdef g2ab | c'2fe d2c2 | z8 |", "z4 z C,D,E, | F,G,2A, B,C2F, | E,D,2C,2 z3 |"
    score = abc_score(tmp_path, ("Violin", upper), ("Cello", lower))
    found = ga.find(score, SUBJECT)
    assert [(each.part, each.first_bar, each.beat, each.last_bar) for each in found] == [
        ("Violin", 1, 1, 2),
        ("Cello", 1, 3.5, 3),
    ]


def test_an_entry_that_two_lines_hold_is_listed_once(tmp_path):
    subject = "cdef g2ab | c'2fe d2c2 |"
    score = abc_score(tmp_path, ("Flute", f"{subject} A8 | B8 |"), ("Oboe", f"{subject} F8 | G8 |"))
    assert len(ga.load(score).lines) == 2
    assert len(ga.find(score, SUBJECT)) == 1


def test_an_entry_may_pass_from_one_voice_to_another(tmp_path):
    upper = "cdef g2ab | c'2fe d2c2 | cdef g2 e'2 | d'8 |"
    lower = "C,8 | G,,8 | E,2 A,,2 F,2 ab | c'2fe d2c2 |"
    score = abc_score(tmp_path, ("Upper", upper), ("Lower", lower))
    found = ga.find(score, SUBJECT)
    assert [(each.first_bar, each.last_bar, each.similarity) for each in found] == [
        (1, 2, 1),
        (3, 4, 1),
    ]


def test_entries_may_follow_each_other_with_no_gap():
    assert len(ga.find(ga.Melody.from_notes(THEME.notes * 5), THEME)) == 5


def test_unrelated_music_holds_no_entry():
    rng = np.random.default_rng(0)
    assert ga.find([random_melody(rng, 300) for _ in range(30)], THEME, inversion=True) == []


def test_a_cut_off_replaces_the_default():
    piece = piece_of(THEME, in_minor(THEME))
    exact, minor = ga.find(piece, THEME)
    assert ga.find(piece, THEME, threshold=1) == [exact]
    assert ga.find(piece, THEME, max_evalue=(exact.evalue * minor.evalue) ** 0.5) == [exact]


def test_pitches_alone_find_an_entry_in_any_rhythm():
    (entry,) = ga.find(piece_of(THEME), " ".join(str(pitch + 7) for pitch, _ in THEME.notes))
    assert (entry.similarity, entry.transposition, entry.matched_notes) == (1, -7, 15)


def test_occurrences_are_plain_data():
    found = ga.find([piece_of(THEME), piece_of(THEME, THEME)], [THEME, THEME.transposed(1)])
    assert pickle.loads(pickle.dumps(found)) == found
    assert pd.DataFrame(found)["transposition"].tolist() == [0] * 3 + [-1] * 3


def test_too_short_a_theme_is_refused():
    with pytest.raises(ga.GpualignError, match="fewer than 3 notes"):
        ga.find(THEME, "C4 r D")


def test_motifs_may_be_mirrored():
    piece = piece_of(THEME, THEME.inverted())
    best, *_ = found = ga.passages(piece, inversion=True)
    assert (best.form, best.a_first_note, best.b_first_note, best.b_name) == (
        "inversion",
        1,
        20,
        "",
    )
    assert all(each.a_first_note < each.b_first_note for each in found)
    assert {each.form for each in ga.passages(piece)} <= {"original"}


def test_the_entries_of_real_fugues(datasets):
    with (datasets / "fugues/entries.csv").open() as table:
        entries = [row for row in csv.DictReader(table) if row["fugue"] == "bwv868"]
    score, subject = datasets / "fugues/scores/bwv868.musicxml", "fugues/subjects/bwv868.mid"
    found = ga.find(score, datasets / subject, inversion=True)
    assert [(each.first_bar, each.form) for each in found] == [
        (int(float(row["start_bar"])), row["form"]) for row in entries
    ]


def test_a_performance_with_no_meter_keeps_its_bars():
    written = piece_of(*[THEME] * 4)
    played = replace(written, played=written.seconds() + 0.01)
    places = [
        [(each.first_bar, each.beat) for each in ga.find(x, THEME)] for x in (played, written)
    ]
    assert places[0] == places[1] == sorted(set(places[1]))


@pytest.mark.parametrize("model", ["paper", "atonal"])
def test_a_verbatim_theme_scores_1_under_any_model(model):
    theme = replace(THEME, key=ga.Key(0))
    piece = replace(piece_of(THEME, THEME), key=ga.Key(0))
    assert [each.similarity for each in ga.find(piece, theme, model=model)] == [1, 1]


def test_a_common_figure_is_listed_only_where_it_is_exact():
    rng = np.random.default_rng(0)
    pieces = [
        ga.Melody(60 + rng.integers(-2, 3, 200).cumsum() % 24, np.full(200, 48)) for _ in range(40)
    ]
    assert {each.similarity for each in ga.find(pieces, pieces[0][:6])} == {1}
