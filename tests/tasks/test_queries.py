"""Queries as people have them: pitches alone, openings, near misses, and inner voices."""

from dataclasses import replace

import numpy as np
import pytest

import gpualign as ga
from tests.melodies import random_melody

TUNE = "D4:1/2 G:3/2 A:1/2 B:1 G:1/4 E:2 F#:1/2 D:3 C5:1/3 B4:1 A:1/2 G:4 r:1 E5:1 C#:1/2 A4:2"
PITCHES = "C4 F G A F D E C"


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    tune = ga.Melody.from_notes(TUNE, name="tune")
    later = ga.Melody.from_notes(random_melody(rng, 20).notes + tune.notes, name="later")
    return ga.Corpus([later, tune, *(random_melody(rng, 40, str(n)) for n in range(20))])


def test_notes_with_no_lengths_are_pitches_alone(corpus, backend):
    hits = ga.search(corpus, PITCHES, top=2, backend=backend.name)
    assert [(hit.match, hit.similarity) for hit in hits] == [("later", 1), ("tune", 1)]


def test_every_function_reads_them_so(corpus):
    quarters = PITCHES.replace("C4", "C4:1")
    pitches, timed = ga.cdist([PITCHES, quarters], corpus, similarity=True, mode="auto")
    assert timed[1] < pitches[1] == ga.compare(PITCHES, TUNE).similarity == 1
    rankings = ga.search_many(corpus, [quarters, PITCHES], top=1)
    assert [hits[0].similarity for hits in rankings] == [timed.max(), pitches.max()]
    assert ga.search(corpus, quarters, model="pitch")[0].similarity == 1


def test_targets_with_and_without_lengths_need_a_named_model():
    mixed = ["C4:2 D E", "C4 D F"]
    for job in (
        lambda **o: ga.cdist(mixed[:1], mixed, **o)[0, 1],
        lambda **o: ga.pdist(mixed, **o)[0],
    ):
        with pytest.raises(ga.GpualignError, match="'C4 D F' has no lengths"):
            job()
        assert job(model="pitch") == ga.distance(*mixed)
    assert ga.search(mixed, "C4 D E")[0].similarity == 1


def test_a_named_model_counts_them_as_quarters(caplog):
    caplog.set_level("INFO")
    assert (
        ga.distance("C4 D", "C4:1 D:1", model="paper")
        == 0
        < ga.distance("C4 D", "C4:1 D:2", model="paper")
    )
    assert "count as quarter notes" in caplog.text


@pytest.mark.parametrize("first", [0, 1, 2])
def test_the_start_mode_wants_the_opening_and_forgives_a_pickup(corpus, backend, first):
    opening = corpus["tune"][first:9]
    best, second = ga.search(corpus, opening, mode="start", top=2, backend=backend.name)
    assert (best.match, best.similarity, best.mode) == ("tune", 1, "start")
    assert second.similarity < 0.8


def test_a_near_miss_costs_less_than_a_wild_one_and_an_octave_costs_something():
    tune = ga.Melody.from_notes(TUNE)

    def with_error(semitones):
        notes = tune[:9].notes
        notes[3] = notes[3][0] + semitones, notes[3][1]
        return ga.similarity(ga.Melody.from_notes(notes), tune, mode="within")

    assert with_error(6) < with_error(1) < 1
    assert with_error(12) < with_error(0) == 1


def test_a_fragment_is_sought_in_every_line_and_a_whole_tune_in_the_main_one(corpus, backend):
    viola = replace(corpus["tune"], part="Viola")
    piece = replace(corpus["3"], name="quartet", part="Violin", others=(viola,))
    pieces = [piece, *corpus[2:5]]
    (hit,) = ga.search(pieces, viola[1:9], top=1, backend=backend.name)
    assert (hit.match, hit.part, hit.similarity, hit.first_note) == ("quartet", "Viola", 1, 2)
    whole = ga.search([piece], viola, mode="global", backend=backend.name)[0]
    assert (whole.part, whole.similarity < 0.7) == ("Violin", True)


def test_the_prefilter_sees_every_line():
    rng = np.random.default_rng(1)
    pieces = [replace(random_melody(rng, 40), others=(random_melody(rng, 40),)) for _ in range(250)]
    (hit,) = ga.search(pieces, pieces[-1].lines[1][5:30], top=1, prefilter=True)
    assert (hit.index, hit.similarity) == (249, 1)


def test_pitches_alone_have_no_note_values(corpus):
    assert ga.search(corpus, PITCHES)[0].tempo_ratio is None


def test_typed_abc_ignores_the_track_that_the_corpus_is_read_with():
    assert ga.load("K:D d2 dA/B/ c d", track=2) == ga.load("K:D d2 dA/B/ c d")
