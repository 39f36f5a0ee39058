"""Results are plain data: they pickle, and make DataFrames with the columns of the CSV."""

import io
import pickle
from dataclasses import asdict

import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import gpualign as ga
from gpualign.cli import cli
from tests.corpora import example_index, random_tunes
from tests.melodies import EXAMPLES

QUERY, LABELS, CANON = (str(EXAMPLES / name) for name in ("query.mid", "labels.csv", "canon.abc"))
TYPED = "A4:1/2 C D:1/2 E:3/4 F#:1/4 E:1/2 D B:1/2 G"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return example_index(tmp_path_factory.mktemp("results"))


CALLS = {
    "hits": (lambda i: ga.search(i, QUERY), ["batch", ..., QUERY]),
    "located hits": (lambda i: ga.search(i, TYPED), ["batch", ..., TYPED]),
    "steps": (lambda _: ga.compare(TYPED, QUERY), ["compare", TYPED, QUERY]),
    "nodes": (
        lambda _: ga.align(QUERY, CANON, method="tree"),
        ["compare", QUERY, CANON, "--method", "tree"],
    ),
    "passages": (lambda _: ga.passages(CANON, imitations=True), ["motifs", CANON]),
    "motives": (lambda _: ga.rows(ga.motives(CANON)), ["motifs", CANON, "--method", "tree"]),
    "duplicates": (lambda i: ga.rows(ga.dedupe(i)), ["dedupe", ...]),
    "clusters": (ga.cluster, ["cluster", ...]),
    "evaluation": (lambda i: ga.evaluate(i, LABELS), ["evaluate", ..., LABELS]),
}


@pytest.mark.parametrize(("call", "words"), CALLS.values(), ids=CALLS)
def test_a_pickled_result_makes_the_frame_that_its_command_writes(index, call, words):
    words = [index if word is ... else word for word in words]
    written = CliRunner().invoke(cli, [*words, "--format", "csv"]).stdout.replace(",'", ",")
    frame = pd.DataFrame(pickle.loads(pickle.dumps(call(index))))
    ours, theirs = (pd.read_csv(io.StringIO(text)) for text in (frame.to_csv(index=False), written))
    assert len(ours)
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)


def test_a_pickled_hit_holds_its_own_melody_and_not_the_corpus(tmp_path):
    ga.Corpus(tunes := random_tunes(2000)).save(tmp_path / "index")
    (hit,) = ga.search(tmp_path / "index", tunes[7][10:22], top=1)
    data = pickle.dumps(hit)
    assert len(data) < 5000
    copy = pickle.loads(data)
    assert (copy, copy.index, copy.melody) == (hit, 7, tunes[7])
    assert copy.alignment.span_b.notes == range(10, 22)
    assert (asdict(copy)["first_note"], copy.last_note) == (11, 22)


def test_a_hit_that_is_too_long_to_trace_is_still_listed(monkeypatch, caplog):
    monkeypatch.setattr("gpualign.methods.sequence.traceback.MAX_TRACED_CELLS", 5)
    (row,) = ga.rows(ga.search(QUERY, TYPED, mode="within"))
    assert (row["match"], row["first_note"]) == ("query.mid", None)
    assert "too long to trace" in caplog.text


def test_an_indexed_corpus_pickles(index):
    assert list(pickle.loads(pickle.dumps(corpus := ga.Corpus(index)))) == list(corpus)


@pytest.mark.parametrize("method", ["sequence", "tree"])
def test_a_plot_has_real_axes_and_takes_the_callers(method):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    (hit,) = ga.search(QUERY, CANON, method=method)
    assert ga.plot(hit, ax=right) is figure
    assert (bool(left.collections), bool(right.collections), right.axison) == (False, True, True)
    assert right.get_xlabel().startswith("b: query.mid")


def test_the_x_axis_of_a_piano_roll_is_time():
    (axes,) = ga.plot(ga.align("C4 D E:2", "C4:2 D:2 E:4")).axes
    assert axes.get_xlim() == (0, 8)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2"]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.html", "a.svg", "a.mid"])
def test_python_saves_what_the_command_saves(tmp_path, name):
    ga.save(ga.compare(TYPED, QUERY), tmp_path / name)
    opening = {
        "csv": b"operation,",
        "json": b"[",
        "html": b"<!doc",
        "svg": b"<?xml",
        "mid": b"MThd",
    }
    assert (tmp_path / name).read_bytes().startswith(opening[name[2:]])
