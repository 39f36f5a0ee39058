"""The conformance suite: every back end gives the integers of the unabridged recurrence."""

import numpy as np
import pytest

from gpualign.backends import choose_backend
from gpualign.backends.problems import LinkCosts, Pairs, Sequences
from gpualign.support.arrays import starts_of
from tests.naive import naive_score

MODES = ["global", "within", "local"]
CODES = 40
USUAL = [3, 6, 6, 8, 12, 12, 12, 18, 24, 24, 48, 96]


def batch(rng, lengths):
    flat = np.concatenate(lengths).astype(np.int32)
    codes = rng.integers(0, CODES, len(flat)).astype(np.int16)
    return Sequences.of(starts_of([len(each) for each in lengths]), codes, flat)


def random_batch(rng, sizes, values=USUAL):
    return batch(rng, [rng.choice(values, size) for size in sizes])


def random_costs(rng, mode, k1=7, max_group=None):
    weights = rng.integers(0, 3 * k1, (CODES, CODES)) * (rng.random((CODES, CODES)) < 0.7)
    shifted = np.array([rng.permutation(CODES) for _ in range(3)], np.int16)
    k2 = k1 // 3 if mode == "local" else 0
    return LinkCosts(weights.astype(np.int32), shifted, k1, mode, k2, max_group)


def problem(rng, queries, targets, costs):
    rows, columns = np.indices((len(queries.sizes), len(targets.sizes)), np.int32).reshape(2, -1)
    shifts = rng.integers(0, 3, len(rows)).astype(np.uint8)
    return queries, targets, Pairs(rows, columns), shifts, costs


def assert_equals_reference(backend, *arguments):
    """The reference itself is held to the cpu back end, which shares no code with it."""
    scores = backend.sequence_scores(*arguments)
    twin = choose_backend("cpu" if backend.name == "reference" else "reference")
    assert scores.dtype == np.int32
    np.testing.assert_array_equal(scores, twin.sequence_scores(*arguments))


def notes_of(sequences, index, recode):
    span = slice(*sequences.starts[index : index + 2])
    codes, lengths = recode[sequences.codes[span]].tolist(), sequences.lengths[span].tolist()
    return list(zip(codes, lengths, strict=True))


@pytest.mark.parametrize("max_group", [None, 1, 2, 3, 4, 5])
@pytest.mark.parametrize("mode", MODES)
def test_equals_the_recurrence_with_no_windows(backend, mode, max_group):
    rng = np.random.default_rng(1)
    queries, targets = random_batch(rng, [1, 2, 7, 12]), random_batch(rng, [1, 2, 3, 9, 13])
    costs = random_costs(rng, mode, max_group=max_group)
    arguments = _, _, pairs, shifts, _ = problem(rng, queries, targets, costs)
    expected = [
        naive_score(
            notes_of(queries, query, np.arange(CODES)),
            notes_of(targets, target, costs.shifted[shift]),
            costs,
        )
        for query, target, shift in zip(*pairs, shifts, strict=True)
    ]
    assert backend.sequence_scores(*arguments).tolist() == expected


@pytest.mark.parametrize("k1", [3, 174], ids=["fits 16 bits", "needs 32 bits"])
@pytest.mark.parametrize("mode", MODES)
def test_lengths_at_lane_and_bucket_edges(backend, mode, k1):
    rng = np.random.default_rng(2)
    edges = [1, *(2**power + step for power in range(2, 9) for step in (-1, 0, 1))]
    few = [1, 31, 32, 33]
    for rows, columns in [(few, edges), (edges, few[:2])]:
        batches = random_batch(rng, rows), random_batch(rng, columns)
        assert_equals_reference(backend, *problem(rng, *batches, random_costs(rng, mode, k1)))


@pytest.mark.parametrize("k1", [1, 174])
@pytest.mark.parametrize("mode", MODES)
def test_one_long_note_against_many_short_ones(backend, mode, k1):
    rng = np.random.default_rng(3)
    both = batch(rng, [[900], [6] * 160, [2, 500, 2, 40], [1] * 20 + [200] + [2] * 20])
    assert_equals_reference(backend, *problem(rng, both, both, random_costs(rng, mode, k1)))


@pytest.mark.parametrize("mode", MODES)
def test_scores_on_both_sides_of_16_bits(backend, mode):
    rng = np.random.default_rng(4)
    for k1 in (20, 45, 90, 160):
        both = random_batch(rng, range(2, 40, 5), values=[6, 12, 24, 48, 100])
        costs = random_costs(rng, mode, k1)
        if k1 % 2:
            costs.weights[:] //= 40
        assert_equals_reference(backend, *problem(rng, both, both, costs))


def test_scores_near_the_32_bit_ceiling(backend):
    rng = np.random.default_rng(5)
    both = random_batch(rng, [3, 8, 8], values=[1, 50_000, 300_000])
    for mode in MODES:
        costs = random_costs(rng, mode, 174)
        assert 2**29 < costs.ceiling(both.totals.max(), both.totals.max()) < 2**31
        assert_equals_reference(backend, *problem(rng, both, both, costs))


def test_pairs_in_any_order_and_none_at_all(backend):
    rng = np.random.default_rng(6)
    both, costs = random_batch(rng, rng.integers(1, 40, 30)), random_costs(rng, "global")
    for count in (0, 150):
        pairs = Pairs(*rng.integers(0, 30, (2, count)).astype(np.int32))
        assert_equals_reference(backend, both, both, pairs, np.zeros(count, np.uint8), costs)
