from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends import choose_backend
from gpualign.backends.problems import Pairs
from gpualign.backends.selection import Keep
from gpualign.engine import gather, shards
from gpualign.engine.tiles import Job, compute, plan, plan_listed
from gpualign.methods import method_for
from tests.corpora import random_tunes, segmented, small_tiles
from tests.emulator import emulated_device

METHOD, CPU = method_for({}), choose_backend("cpu")
RECTANGLE = Job(METHOD, Keep(), triangle=False)
TUNES = random_tunes(90, sizes=(1, 40))
sizes = st.tuples(st.integers(5_000, 10**6), st.integers(40, 4000), st.integers(1, 3))


def scored(job, tiles):
    blocks = (compute(job, tile, CPU) for tile in tiles)
    return sorted(pair for block in blocks for pair in zip(*block[:2], strict=True))


@given(sizes, st.integers(1, 90), st.booleans(), st.none() | st.sets(st.integers(0, 89)))
def test_every_pair_is_scored_exactly_once(size, count, triangle, chosen):
    queries = segmented(TUNES[:count], 300)
    targets = queries if triangle else segmented(TUNES[20:], 900)
    rows = range(count) if chosen is None else sorted(each for each in chosen if each < count)
    job = Job(METHOD, Keep(), triangle)
    with small_tiles(*size):
        tiles = plan(
            job, CPU.tile_size, queries, targets, None if chosen is None else np.array(rows, int)
        )
        found = scored(job, tiles)
    if triangle:
        assert found == [(i, j) for i in rows for j in rows if i < j]
    else:
        assert found == [(i, j) for i in rows for j in range(len(targets))]


@given(sizes, st.sets(st.tuples(st.integers(0, 89), st.integers(0, 89))))
def test_listed_pairs_are_scored_exactly_once(size, wanted):
    corpus, job = segmented(TUNES), RECTANGLE
    pairs = Pairs(*np.array(list(wanted), np.int32).reshape(-1, 2).T)
    with small_tiles(*size):
        assert scored(
            job, plan_listed(job, CPU.tile_size, corpus, corpus, [(pairs, 1.0)])
        ) == sorted(wanted)


def test_tiles_are_balanced_by_cells_even_around_a_long_query():
    queries = ga.Corpus([*TUNES[:5], *random_tunes(1, sizes=(2000, 2001)), *TUNES[5:]])
    targets = ga.Corpus(TUNES * 20)
    with small_tiles(cells=4 * 10**6, pairs=10**6):
        cells = [tile.cells for tile in plan(RECTANGLE, CPU.tile_size, queries, targets)]
    assert sum(cells) == pytest.approx(queries.sizes.sum() * targets.sizes.sum())
    assert max(cells) < 3 * np.mean(cells)


@pytest.mark.parametrize("method", ["sequence", "tree"])
def test_neither_threads_nor_tiles_change_a_bit(method):
    whole = ga.pdist(TUNES, method=method, threads=1)
    with small_tiles():
        assert ga.pdist(segmented(TUNES), method=method, threads=4).tobytes() == whole.tobytes()


def test_a_matrix_that_cannot_fit_is_refused_before_any_work():
    with pytest.raises(ga.GpualignError, match="GB"):
        gather.condensed(map(pytest.fail, ["a tile was asked for"]), 10**6)


def test_gpus_not_cores_set_the_number_of_threads():
    with emulated_device(devices=8):
        assert [choose_backend("cuda").threads(asked) for asked in (None, 1, 500)] == [32, 1, 32]


def test_the_least_recently_used_shard_is_evicted(monkeypatch):
    monkeypatch.setattr(shards, "SHARDS_KEPT", 2)
    corpus, methods = (
        ga.Corpus(TUNES),
        [method_for({"model": m}) for m in ("paper", "atonal", "copies")],
    )
    first, second = (shards.shard_of(corpus, range(1), method) for method in methods[:2])
    assert shards.shard_of(corpus, range(1), methods[0]) is first
    shards.shard_of(corpus, range(1), methods[2])
    assert shards.shard_of(corpus, range(1), methods[0]) is first
    assert shards.shard_of(corpus, range(1), methods[1]) is not second


def test_modes_that_encode_alike_share_their_shards():
    corpus = ga.Corpus(TUNES)
    within, local = (
        shards.shard_of(corpus, range(1), method_for({}, m)) for m in ("within", "local")
    )
    assert within is local


def test_a_large_corpus_is_kept_from_its_second_search_on(monkeypatch):
    monkeypatch.setattr(shards, "SHARDS_KEPT", 2)
    corpus = segmented(TUNES)
    first, second, third = (shards.shard_of(corpus, range(1), METHOD) for _ in range(3))
    assert first is not second is third


@pytest.mark.parametrize("mode", ["auto", "local"])
def test_floors_from_earlier_tiles_lose_no_hit(mode):
    corpus, queries = segmented(random_tunes(900, 1, (20, 50)), 4000), [TUNES[7][:9], TUNES[9]]
    with small_tiles(cells=10**5, pairs=500):
        found = ga.search_many(corpus, queries, top=3, mode=mode, threads=2)
    assert found == [hits[:3] for hits in ga.search_many(corpus, queries, top=None, mode=mode)]


def test_a_corpus_with_more_shards_than_are_kept_gives_the_same_result(monkeypatch):
    monkeypatch.setattr(shards, "SHARDS_KEPT", 2)
    assert np.array_equal(ga.cdist(TUNES[:3], segmented(TUNES)), ga.cdist(TUNES[:3], TUNES))


@pytest.mark.parametrize("options", [{"mode": "auto"}, {"mode": "local"}, {"method": "tree"}])
def test_a_shard_that_is_sorted_gives_the_same_results(backend, monkeypatch, tmp_path, options):
    pieces = [replace(tune, others=(TUNES[-1 - n],) * (n % 3)) for n, tune in enumerate(TUNES[:24])]
    ga.Corpus(pieces).save(tmp_path / "index")

    def results(**more):
        corpus = ga.Corpus(tmp_path / "index")
        hits = ga.search_many(corpus, TUNES[-2:], top=3, **options, **more)
        return hits, ga.pdist(corpus, **options, **more).tolist()

    expected = results()
    monkeypatch.setattr(shards, "ITEMS_WORTH_SORTING", 1)
    assert results(backend=backend.name) == expected
