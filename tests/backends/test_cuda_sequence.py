"""What the conformance suite cannot know to aim at: the sequence kernel's own edges."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpualign.backends import Mode, choose_backend
from gpualign.backends.cuda.sequence import LANES, ROWS, SOURCE, kernel_name
from tests.backends.test_sequence import batch, problem, random_batch, random_costs
from tests.emulator import emulated_device
from tests.emulator.nvrtc import ARCHITECTURES, assert_compiles_cleanly

MODES = get_args(Mode)
on_cuda = pytest.mark.parametrize(
    "backend",
    [
        pytest.param("emulated", marks=pytest.mark.emulated),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ],
    indirect=True,
)


def assert_equals_cpu(backend, *arguments):
    """The cpu back end passes the same conformance suite, and is quick on large problems."""
    expected = choose_backend("cpu").sequence_scores(*arguments)
    np.testing.assert_array_equal(backend.sequence_scores(*arguments), expected)


def gentle_costs(rng, mode, max_group=None, k1=15):
    """Intervals cost so little that the longest groups win."""
    costs = random_costs(rng, mode, k1, max_group)
    costs.weights[:] //= min(k1, 15)
    return costs


@pytest.mark.emulated
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_kernel_compiles_with_no_spills(architecture):
    shapes = [(False, False), (False, True), (True, True)][: 2 + (architecture >= 90)]
    names = [
        kernel_name(mode, packed=packed, shared=shared)
        for packed, shared in shapes
        for mode in MODES
    ]
    assert_compiles_cleanly(SOURCE, names, architecture)


@on_cuda
@pytest.mark.parametrize("k1", [2, 500], ids=["packed", "32 bits"])
@pytest.mark.parametrize("mode", MODES)
def test_full_and_ragged_teams(backend, mode, k1):
    rng = np.random.default_rng(1)
    sizes = [ROWS * team + step for team in (1, 3, 11, 33, LANES) for step in (-1, 0, 1)]
    values = [3, 3, 3, 3, 6, 24]  # groups up to the window and none beyond
    batches = random_batch(rng, sizes, values), random_batch(rng, rng.integers(1, 40, 11), values)
    assert_equals_cpu(backend, *problem(rng, *batches, gentle_costs(rng, mode, k1=k1)))


@on_cuda
@pytest.mark.parametrize("max_group", [None, 7, 8, 9, 17])
@pytest.mark.parametrize("mode", MODES)
def test_groups_on_both_sides_of_the_window_and_ring_sizes(backend, mode, max_group):
    rng = np.random.default_rng(2)
    groups = [7, 8, 9, 10, 16, 17, 24, 25, 33]
    both = batch(rng, [*([k, 1, k] for k in groups), *([1] * k for k in (*groups, 70))])
    assert_equals_cpu(backend, *problem(rng, both, both, gentle_costs(rng, mode, max_group)))


@on_cuda
@pytest.mark.parametrize("mode", MODES)
def test_groups_that_reach_across_strips(backend, mode):
    rng = np.random.default_rng(3)
    strip = ROWS * LANES
    queries = batch(rng, [[1] * size for size in (strip, strip + 1, strip + 500, 3 * strip + 9)])
    far = [1] * 50 + [700] + [1] * 49
    targets = batch(rng, [[700], [9, 4000], [250, 12, 257], [5] * 31 + [256] * 2, [9] * 64, far])
    assert_equals_cpu(backend, *problem(rng, queries, targets, gentle_costs(rng, mode)))


@on_cuda
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.integers(1, 70) | st.integers(250, 520), min_size=1, max_size=3),
    values=st.lists(st.integers(1, 12) | st.integers(1, 300), min_size=1, max_size=5),
    mode=st.sampled_from(MODES),
    max_group=st.none() | st.integers(1, 20),
)
def test_any_sizes_and_rhythms(backend, seed, sizes, values, mode, max_group):
    rng = np.random.default_rng(seed)
    both = random_batch(rng, sizes, values)
    assert_equals_cpu(backend, *problem(rng, both, both, gentle_costs(rng, mode, max_group)))


@on_cuda
def test_ten_thousand_notes_against_ten_thousand(backend):
    rng = np.random.default_rng(4)
    queries, targets = (random_batch(rng, [10_000], [12, 12, 24]) for _ in range(2))
    assert_equals_cpu(backend, *problem(rng, queries, targets, random_costs(rng, "global", 174)))


@on_cuda
def test_a_held_note_against_thousands_of_short_ones(backend):
    rng = np.random.default_rng(5)
    held, run = batch(rng, [[4, 9000, 4]]), batch(rng, [[3] * 3100])
    for sides in (held, run), (run, held):
        assert_equals_cpu(backend, *problem(rng, *sides, gentle_costs(rng, "global")))


@pytest.mark.emulated
def test_usual_tunes_need_only_shared_memory():
    rng = np.random.default_rng(6)
    both = random_batch(rng, [16, 50, 190, 1024], [6, 12, 12, 24, 48])
    with emulated_device() as cupy:
        assert_equals_cpu(
            choose_backend("cuda"), *problem(rng, both, both, random_costs(rng, "global"))
        )
    assert all(kernel.endswith(("true>", "loop")) for _, kernel in cupy.launches)


@on_cuda
@pytest.mark.parametrize("mode", MODES)
def test_scores_up_to_the_limit_of_16_bits(backend, mode):
    """One note throughout makes the greatest gain, and a dearest weight the greatest sum."""
    rng = np.random.default_rng(7)
    both = batch(rng, [[12] * size for size in (1, 150, 227, 228, 303, 304, 455, 456)])
    both.codes[:] = 0
    for weight in 0, 12:
        costs = random_costs(rng, mode, 3)
        costs.weights[:] = weight
        assert_equals_cpu(backend, *problem(rng, both, both, costs))


@pytest.mark.emulated
@pytest.mark.parametrize(("major", "packs"), [(8, False), (9, True)])
def test_lanes_are_packed_only_where_dpx_exists(major, packs):
    rng = np.random.default_rng(8)
    both = random_batch(rng, [5, 20, 40])
    with emulated_device(major=major) as cupy:
        assert_equals_cpu(
            choose_backend("cuda"), *problem(rng, both, both, random_costs(rng, "global"))
        )
    assert ((0, kernel_name("global", packed=True, shared=True)) in cupy.launches) == packs


@pytest.mark.emulated
def test_long_melodies_take_few_launches():
    rng = np.random.default_rng(9)
    query, targets = random_batch(rng, [5000]), random_batch(rng, range(3, 40, 3))
    with emulated_device() as cupy:
        assert_equals_cpu(
            choose_backend("cuda"), *problem(rng, query, targets, random_costs(rng, "global"))
        )
    assert sum(kernel != "loop" for _, kernel in cupy.launches) == 2
