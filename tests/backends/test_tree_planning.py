"""What the fast back ends share, split, keep and refuse."""

import numpy as np
import pytest

from gpualign.backends import choose_backend
from gpualign.backends.cpu import tree as cpu
from gpualign.backends.cuda import tree as cuda
from gpualign.backends.problems import EditCosts
from gpualign.backends.subtrees import distinct_subtrees
from gpualign.support.errors import GpualignError
from tests.backends.trees import (
    LABELS,
    UNIT,
    all_pairs,
    batch_of,
    distance,
    random_costs,
    random_tree,
    rooted,
)
from tests.emulator import emulated_device
from tests.emulator.nvrtc import ARCHITECTURES, assert_compiles_cleanly


def problem_of(queries, targets, size, costs=UNIT):
    rng = np.random.default_rng(queries)
    a, b = (
        batch_of([random_tree(rng, n, 3, 3) for n in rng.integers(1, size, count)])
        for count in (queries, targets)
    )
    problem = a, b, all_pairs(a, b), costs
    return problem, choose_backend("reference").tree_distances(*problem).tolist()


def test_subtrees_share_an_id_exactly_when_they_are_equal():
    rng = np.random.default_rng(0)
    trees = batch_of([random_tree(rng, 30, 3, 2) for _ in range(40)])
    nodes, _ = distinct_subtrees(trees, np.arange(40), LABELS, rootless=False, together=True)
    contents = [
        np.stack([trees.labels, trees.spans])[:, node + 1 - span : node + 1].tobytes()
        for node, span in enumerate(trees.spans)
    ]
    both = set(zip(contents, nodes.ids, strict=True))
    assert len(set(contents)) == len(set(nodes.ids)) == len(both) < len(contents) / 2


@pytest.mark.parametrize("chunk", [1, 300, cpu.CHUNK_NODES])
@pytest.mark.parametrize("indel", [1, 100])
def test_cpu_chunks_and_widths_change_nothing(monkeypatch, chunk, indel):
    monkeypatch.setattr(cpu, "CHUNK_NODES", chunk)
    problem, expected = problem_of(3, 50, 200, random_costs(np.random.default_rng(1), indel))
    assert cpu.distances(*problem).tolist() == expected


def test_the_cpu_takes_targets_of_more_than_65535_nodes():
    bar = random_tree(np.random.default_rng(2), 10)
    short, long = rooted([bar] * 3), rooted([bar] * 7000)
    assert distance(choose_backend("cpu"), short, long, UNIT) == 69970


def test_trees_past_the_memory_limit_are_refused(backend):
    rng = np.random.default_rng(3)
    tree = rooted([(np.arange(100), np.arange(1, 101))] * 400)
    tree = rng.integers(LABELS, size=len(tree[0])), tree[1]
    with pytest.raises(GpualignError, match="too large"):
        distance(backend, tree, tree, EditCosts(UNIT.relabel, 100))


@pytest.mark.emulated
def test_cuda_launches_once_and_keeps_batches_resident():
    problem, expected = problem_of(2, 5, 20)
    with emulated_device() as cupy:
        assert choose_backend("cuda").tree_distances(*problem).tolist() == expected
        launches, uploads = cupy.launches.count((0, cuda.KERNEL)), len(cupy.uploads)
        assert choose_backend("cuda").tree_distances(*problem).tolist() == expected
    assert launches == 1
    assert len(cupy.uploads) - uploads == 2  # the trials and their rows


@pytest.mark.emulated
def test_cuda_plans_a_batch_in_runs_and_lives_in_little_memory(monkeypatch):
    monkeypatch.setattr(cuda, "NODES_AT_ONCE", 40)
    problem, expected = problem_of(4, 12, 25)
    with emulated_device(memory=40_000):
        assert choose_backend("cuda").tree_distances(*problem).tolist() == expected


@pytest.mark.emulated
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_kernel_compiles_for_real_gpus(architecture):
    assert_compiles_cleanly(cuda.SOURCE, [cuda.KERNEL], architecture)
