import pytest

import gpualign as ga
from gpualign.backends.selection import Keep
from gpualign.engine import prefilter
from gpualign.engine.tiles import Job
from gpualign.methods import method_for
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


def test_candidates_are_few_and_each_comes_once():
    corpus, job = segmented(TUNES, 4000), Job(method_for({}), Keep(), True)
    lists = prefilter.candidates(job, corpus, corpus, None)
    pairs = [pair for each, _ in lists for pair in zip(*each, strict=True)]
    assert len(set(pairs)) == len(pairs) <= prefilter.KEPT_FOR_DUPLICATES * len(TUNES)
    assert all(query < target for query, target in pairs)


def test_a_family_larger_than_the_shortlist_stays_whole():
    (tune,) = random_tunes(1, seed=5, sizes=(100, 101))
    family = [altered(tune, {place}, f"copy {place}") for place in range(60)]
    assert [len(group.names) for group in ga.dedupe([*family, *TUNES], prefilter=True)] == [60]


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
