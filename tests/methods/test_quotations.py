"""A verbatim quotation scores 1, whatever surrounds it and however it is written."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpualign as ga
from bench.ranking import in_halves, quotation_of
from tests.corpora import random_tunes
from tests.melodies import EXAMPLES, melodies, slowed


@pytest.fixture(scope="module")
def examples():
    return ga.Corpus(EXAMPLES / "corpus")


@settings(max_examples=150)
@given(
    st.tuples(melodies, melodies, melodies),
    st.sampled_from([1 / 4, 1 / 2, 3 / 4, 1, 3 / 2, 2, 3, 4]),
    st.sampled_from([1 / 2, 1, 8]),
    st.integers(-12, 12),
    st.sampled_from([1 / 4, 1, 12]),
    st.sampled_from(["within", "local"]),
)
def test_any_quotation_in_any_surroundings_scores_1(parts, ratio, around, shift, last, mode):
    before, quoted, after = (slowed(part, 4) for part in parts)
    piece = ga.Melody.from_notes(
        slowed(before, around).notes + quoted.notes + slowed(after, around).notes
    )
    notes = slowed(quoted, ratio).transposed(shift).notes
    while notes[-1][0] is None:
        notes.pop()
    query = ga.Melody.from_notes([*notes[:-1], (notes[-1][0], last)])
    found = ga.align(query, piece, mode=mode)
    assert (found.similarity, found.distance) == (1, 0)
    assert ga.similarity(query, piece, mode=mode) == 1


def test_a_slow_opening_is_found_before_a_fast_movement():
    opening = "C4 D E F G A G F E D "
    found = ga.compare(opening, opening + "C:1/4 E:1/4 G:1/4 E:1/4 " * 50)
    assert (found.similarity, found.span_b.notes, found.tempo_ratio) == (1, range(10), 1)


def test_notes_too_short_for_whole_ticks_still_match():
    piece = ga.load(
        "C4:1/8 D:1/8 E:1/8 F:1/8 G:1/2 A:1/8 G:1/8 F:1/8 E:1/8 D:1/2 " * 2 + "B:4 " * 20
    )
    assert ga.compare(slowed(piece[:10], 1 / 4), piece).similarity == 1


def test_an_excerpt_of_any_length_finds_its_source_among_short_and_long_pieces(examples):
    corpus = ga.Corpus(
        [*examples, *random_tunes(40, sizes=(5, 12)), *random_tunes(3, sizes=(900, 901))]
    )
    source = corpus["songs/greensleeves.mid"]
    excerpts = [source[first:stop] for first in (0, 3) for stop in range(first + 8, len(source))]
    for hits in ga.search_many(corpus, excerpts, threshold=1):
        assert (source.name, "within") in {(hit.match, hit.mode) for hit in hits}


def test_each_hit_has_its_own_mode_and_whole_matches_lead(examples):
    tune = examples["songs/greensleeves.mid"]
    medley = ga.Melody.from_notes(examples[0].notes + tune.notes, name="a medley")
    hits = ga.search([medley, *examples], tune, top=3)
    assert [(h.match, h.mode, h.similarity) for h in hits[:2]] == [
        (tune.name, "global", 1),
        ("a medley", "within", 1),
    ]
    assert [hit.alignment.mode for hit in hits] == ["global", "within", "global"]


def test_search_is_the_best_of_cdist_in_the_same_mode(examples, backend):
    queries, corpus = [examples[3], examples[5][4:18]], examples[:8]
    matrix = ga.cdist(queries, corpus, mode="auto", similarity=True, backend="cpu")
    for row, hits in zip(
        matrix, ga.search_many(corpus, queries, backend=backend.name), strict=True
    ):
        assert [hit.similarity for hit in hits] == sorted(row, reverse=True)


def test_split_notes_do_not_hide_an_excerpt(examples):
    tune = examples["songs/greensleeves.mid"]
    assert ga.similarity(tune[5:21], in_halves(tune), mode="within") > 0.95
    assert ga.similarity(in_halves(tune[5:21]), tune, mode="within") > 0.95


def test_quotations_of_real_music_score_1(datasets):
    corpus, rng = ga.Corpus(datasets / "k265" / "phrases"), np.random.default_rng(1)
    scores = [ga.compare(quotation_of(piece, rng), piece).similarity for piece in [*corpus] * 5]
    assert np.mean(np.equal(scores, 1)) >= 0.99


@pytest.mark.parametrize("model", ["variants", "pitch"])
@pytest.mark.parametrize("moved", [3, 7])
def test_an_earlier_passage_in_other_octaves_does_not_hide_a_quotation(backend, model, moved):
    notes = ga.Melody.from_notes("C4 D:2 E G:1/2 A F:2 E B3").notes
    earlier = [(pitch + 12 * (place >= moved), n) for place, (pitch, n) in enumerate(notes)]
    query, piece = ga.Melody.from_notes(notes), ga.Melody.from_notes([*earlier, (70, 3), *notes])
    assert ga.similarity(query, piece, mode="within", model=model, backend=backend.name) == 1
