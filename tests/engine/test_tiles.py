import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends import Backend
from gpualign.backends.problems import Pairs
from gpualign.engine import jobs
from gpualign.engine.settings import Settings
from gpualign.engine.tiles import Task, compute, plan, plan_listed
from tests.corpora import random_tunes, segmented, small_tiles

MEASURE, CPU = Settings().measure(), Backend("cpu")
TUNES = random_tunes(90, sizes=(1, 40))
grains = st.tuples(st.integers(5_000, 10**6), st.integers(40, 4000), st.integers(1, 3))


def scored(task, tiles):
    blocks = (compute(task, tile) for tile in tiles)
    return sorted(pair for block in blocks for pair in zip(*block[:2], strict=True))


@given(grains, st.integers(1, 90), st.booleans(), st.none() | st.sets(st.integers(0, 89)))
def test_every_pair_is_scored_exactly_once(grain, count, triangle, chosen):
    queries = segmented(TUNES[:count], 300)
    targets = queries if triangle else segmented(TUNES[20:], 900)
    rows = range(count) if chosen is None else sorted(each for each in chosen if each < count)
    task = Task(MEASURE, CPU, triangle)
    with small_tiles(*grain):
        tiles = plan(task, queries, targets, None if chosen is None else np.array(rows, int))
        found = scored(task, tiles)
    if triangle:
        assert found == [(i, j) for i in rows for j in rows if i < j]
    else:
        assert found == [(i, j) for i in rows for j in range(len(targets))]


@given(grains, st.sets(st.tuples(st.integers(0, 89), st.integers(0, 89))))
def test_listed_pairs_are_scored_exactly_once(grain, wanted):
    corpus, task = segmented(TUNES), Task(MEASURE, CPU)
    pairs = Pairs(*np.array(list(wanted), np.int32).reshape(-1, 2).T)
    with small_tiles(*grain):
        assert scored(task, plan_listed(task, corpus, corpus, [(pairs, 1.0)])) == sorted(wanted)


def test_tiles_are_balanced_by_cells_even_around_a_long_query():
    queries = ga.Corpus([*TUNES[:5], *random_tunes(1, sizes=(2000, 2001)), *TUNES[5:]])
    targets = ga.Corpus(TUNES * 20)
    with small_tiles(cells=4 * 10**6, pairs=10**6):
        cells = [tile.cells for tile in plan(Task(MEASURE, CPU), queries, targets)]
    assert sum(cells) == pytest.approx(queries.sizes.sum() * targets.sizes.sum())
    assert max(cells) < 3 * np.mean(cells)


@pytest.mark.parametrize("method", ["sequence", "tree"])
def test_neither_threads_nor_tiles_change_a_bit(method):
    whole = ga.pdist(TUNES, method=method, threads=1)
    with small_tiles():
        assert ga.pdist(segmented(TUNES), method=method, threads=4).tobytes() == whole.tobytes()


def test_a_matrix_that_cannot_fit_is_refused_before_any_work():
    with pytest.raises(ga.GpualignError, match="GB"):
        jobs.condensed(map(pytest.fail, ["a tile was asked for"]), 10**8, False)


def test_gpus_not_cores_set_the_number_of_threads(monkeypatch):
    monkeypatch.setattr("gpualign.backends.cuda.device_count", lambda: 8)
    threads = [jobs.threads_for(Backend("cuda"), asked) for asked in (None, 1, 500)]
    assert threads == [32, 1, 32]
