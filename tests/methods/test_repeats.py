"""A tune is the same tune whether its strains are played once or twice."""

from itertools import pairwise

import pytest

import gpualign as ga
from bench.reading import read_melodies
from tests.corpora import random_tunes

A, B, C = (tune.notes for tune in random_tunes(3, sizes=(24, 25)))
ONE, TWO, CADENCE = (tune.notes for tune in random_tunes(3, seed=1, sizes=(4, 5)))
FORMS = {
    "each strain twice": (A + B, A + A + B + B),
    "first and second endings": (A + ONE + TWO + B, A + ONE + A + TWO + B),
    "strains that end alike": (A + CADENCE + B + CADENCE, (A + CADENCE) * 2 + (B + CADENCE) * 2),
    "a da capo": (A + B + C, A + B + A + C + A),
    "three times through": (A + B, (A + A + B + B) * 3),
    "a short strain": (A[:8] + B[:8], A[:8] * 2 + B[:8] * 2),
}


@pytest.mark.parametrize("model", ["variants", "copies"])
@pytest.mark.parametrize(("written", "played"), FORMS.values(), ids=FORMS)
def test_written_and_played_forms_are_one_tune(written, played, model):
    written, played = ga.Melody.from_notes(written), ga.Melody.from_notes(played).transposed(3)
    assert ga.similarity(written, played, model=model) == 1
    assert ga.similarity(played, written, model=model) == 1


@pytest.mark.parametrize(("written", "played"), FORMS.values(), ids=FORMS)
def test_a_trace_covers_the_played_notes_and_names_the_repeats(written, played):
    steps = ga.align(ga.Melody.from_notes(written), ga.Melody.from_notes(played)).steps
    assert all(x.a.stop == y.a.start and x.b.stop == y.b.start for x, y in pairwise(steps))
    assert (steps[-1].a.stop, steps[-1].b.stop) == (len(written), len(played))
    assert sum(len(s.b) for s in steps if s.operation == "repeat") == len(played) - len(written)


def test_places_are_in_the_files_own_bars():
    text = b"X:1\nM:4/4\nL:1/4\nK:C\n|:CDEF|GABc|BAGF|EDC2:|\n|:ceGe|dfBd|cAFD|G2C2:|\n"
    (written,), (played,) = (read_melodies("a.abc", text, repeats=r) for r in (False, True))
    rows = [row for row in ga.align(written, played) if row["operation"] == "replacement"]
    assert [(row["a_bar"], row["b_bar"]) for row in (rows[0], rows[-1])] == [(1, 1), (8, 8)]


def test_a_varied_strain_is_no_repeat():
    varied = [(pitch, 1.25 * length) for pitch, length in A]
    assert ga.similarity(*map(ga.Melody.from_notes, (A, A + varied)), model="copies") < 0.85


def test_the_paper_counts_every_note():
    assert ga.distance(*map(ga.Melody.from_notes, (A, A + A)), model="paper") > 0
