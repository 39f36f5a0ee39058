"""What the public functions accept, and how they refuse the rest."""

import inspect
import re
import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import gpualign as ga
from gpualign.backends.board import pair_at
from gpualign.backends.portable import along, each_row, portable
from gpualign.methods import METHODS
from gpualign.methods.base import Method
from tests.corpora import random_tunes
from tests.melodies import EXAMPLES

TUNES = random_tunes(14)
A, B = TUNES[:2]
FUNCTIONS = [name for name in ga.__all__ if inspect.isfunction(getattr(ga, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_named_typed_and_documented(name):
    function = getattr(ga, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert re.search(rf"^\s*(\w+, )*{parameter.name}\b", function.__doc__, re.MULTILINE)


def test_what_is_returned_is_exported():
    assert {"TreeAlignment", "Clustering", "Motive", "Key", "Meter"} <= set(ga.__all__)
    assert re.fullmatch(r"\d+\.\d+\.\d+", ga.__version__)


@pytest.mark.parametrize(
    "call",
    [
        "search(TUNES, A, top=1.5)",
        "search(TUNES, A, top=0)",
        "search(TUNES, A, top=True)",
        "search(TUNES, A, threshold='high')",
        "search(TUNES, A, threshold=float('nan'))",
        "search(TUNES, A, tpo=3)",
        "search(TUNES, None)",
        "search(None, A)",
        "search(ga.Corpus(TUNES), A, key='G')",
        "distance(A, B, threads=-3)",
        "distance(A, B, k2=0.1)",
        "distance(A, B, mode=['local'])",
        "distance(A, B, model=3)",
        "distance(A, B, track=1.5)",
        "distance(A, B, backend='abacus')",
        "distance(A, 'C4 H4')",
        "passages(A, method='tree')",
        "motives(A, method='string')",
        "evaluate(TUNES, 3)",
        "cluster(TUNES, groups=2.5)",
        "index(None, 'x')",
        "matrix(TUNES, None)",
        "plot(A)",
        "plot(ga.align(A, B), ax='left')",
        "save(A, 'x.docx')",
        "rows(3)",
        "Model.load(None)",
        "Melody.from_notes([(60, 1)], name=None)",
        "Melody.from_notes([(60, 1)], pickup='one')",
        "Melody([60, 62], [48])",
        "Melody([300], [48])",
        "Melody([60.5], [48])",
        "Melody([60], [-48])",
        "Melody([-1], [48])",
        "Melody([[60]], [[48]])",
        "Melody([60], [48], chords=[[1, 55]])",
        "Melody([60], [48], meters=(ga.Meter(0, 4),))",
        "Melody([60], [48], tempos=())",
        "load(A)[::2]",
        "load(A)[5:5]",
        "load(A).transposed('up')",
    ],
)
def test_a_bad_argument_raises_the_one_error(call):
    with pytest.raises(ga.GpualignError, match=r"^[^\n]+$"):
        eval(f"ga.{call}")


def test_a_melody_cannot_be_changed_behind_its_checks():
    melody = ga.Melody(pitches := np.array([60, 62], np.int8), [48, 48])
    pitches[0] = -100
    assert melody.pitches.tolist() == [60, 62]
    assert not melody.pitches.flags.writeable


@pytest.mark.parametrize("file", ["query.mid", "tunes.abc#2", "mozart/theme.abc"])
def test_an_excerpt_keeps_its_bars_and_times(file):
    whole = ga.load(EXAMPLES / file)
    excerpt = whole[9:20]
    assert excerpt.notes == whole.notes[9:20] == [whole[note] for note in range(9, 20)]
    assert np.allclose(excerpt.seconds(), whole.seconds()[9:20])
    assert np.array_equal(excerpt.bars_at(excerpt.onsets[:-1]), whole.bars_at(whole.onsets[9:20]))


@pytest.mark.parametrize("text", ["C4 D4 E4", "C4|D4|E4", "B#3 C##4 E", "60, 62, 64", "c d e:1.0"])
def test_typed_notes_serve_as_a_melody(text):
    assert ga.load(text).notes == [(60, 1), (62, 1), (64, 1)]
    assert ga.search([A, text], text, mode="global")[0].index == 1


@pytest.mark.parametrize("name", ["a tune.mid", "my tunes/c", "01 intro.krn", "2024", "a"])
def test_a_missing_file_is_not_taken_for_notes(name):
    with pytest.raises(ga.GpualignError, match=r"No such file|not a kind of file"):
        ga.load(name)


def test_files_of_one_name_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(EXAMPLES / "query.mid", f"{folder}/1.mid")
    corpus = ga.Corpus(["a/1.mid", "b/1.mid", EXAMPLES / "query.mid"])
    assert corpus.names == ["a/1.mid", "b/1.mid", "query.mid"]


def test_a_corpus_knows_what_it_holds(tmp_path):
    ga.Corpus(TUNES[1:]).save(tmp_path / "index")
    corpus = ga.Corpus(tmp_path / "index")
    assert [each in corpus for each in (B.name, corpus[0], B, A.name, A)] == [True] * 3 + [
        False
    ] * 2


def test_a_threshold_lists_all_unless_top_is_given():
    assert len(ga.search(TUNES, A)) == len(ga.search(TUNES, A, threshold=0, top=10)) == 10
    assert len(ga.search(TUNES, A, threshold=0)) == len(TUNES)


@pytest.mark.parametrize("similarity", [False, True])
def test_pdist_does_not_depend_on_the_order_of_the_corpus(similarity):
    from scipy.spatial.distance import squareform

    forward, backward = (
        squareform(ga.pdist(tunes, mode="local", similarity=similarity))
        for tunes in (TUNES, TUNES[::-1])
    )
    assert np.array_equal(forward, backward[::-1, ::-1])


def test_pandas_labels_go_by_name_where_they_have_names():
    labels = [number // 2 for number in range(len(TUNES))]
    frame = pd.DataFrame({"file": [tune.name for tune in TUNES], "label": labels})
    shuffled = frame.sample(frac=1, random_state=0)
    named = shuffled.set_index("file")
    for truth in (frame["label"], shuffled, named, named["label"]):
        assert ga.evaluate(TUNES, truth) == ga.evaluate(TUNES, labels)


def test_progress_shows_only_on_request(capsys):
    ga.pdist(TUNES)
    assert not capsys.readouterr().err
    ga.pdist(TUNES, progress=True)
    assert "Comparing" in capsys.readouterr().err


@portable
def count_notes(rows, board, own, other):
    for number in each_row(rows):
        for place in along(rows[number]["count"]):
            target, cell, _ = pair_at(board, rows[number], place)
            apart = abs(own[rows[number]["query"]] - other[target])
            board.distances[cell], board.similarities[cell] = apart, 1 / (1 + apart)
            board.modes[cell] = 0


@dataclass(frozen=True)
class NoteCount(Method):
    kernels = ()

    def encode(self, melodies):
        return melodies["pitches"]

    def score(self, queries, targets, processor, rows, board):
        processor.run(count_notes, rows, board, queries.sizes, targets.sizes)

    def align(self, a, b, backend):
        raise ga.GpualignError("a count has no trace")


def test_a_new_method_needs_one_class_and_one_row_of_the_table(monkeypatch):
    monkeypatch.setitem(METHODS, "count", f"{__name__}:NoteCount")
    assert ga.distance(A, A[:-3], method="count") == 3
    assert ga.search([A[:9], A[:5]], B[:4], method="count")[0].index == 1
    with pytest.raises(ga.GpualignError, match="does not apply to the count method"):
        ga.pdist(TUNES, method="count", prune="full")
