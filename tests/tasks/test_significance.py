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


@pytest.mark.parametrize("figure", [[60], [60, 62], [60, 67, 64, 67]])
def test_shared_figuration_is_no_copy(corpus, figure):
    rng, run = np.random.default_rng(3), [(pitch, 0.5) for pitch in figure] * (40 // len(figure))
    piece, other = (ga.Melody.from_notes(random_melody(rng, 60).notes + run) for _ in range(2))
    (hit,) = ga.search([other, corpus], piece, mode="local", top=1)
    assert (hit.index, hit.matched_notes >= 40) == (0, True)
    assert ga.search([other, corpus], piece, mode="local", max_evalue=0.01) == []


def test_a_copy_is_significant_however_many_there_are(corpus):
    copies = [corpus[0].transposed(semitones % 12) for semitones in range(30)]
    assert ga.search(copies + corpus[:20], corpus[0][10:34])[0].evalue < 1e-4


def test_what_every_piece_holds_is_expected_in_every_piece(corpus):
    assert ga.search(corpus, "C4:1")[0].evalue == len(corpus)


def test_chance_notes_after_a_passage_do_not_set_its_tempo():
    passage = random_melody(np.random.default_rng(4), 24).notes
    query = ga.Melody.from_notes([*passage, (90, 2), (74, 2), (72, 2), (74, 8)])
    piece = ga.Melody.from_notes([*passage, (91, 1), (74, 1), (72, 1), (74, 4), (50, 1)])
    found = ga.compare(query, piece, mode="local")
    assert (found.tempo_ratio, found.matched_notes >= 24) == (1, True)


@pytest.mark.parametrize("figure", [[60], [60, 67, 64, 67]])
def test_shared_figuration_does_not_hide_a_shorter_copy(corpus, figure):
    rng, run = np.random.default_rng(5), [(pitch, 1) for pitch in figure] * (60 // len(figure))
    before, between, other, copied = (random_melody(rng, n).notes for n in (30, 30, 30, 24))
    source = ga.Melody.from_notes(copied + other + run)
    piece = ga.Melody.from_notes(before + run + between + copied)
    (hit,) = ga.search([source, corpus], piece, mode="local", max_evalue=0.01)
    assert (hit.index, hit.query_first_note, hit.matched_notes) == (0, 121, 24)
