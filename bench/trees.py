"""Tree distances per second on one thread, beside x-ted and edist on the same trees.

    python -m bench.trees [--backend cuda] [--trees 1000] [--seconds 1]

Every label change costs 1, which is the peers' fastest path; our rate does not depend on the costs.
The peers' trees are converted beforehand. Our planning is timed, for the CPU on every call.
"""

import argparse
import time
from itertools import cycle

import numpy as np

from bench.datasets import DATA
from bench.reading import read_melodies
from gpualign.backends import choose_backend
from gpualign.backends.problems import EditCosts, Pairs, Trees
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from gpualign.support.arrays import starts_of

INNER, INTERVALS = 0, 25
SPLIT_CHANCES = (1, 0.9, 0.65, 0.35, 0.15, 0.1, 0)  # for a node of each level, from the bar down
TILE_CELLS = 10**8
PEER_PAIRS = 200


def random_bars(count, bars=8, seed=0):
    """Unpruned trees over 4/4 bars of random rhythms and intervals, about 16 nodes to the bar."""
    rng = np.random.default_rng(seed)
    labels, spans, sizes = [], [], []

    def grow(level):
        first = len(spans)
        if rng.random() < SPLIT_CHANCES[level]:
            grow(level + 1)
            grow(level + 1)
        labels.append(INNER if len(spans) > first else 1 + int(rng.random() * INTERVALS))
        spans.append(len(spans) - first + 1)

    for _ in range(count):
        first = len(spans)
        for _ in range(bars):
            grow(0)
        sizes.append(len(spans) - first + 1)
        labels.append(INNER)
        spans.append(sizes[-1])
    return Trees(starts_of(sizes), np.array(labels, np.int32), np.array(spans, np.int32))


def real_tunes(count, folder="nottingham/melody", prune="none"):
    """The trees of up to `count` tunes. None is repeated, as a repeat would come almost free."""
    paths = sorted((DATA / folder).rglob("*.mid"))[:count]
    melodies = [read_melodies(path.name, path.read_bytes())[0] for path in paths]
    return method_for({"method": "tree", "prune": prune}).encode(Packed.of(melodies)).trees


def tree_sets(count):
    sets = {f"random, {bars} bars": random_bars(count, bars) for bars in (4, 8, 16)}
    if DATA.is_dir():
        for name, folder in ("folk", "folk"), ("Nottingham", "nottingham/melody"):
            for prune in "none", "full":
                sets[f"{name}, prune {prune}"] = real_tunes(count, folder, prune)
    return sets


def in_preorder(trees, index):
    """One tree's labels, and the parent of each node."""
    end, labels, parents = trees.starts[index + 1], [], []
    waiting = [(end - 1, -1)]
    while waiting:
        node, parent = waiting.pop()
        child = node - 1
        while child > node - trees.spans[node]:
            waiting.append((child, len(labels)))
            child -= trees.spans[child]
        labels.append(str(trees.labels[node]))
        parents.append(parent)
    return labels, parents


def for_xted(trees, index):
    return in_preorder(trees, index)[::-1]


def for_edist(trees, index):
    labels, parents = in_preorder(trees, index)
    children = [[] for _ in labels]
    for node, parent in enumerate(parents[1:], 1):
        children[parent].append(node)
    return labels, children


def peers():
    """For each peer, how to convert a tree, and its distance function."""
    from edist.ted import standard_ted
    from xted import x_ted_compute

    return {"x-ted": (for_xted, x_ted_compute), "edist": (for_edist, standard_ted)}


def workloads(trees):
    """The median tree against all, and as many queries against all as make one tile."""
    by_size = np.argsort(trees.sizes, kind="stable").astype(np.int32)
    many = np.clip(TILE_CELLS // (trees.sizes.mean() * trees.sizes.sum()), 2, len(trees))
    spread = by_size[((np.arange(int(many)) + 0.5) / int(many) * len(trees)).astype(int)]
    return {
        name: Pairs(np.repeat(queries, len(trees)), np.tile(by_size, len(queries)))
        for name, queries in [("one query", by_size[[len(trees) // 2]]), ("many queries", spread)]
    }


def rates(trees, pairs, backend, seconds=1.0):
    """Pairs per second of `backend` and of each peer, whose distances must equal ours.

    A peer runs a random sample of the pairs, and its rate is scaled by the sample's node pairs.
    """
    costs = EditCosts(1 - np.eye(trees.labels.max() + 1, dtype=np.int16))
    cells = trees.sizes[pairs.queries] * trees.sizes[pairs.targets]
    ours = backend.tree_distances(trees, trees, pairs, costs)

    def pairs_per_second(jobs):
        start, done = time.perf_counter(), 0
        for job in cycle(jobs):
            done += job()
            if (elapsed := time.perf_counter() - start) >= seconds:
                break
        return done / elapsed / cells.mean()

    def our_job():
        backend.tree_distances(trees, trees, pairs, costs)
        return cells.sum()

    def peer_job(name, convert, distance, pair):
        both = *convert(trees, pairs.queries[pair]), *convert(trees, pairs.targets[pair])

        def job():
            if (theirs := distance(*both)) != ours[pair]:
                raise AssertionError(f"{name} gives {theirs} for pair {pair}, we {ours[pair]}")
            return cells[pair]

        return job

    sample = np.random.default_rng(0).permutation(len(cells))[:PEER_PAIRS]
    return {"gpualign": pairs_per_second([our_job])} | {
        name: pairs_per_second([peer_job(name, *peer, pair) for pair in sample])
        for name, peer in peers().items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--trees", type=int, default=1000, help="the most trees in a set")
    parser.add_argument("--seconds", type=float, default=1, help="for each measurement")
    options = parser.parse_args()
    backend = choose_backend(options.backend, 0)
    print(f"{'trees':24}{'nodes':>6}  {'workload':14}{'pairs/s':>10}{'× x-ted':>9}{'× edist':>9}")
    for name, trees in tree_sets(options.trees).items():
        for workload, pairs in workloads(trees).items():
            ours, xted, edist = rates(trees, pairs, backend, options.seconds).values()
            print(
                f"{name:24}{trees.sizes.mean():6.0f}  {workload:14}"
                f"{ours:10,.0f}{ours / xted:9.1f}{ours / edist:9.1f}"
            )


if __name__ == "__main__":
    main()
