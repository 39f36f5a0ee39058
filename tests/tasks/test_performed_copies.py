"""A performance is a copy of its piece if its pitches stand far above chance."""

import numpy as np
import pytest

import gpualign as ga
from bench import pianist
from bench.cleaning import labelled, pairs_joined, read
from tests.corpora import segmented, small_tiles
from tests.pianos import followed_by, piano_piece, score_of, take_of, versions

PIECE, OTHER = piano_piece(1), piano_piece(2)
CORPUS = ga.Corpus([*versions(PIECE, "a"), *versions(OTHER, "b")])


def test_takes_join_their_score_and_the_output_says_why():
    groups = ga.dedupe(CORPUS)
    assert [(group.keep, sorted(group.indices)) for group in groups] == [
        ("a score.mid", [0, 1, 2, 3]),
        ("b score.mid", [4, 5, 6, 7]),
    ]
    rows = ga.rows(groups)
    assert any(row["similarity"] < 0.85 for row in rows)
    for row in rows:
        kept = CORPUS[groups[row["group"] - 1].keep]
        assert row["similarity"] == ga.similarity(kept, CORPUS[row["match"]], model="copies")
        assert row["similarity"] >= 0.85 or row["above_chance"] > 0.5


@pytest.mark.parametrize("options", [{"threshold": 0.85}, {"model": "variants"}])
def test_a_threshold_or_another_model_is_the_only_rule(options):
    assert all(row["similarity"] >= 0.85 for row in ga.rows(ga.dedupe(CORPUS, **options)))


def test_tiles_and_segments_change_nothing():
    expected = ga.dedupe(CORPUS)
    with small_tiles(cells=50_000, pairs=4):
        assert ga.dedupe(segmented(list(CORPUS)), prefilter=True) == expected


def test_a_take_may_play_repeats_that_its_score_leaves_out():
    (group,) = ga.dedupe([take_of(pianist.with_repeats(PIECE)), score_of(PIECE)])
    assert group.names == ("score.mid", "take.mid")


@pytest.mark.parametrize(
    "played",
    [
        followed_by(PIECE, piano_piece(3, 120)),
        followed_by(piano_piece(3, 120), PIECE),
        followed_by(PIECE[PIECE[:, 0] < 110], piano_piece(3, 100)),
        PIECE[PIECE[:, 0] < 80],
        piano_piece(3, left_hand=1),
    ],
    ids=["a coda", "a prelude", "another ending", "half", "another tune"],
)
def test_a_take_with_other_music_is_no_spare(played):
    assert ga.dedupe([score_of(PIECE), take_of(played)]) == []


def test_takes_of_two_songs_with_one_riff_on_top_stay_apart():
    onsets = np.arange(640) / 4
    riff = np.column_stack([onsets, onsets + 0.25, np.resize([96, 98, 99, 101, 103, 98], 640)])
    takes = [take_of(np.concatenate([riff, song]), n) for n, song in enumerate([PIECE, OTHER])]
    assert ga.dedupe(takes) == []


def test_real_performances_join_their_pieces(datasets):
    files = {path: label for path, label in labelled("performances").items() if "_87" in label}
    right, pairs, wrong = pairs_joined(*read(files))
    assert right >= 0.9 * pairs > 0
    assert wrong == 0
