from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign import metric_tree
from gpualign.core.notation import Meter
from gpualign.melody import Melody
from gpualign.model.tree.prune import PRUNINGS
from gpualign.support.errors import GpualignError
from tests.trees.naive import melodies, naive_tree, tune


def drawn(melody, prune):
    """The bars, with pitches as letters."""
    text = str(metric_tree(melody, prune=prune, labels="pitch"))
    return text[1:-1].replace("4", "").replace("rest", "r")


@pytest.mark.parametrize(
    ("notes", "meter", "tree"),
    [
        ("C:4", "4/4", "C"),
        ("C D:1/2 E:1/2 F:2", "4/4", "((C (D E)) F)"),
        ("C:3/2 D:1/2 r:2", "4/4", "((C (C D)) r)"),
        ("C:3 D:3 E:2", "4/4", "(C (C D)) (D E)"),
        ("C C", "2/4", "(C C)"),
        ("C:2 D", "3/4", "(C C D)"),
        ("C D:1/2 E:3/2", "6/8", "((C C D) E)"),
        ("C:3/2 D:3/2 E:1/2 F", "9/8", "(C D (E F F))"),
        ("C:3/2 D:3/2 E:3", "12/8", "(C D E E)"),
        ("C D:1/2 E", "5/8", "(C (D E E))"),
        ("C D:1/2 E:1/2 F:3/2", "7/8", "(C (D E) F)"),
        ("C:2/3 D:2/3 E:2/3 F:2", "4/4", "(((C ((C (C D)) D)) ((D ((D E) E)) E)) F)"),
        ("C r r r r:4 D", "4/4", "((C r) r) r ((D r) r)"),
    ],
)
def test_bars_split_by_their_meter(notes, meter, tree):
    assert drawn(tune(notes, meter), "none") == tree


def test_a_pickup_ends_its_bar():
    assert drawn(tune("G C:3", "3/4", pickup=1), "none") == "(r r G) C"


def test_a_new_meter_may_cut_a_bar_short():
    meters = (Meter(4, 4), Meter(3, 4, start=6 * 48, bar=3))
    assert drawn(replace(tune("C:4 D:2 E F G"), meters=meters), "none") == "C (D r) (E F G)"


@pytest.mark.parametrize(
    ("notes", "tree"),
    [
        pytest.param("C:3 D", "(C D)", id="R1"),
        pytest.param("C C C:2", "C", id="R2"),
        pytest.param("C:15/8 D:1/8 E:2", "(C E)", id="R3"),
        pytest.param("C D E F", "((C D) (E F))", id="R4"),
        pytest.param("r C D r", "(C D)", id="R5"),
        pytest.param("r:3 r:1/2 C:1/2", "C", id="R6"),
    ],
)
def test_the_rules(notes, tree):
    assert drawn(tune(notes), "full") == tree


def test_pruning_to_a_level_keeps_the_earlier_note_and_leaves_the_levels_above():
    melody = tune("C:1/8 D:1/8 E:1/8 F:1/8 G:1/2 A A A")
    assert drawn(melody, "6") == "(((((C D) (E F)) G) A) (A A))"
    assert drawn(melody, "5") == "((((C E) G) A) (A A))"


def test_intervals_are_taken_after_propagation_and_across_rests():
    melody = tune("C:15/8 B:1/8 E:2 r:4 D:4")
    assert str(metric_tree(melody, prune="full")) == "((0 +4) rest -2)"


@given(melodies(), st.sampled_from(list(PRUNINGS)))
def test_equals_the_recursive_twin(melody, prune):
    assert str(metric_tree(melody, prune=prune, labels="pitch")) == naive_tree(melody, prune)


@given(melodies(), st.sampled_from(list(PRUNINGS)))
def test_nodes_know_their_place(melody, prune):
    root = metric_tree(melody, prune=prune)
    assert [bar.start for bar in root.children] == melody.bar_lines().tolist()
    for bar in root.children:
        for node in bar.postorder():
            if node.children:
                edges = np.cumsum([node.start, *(child.length for child in node.children)])
                assert edges.tolist() == [
                    *(c.start for c in node.children),
                    node.start + node.length,
                ]
            if node.note is not None:
                assert node.pitches == (melody.pitches[node.note],)
                assert melody.onsets[node.note] < node.start + node.length
                assert melody.onsets[node.note + 1] > node.start
            assert node.bar == bar.bar


def test_polyphonic_leaves_hold_their_chords_and_do_not_merge():
    melody = replace(tune("G:2 G:2"), chords=np.array([[0, 64], [0, 60], [1, 62]], np.int32))
    (bar,) = metric_tree(melody, prune="full", polyphonic=True).children
    assert [leaf.pitches for leaf in bar.children] == [(67, 64, 60), (67, 62)]
    assert drawn(melody, "full") == "G"


def test_a_dense_rhythm_outgrows_the_first_guess_at_its_size():
    melody = Melody.from_notes([(60 + i % 5, 17 / 48) for i in range(400)], meter="7/8")
    assert str(metric_tree(melody, prune="none", labels="pitch")) == naive_tree(melody, "none")


@pytest.mark.parametrize("meter", ["4/4", None])
def test_an_enormous_note_is_refused(meter):
    melody = Melody.from_notes([(60, 1), (None, 4e7), (62, 1)], meter=meter, name="drone.mid")
    with pytest.raises(GpualignError, match=r"drone\.mid has .* at most 100,000"):
        metric_tree(melody)
