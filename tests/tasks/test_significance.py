import pickle
from dataclasses import replace

import numpy as np
import pytest

import gpualign as ga
from tests.melodies import random_melody

MODES = ["auto", "global", "within", "start", "local"]


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    return ga.Corpus([random_melody(rng, 80, f"tune {number}") for number in range(300)])


@pytest.mark.parametrize("options", [*({"mode": mode} for mode in MODES), {"method": "tree"}])
def test_a_copy_is_significant_and_the_rest_are_not(corpus, options):
    copy, *others = ga.search(corpus, corpus[7], **options)
    assert copy.evalue < 1e-4 < others[0].evalue
    assert [hit.evalue for hit in others] == sorted(hit.evalue for hit in others)


@pytest.mark.parametrize("mode", ["auto", "local"])
def test_unrelated_queries_seldom_reach_a_low_evalue(corpus, mode):
    rng = np.random.default_rng(1)
    queries = [random_melody(rng, size) for size in rng.integers(6, 25, 200)]
    best = np.array([hits[0].evalue for hits in ga.search_many(corpus, queries, mode=mode)])
    assert np.mean(best <= 0.01) <= 0.05
    assert 0.2 < np.median(best) < 30


@pytest.mark.parametrize("mode", MODES)
def test_the_cut_off_keeps_exactly_the_hits_under_it(corpus, mode):
    everything = ga.search(corpus, corpus[3][:20], top=None, mode=mode)
    wanted = [hit for hit in everything if hit.evalue <= 40]
    assert len(wanted) > 10
    assert ga.search(corpus, corpus[3][:20], max_evalue=40, mode=mode) == wanted
    assert ga.search(corpus, corpus[3][:20], max_evalue=40, top=2, mode=mode) == wanted[:2]


def test_an_evalue_is_the_same_on_any_back_end_and_among_any_queries(corpus, backend):
    few, query = corpus[:6], corpus[3][10:22]
    _, (hit,) = ga.search_many(few, [corpus[9][:9], query], top=1, backend=backend.name)
    assert pickle.loads(pickle.dumps(hit)).evalue == ga.search(few, query)[0].evalue


def test_a_copied_passage_is_flagged_in_any_line_of_a_long_piece(corpus):
    rng = np.random.default_rng(2)
    tune, bass = random_melody(rng, 400), random_melody(rng, 400)
    copying = bass.notes[:200] + corpus[5][30:54].transposed(-12).notes + bass.notes[200:]
    pieces = [
        replace(tune, others=(replace(line, part="Bass"),))
        for line in (bass, ga.Melody.from_notes(copying))
    ]
    clean, (hit,) = ga.search_many(corpus, pieces, mode="local", max_evalue=0.01)
    assert clean == []
    assert (hit.rank, hit.match, hit.query_part) == (1, "tune 5", "Bass")
    assert 24 <= hit.matched_notes <= 26
    assert abs(hit.first_note - 31) <= 2


def test_matched_notes_leave_out_a_wrong_one(corpus):
    notes = corpus[4][20:40].notes
    notes[9] = notes[9][0] + 3, notes[9][1]
    assert ga.search(corpus, ga.Melody.from_notes(notes))[0].matched_notes == 19
