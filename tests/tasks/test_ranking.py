"""evaluate, --expand and fit."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import gpualign as ga
from gpualign.cli import cli
from gpualign.tasks import evaluate as evaluation
from gpualign.tasks import expansion
from gpualign.tasks import fit as fitting
from tests.melodies import EXAMPLES, random_melody


def chains(families=5, members=6, notes=36, changed=9):
    """Each variant is made from the one before, so that the ends of a family share little."""
    rng, melodies = np.random.default_rng(0), []
    for family in range(families):
        tune = random_melody(rng, notes)
        for member in range(members):
            melodies.append(replace(tune, name=f"{family}-{member}"))
            pitches = tune.pitches.copy()
            pitches[rng.choice(notes, changed, replace=False)] = rng.integers(50, 80, changed)
            tune = replace(tune, pitches=pitches)
    return ga.Corpus(melodies), [melody.name[0] for melody in melodies]


CORPUS, LABELS = chains(changed=14)


def by_searching(labels, **options):
    """MAP and nearest-neighbour accuracy, from the lists that `batch` prints."""
    precisions, firsts = [], []
    for query, hits in enumerate(ga.search_many(CORPUS, CORPUS, top=None, **options)):
        if not options["expand"]:
            hits.sort(key=lambda hit: (-hit.similarity, labels[hit.index] == labels[query]))
        right = [labels[hit.index] == labels[query] for hit in hits if hit.index != query]
        if labels[query] and any(right):
            ranks = np.flatnonzero(right) + 1
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
            firsts.append(right[0])
    return pytest.approx((np.mean(precisions), np.mean(firsts)))


@pytest.mark.parametrize("labels", [LABELS, [*LABELS[:8], "alone", *[None] * 21]])
@pytest.mark.parametrize("mode", ["global", "within"])
@pytest.mark.parametrize("expand", [False, True])
def test_evaluate_measures_what_search_does(labels, mode, expand):
    result = ga.evaluate(CORPUS, labels, mode=mode, expand=expand)
    assert (result.map, result.nearest_neighbour) == by_searching(labels, mode=mode, expand=expand)
    assert result.queries == sum(each.queries for each in result.by_label.values())
    assert "alone" not in result.by_label


@pytest.mark.parametrize("expand", [False, True])
def test_ties_do_not_flatter(expand):
    result = ga.evaluate([CORPUS[0]] * 4, ["a", "a", None, None], expand=expand)
    assert (result.map, result.nearest_neighbour) == (pytest.approx(1 / 3), 0)


def test_few_labels_need_no_matrix(monkeypatch):
    labels = [*LABELS[:6], *[None] * 24]
    expected = ga.evaluate(CORPUS, labels)
    monkeypatch.setattr(evaluation, "square", None)
    monkeypatch.setattr(evaluation, "PAIRS_HELD", 16)
    assert ga.evaluate(CORPUS, labels) == expected


@pytest.mark.parametrize("method", ["tree", "string", "motives"])
def test_every_method_beats_chance_on_the_examples(method):
    result = ga.evaluate(EXAMPLES / "corpus", EXAMPLES / "labels.csv", method=method, expand=True)
    assert result.map > 0.3


def test_expanding_finds_variants_of_variants():
    corpus, labels = chains(members=10, changed=24)
    assert ga.evaluate(corpus, labels).map < 0.98
    assert ga.evaluate(corpus, labels, expand=True).map > 0.995


def test_expanding_keeps_the_scores_and_an_identical_copy_first():
    for tune in CORPUS[::5]:
        plain, expanded = (
            ga.search(CORPUS, tune.transposed(2), top=None, expand=each) for each in (False, True)
        )
        assert expanded[0].match == tune.name
        assert {replace(hit, rank=0) for hit in plain} == {replace(hit, rank=0) for hit in expanded}
        assert ga.search(CORPUS, tune.transposed(2), top=3, expand=True) == expanded[:3]


def test_a_graph_around_the_query_ranks_as_a_slice_of_the_whole_one(monkeypatch):
    sizes, square = [], expansion.square
    monkeypatch.setattr(expansion, "POOL", 15)
    monkeypatch.setattr(expansion, "square", lambda *a: sizes.append(len(a[1])) or square(*a))
    together = ga.search_many(CORPUS, CORPUS[:5], top=None, expand=True)
    assert [ga.search(CORPUS, tune, top=None, expand=True) for tune in CORPUS[:5]] == together
    assert sizes == [30, *[15] * 5]


def test_expanding_copes_with_one_hit_or_none():
    stranger = random_melody(np.random.default_rng(1), 36)
    assert ga.search(CORPUS, stranger, threshold=0.99, expand=True) == []
    assert len(ga.search([CORPUS[0]], stranger, expand=True)) == 1


def test_fit_improves_a_poor_model():
    result = ga.fit(CORPUS, LABELS, model="rhythm")
    assert result.model == ga.Model.load("rhythm")  # the rhythms alone are perfect here
    poor = replace(ga.Model.load("paper"), k1=0.5)
    result = ga.fit(CORPUS, LABELS, model=poor)
    assert result.before == ga.evaluate(CORPUS, LABELS, model=poor).map
    assert result.after > result.before + 0.02
    assert ga.evaluate(CORPUS, LABELS, model=result.model).map > result.before + 0.02


@pytest.mark.parametrize("most", [1000, 18])
def test_fit_never_returns_a_worse_model(monkeypatch, most):
    monkeypatch.setattr(fitting, "MOST_MELODIES", most)
    noise = np.random.default_rng(0).permutation(LABELS)
    result = ga.fit(CORPUS, noise)
    assert result.after >= result.before
    assert ga.evaluate(CORPUS, noise, model=result.model).map >= ga.evaluate(CORPUS, noise).map


def test_fit_refuses_what_it_cannot_tune():
    with pytest.raises(ga.GpualignError, match="at least two labels"):
        ga.fit(CORPUS, ["same"] * 30)
    with pytest.raises(ga.GpualignError, match="only the sequence method"):
        ga.fit(CORPUS, LABELS, method="tree")


def test_the_commands_write_a_model_and_evaluate_it(tmp_path):
    def run(command, *words):
        words = (command, EXAMPLES / "corpus", EXAMPLES / "labels.csv", *words)
        return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)

    model = tmp_path / "mine.toml"
    assert "cross-validated" in run("fit", "--model", "atonal", "-o", model).stderr
    assert run("fit", "--model", "atonal").stdout == model.read_text()
    overall, *labels = json.loads(run("evaluate", "--model", model, "--format", "json").stdout)
    assert list(overall) == ["label", "queries", "map", "nearest_neighbour"]
    assert overall["queries"] == sum(row["queries"] for row in labels)
    assert run("evaluate", "--expand").stdout.startswith("MAP ")


def test_the_folk_tunes_find_their_families(datasets):
    corpus, labels = ga.Corpus(datasets / "folk" / "tunes"), datasets / "folk" / "labels.csv"
    result = ga.evaluate(corpus, labels)
    assert result.map >= 0.9
    assert result.nearest_neighbour >= 0.98
    assert ga.evaluate(corpus, labels, expand=True).map >= 0.96
