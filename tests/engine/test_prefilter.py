import numpy as np
import pytest

import gpualign as ga
from bench.cleaning import edited
from gpualign.core.packed import Packed
from gpualign.engine import neighbours, prefilter
from gpualign.methods.ngrams import sketches
from gpualign.tasks import copy_links
from tests.corpora import altered, random_tunes, segmented

TUNES = random_tunes(400)
COPIES = [altered(t.transposed(3), {5, 20}, f"{t.name}, copied") for t in TUNES[::10]]


@pytest.fixture(autouse=True)
def _several_lists(monkeypatch):
    monkeypatch.setattr(prefilter, "PAIRS_AT_ONCE", 100)


def test_it_finds_the_groups_that_the_exhaustive_search_finds():
    corpus = segmented([*TUNES, *COPIES], 4000)
    groups = ga.dedupe(corpus, prefilter=True)
    assert groups == ga.dedupe(corpus)
    assert len(groups) > len(COPIES) / 2


def test_candidates_are_few_and_each_comes_once(monkeypatch):
    features = sketches(Packed.of(TUNES), 16)
    pairs = list(zip(*neighbours.neighbours(features, 1), strict=True))
    assert 0 < len(set(pairs)) == len(pairs) <= (neighbours.NEAREST + 1) * len(TUNES)
    assert all(query > target for query, target in pairs)
    monkeypatch.setattr(neighbours, "ITEMS_AT_ONCE", 64)
    assert list(zip(*neighbours.neighbours(features, 2), strict=True)) == pairs


def test_a_family_of_500_stays_whole_though_it_has_branches():
    rng, (tune,) = np.random.default_rng(0), random_tunes(1, seed=5, sizes=(100, 101))
    branches = [edited(tune, 0.02, rng, "") for _ in range(10)]
    family = [edited(branches[number // 50], 0.02, rng, str(number)) for number in range(500)]
    groups = ga.dedupe(segmented([*family, *TUNES], 4000), prefilter=True)
    assert [len(group.names) for group in groups] == [500]
    assert min(groups[0].similarities) >= 0.85


@pytest.mark.parametrize("task", [ga.dedupe, ga.split])
def test_a_large_corpus_gets_candidates_and_a_notice(task, monkeypatch, caplog):
    corpus = ga.Corpus([*TUNES, *COPIES])
    monkeypatch.setattr(copy_links, "MOST_MELODIES", 100)
    exhaustive = task(corpus, prefilter=False)
    assert "recall" not in caplog.text
    monkeypatch.setattr(copy_links, "blocks", None)
    assert task(corpus) == exhaustive
    assert "recall" in caplog.text


@pytest.mark.parametrize(("mode", "notes"), [("within", 14), ("local", 14), ("within", 7)])
def test_an_excerpt_finds_its_source_however_short(mode, notes):
    excerpt = ga.Melody.from_notes(TUNES[77].transposed(-4).notes[9 : 9 + notes])
    (hit,) = ga.search(TUNES, excerpt, mode=mode, top=1, prefilter=True)
    assert hit.match == TUNES[77].name


def test_melodies_with_no_ngrams_are_no_trouble():
    single = [ga.Melody.from_notes([(60, 1)])] * 300
    assert len(ga.search(single, single[0], prefilter=True)) == 10
    assert ga.search(single, TUNES[0], prefilter=True) == []
    assert len(ga.dedupe(single, prefilter=True)) == 1


def test_a_model_that_ignores_pitch_is_refused():
    with pytest.raises(ga.GpualignError, match="looks at pitch"):
        ga.search(TUNES, TUNES[0], model="rhythm", prefilter=True)
    with pytest.raises(ga.GpualignError, match="looks at pitch"):
        ga.dedupe(TUNES, model="rhythm", prefilter=True)
