import numpy as np
import pytest
from hypothesis import given

import gpualign as ga
from gpualign.backends.problems import LinkCosts
from gpualign.methods.sequence.traceback import Notes, optimal_path
from tests.melodies import melodies, random_melody
from tests.naive import naive_score


@pytest.mark.parametrize("max_group", [None, 3, 10**20])
def test_masked_tables_equal_the_recurrence_with_no_early_stop(max_group):
    rng = np.random.default_rng(0)
    for _ in range(150):
        weights = rng.integers(0, 3, (2, 2)) * (1 - np.eye(2, dtype=int))
        costs = LinkCosts(weights.astype(np.int32), None, 4, "local", 3, max_group)
        a, b = (
            Notes(
                rng.integers(0, 2, 7).astype(np.int16), rng.choice([1, 1, 2, 9], 7).astype(np.int32)
            )
            for _ in "ab"
        )
        used = rng.random((8, 8)) < rng.choice([0.1, 0.45])
        plain = (list(zip(*(column.tolist() for column in notes), strict=True)) for notes in (a, b))
        expected = naive_score(*plain, costs, set(zip(*used.nonzero(), strict=True)))
        assert optimal_path(a, b, costs, used).score == expected


def test_shared_passages_come_best_first_and_in_any_order_or_key():
    rng = np.random.default_rng(1)
    long, short = random_melody(rng, 30), random_melody(rng, 16)
    a = ga.Melody.from_notes(long.notes + short.notes)
    b = ga.Melody.from_notes(short.transposed(3).notes + long.transposed(-2).notes)
    first, second, *others = ga.passages(a, b, top=5)
    assert (first.span_a.notes, first.span_b.notes, first.transposition) == (
        range(30),
        range(16, 46),
        -2,
    )
    assert (second.span_a.notes, second.span_b.notes, second.transposition) == (
        range(30, 46),
        range(16),
        3,
    )
    qualities = [each.quality for each in (first, second, *others)]
    assert qualities == sorted(qualities, reverse=True)


def test_a_piece_against_itself_lists_each_repeat_once_and_never_the_diagonal():
    rng = np.random.default_rng(2)
    opening = random_melody(rng, 12).notes
    found = ga.passages(
        ga.Melody.from_notes(opening + random_melody(rng, 9).notes + opening), top=6
    )
    assert (found[0].span_a.notes, found[0].span_b.notes) == (range(12), range(21, 33))


@pytest.mark.parametrize("model", ["variants", "paper"])
@given(melodies, melodies)
def test_no_pair_of_notes_is_linked_twice_and_no_note_to_itself(model, a, b):
    for other in (b, None):
        found = ga.passages(a, other, model=model)
        links = [(i, j) for each in found for step in each.steps for i in step.a for j in step.b]
        assert len(links) == len(set(links))
        assert other or all(i < j for i, j in links)


def test_a_long_note_is_no_repeat_of_itself():
    assert ga.passages(ga.Melody.from_notes([(60, 4), (60, 0.25)]), model="paper") == []


@pytest.mark.parametrize("options", [{"top": -1}, {"k2": 0.5}, {"mode": "global"}])
def test_senseless_options_are_refused(options):
    with pytest.raises(ga.GpualignError):
        ga.passages(ga.Melody.from_notes([(60, 1)] * 4), **options)


@pytest.mark.parametrize("model", ["variants", "paper"])
def test_a_motif_has_several_notes_and_an_exact_one_scores_1(model):
    rng = np.random.default_rng(3)
    motif, held = random_melody(rng, 8).notes, [(69, 30), (None, 8)]
    filler = [random_melody(rng, 40).notes for _ in range(4)]
    piece = ga.Melody.from_notes(
        held + filler[0] + motif + filler[1] + held + filler[2] + motif + filler[3]
    )
    found = ga.passages(piece, model=model)
    assert all(min(len(p.span_a.notes), len(p.span_b.notes)) >= 4 for p in found)
    assert all((p.similarity == 1) == (p.distance == 0) for p in found)
    if model == "variants":
        assert (found[0].a_first_note, found[0].similarity) == (43, 1)
