import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends import choose_backend
from gpualign.backends.selection import Keep, Selection
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from gpualign.support.errors import GpualignError
from tests.trees.naive import melodies, tune

REFERENCE = choose_backend("reference")


def tree_method(**options):
    return method_for({"method": "tree", **options})


FULL = tree_method(prune="full")
WEIGHTS = replace(ga.Model.load("atonal"), semitones=(0.1, 0.9, 0.5, 0.2, 0.2, 0.35, 3.0))
METHODS = [
    method_for({"method": "string"}),
    tree_method(prune="none", labels="pitch"),
    tree_method(prune="5", polyphonic=True, model=WEIGHTS),
    FULL,
    tree_method(method="motives"),
]


def scored(method, queries, targets, backend=REFERENCE):
    """Distances and similarities, as tables of queries by targets."""
    shape = len(queries), len(targets)
    pairs = Selection(*(np.arange(size, dtype=np.int32) for size in shape))
    batches = [method.encode(Packed.of(side)) for side in (queries, targets)]
    kinds = Keep(dense="distances"), Keep(dense="similarities")
    return [method.search(*batches, pairs, keep, backend).reshape(shape) for keep in kinds]


def distance(method, a, b):
    return scored(method, [a], [b])[0].item()


def test_the_papers_examples_have_distance_zero(backend):
    plain = "C D E F G:2 E:1/2 A:1/2 G:1/2 F:1/2"
    versions = [
        tune("C D E F G:2 E:2/3 A:1/3 G:2/3 F:1/3"),
        tune("C D E F G:2 E:3/4 A:1/4 G:3/4 F:1/4"),
        tune(plain.replace("D E", "D:7/8 B:1/8 E")),
        tune(plain.replace("D E", "D B:1/8 E:7/8")),
        tune(plain.replace("D E", "D:15/16 B:1/8 E:15/16")),
        tune(plain, "2/2"),
        tune(plain, "8/8"),
        tune(plain, "4/2", unit=2),
        tune(plain, "4/8", unit=0.5),
        *(tune(plain).transposed(shift) for shift in (-60, -5, 1, 12, 58)),
    ]
    distances, similarities = scored(FULL, [tune(plain)], versions, backend)
    assert not distances.any()
    assert (similarities == 1).all()
    unpruned = scored(tree_method(prune="none"), [tune(plain)], versions, backend)[0]
    assert (unpruned[0] > 0).tolist() == [True] * 5 + [False] * 9


def test_a_wrong_note_changes_one_pitch_or_two_intervals():
    a, b = tune("C D E F"), tune("C D G F")
    assert distance(tree_method(labels="pitch"), a, b) == 1
    assert [table.item() for table in scored(method_for({"method": "tree"}), [a], [b])] == [2, 0.75]


def test_a_leaf_never_becomes_an_inner_node():
    assert distance(tree_method(labels="pitch"), tune("C:4"), tune("D:2 E:2")) == 3


def test_weights_go_by_the_difference_modulo_the_octave():
    method, c = tree_method(labels="pitch", model=WEIGHTS), tune("C:4")
    costs = [distance(method, c, c.transposed(shift)) for shift in (0, -1, 2, 6, 12, 19)]
    assert costs == [0, 0.9, 0.5, 2, 0.1, 0.35]


def test_chords_cost_the_share_of_pitch_classes_not_in_common():
    def chord(*below):
        return replace(tune("G:4"), chords=np.array([(0, pitch) for pitch in below], np.int32))

    method, major = tree_method(polyphonic=True), chord(64, 60)
    others = [chord(60, 55, 52), major.transposed(3), chord(63, 60), tune("G:4")]
    assert scored(method, [major], others)[0].tolist() == [[0, 0, 0.5, 0.65]]
    assert distance(method_for({"method": "tree"}), major, chord(63, 60)) == 0


@given(melodies(), melodies())
def test_strings_have_the_plain_edit_distance(a, b):
    def tuples(melody):
        before = melody.notes[0][0]
        for pitch, length in melody.notes:
            yield pitch and pitch - before, length
            before = pitch or before

    row = list(range(len(b) + 1))
    for x in tuples(a):
        above, row = row, [row[0] + 1]
        for j, y in enumerate(tuples(b)):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    assert distance(method_for({"method": "string"}), a, b) == row[-1]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(st.lists(melodies(), min_size=2, max_size=3))
def test_scores_are_symmetric_bounded_and_blind_to_the_batch(method, tunes):
    tunes[0] = replace(tunes[0], meters=())
    distances, similarities = scored(method, tunes, tunes)
    assert (distances == distances.T).all()
    assert (similarities.diagonal() == 1).all()
    assert ((similarities >= 0) & (similarities <= 1)).all()
    assert distance(method, tunes[0], tunes[-1]) == distances[0, -1]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(melodies(), melodies())
def test_a_mapping_holds_every_node_and_costs_the_distance(method, a, b):
    found = method.align(a, b, REFERENCE)
    assert found.distance == distance(method, a, b)
    assert sum(step.cost for step in found.steps) == pytest.approx(found.distance)
    assert [step.a for step in found.steps if step.a] == list(found.tree_a.postorder())
    assert [step.b for step in found.steps if step.b] == list(found.tree_b.postorder())


@pytest.mark.parametrize("method", METHODS)
def test_a_slice_of_an_index_encodes_like_its_melodies(method):
    tunes = [tune("C D"), tune("E r F:3", None), tune("G A B", "3/4"), tune("C")]
    tunes[2] = replace(tunes[2], chords=np.array([[1, 60]], np.int32))
    stored = pickle.loads(pickle.dumps(Packed.of(tunes)))
    a, b = (method.encode(each.slice(1, 3)) for each in (stored, Packed.of(tunes)))
    assert a.alphabet[a.trees.labels].tolist() == b.alphabet[b.trees.labels].tolist()
    assert a.trees.spans.tolist() == b.trees.spans.tolist()
    assert len(method.encode(Packed.of([])).sizes) == 0
    assert {pickle.loads(pickle.dumps(method))} == {method}


@pytest.mark.parametrize(
    "options",
    [{"prune": "4"}, {"labels": "contour"}, {"prune": 4}, {"mode": "local"}, {"k2": 0.1}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(GpualignError):
        ga.distance("C4 D4", "C4 E4", method="motives", **options)
