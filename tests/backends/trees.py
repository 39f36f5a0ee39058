"""Random trees, as (labels, spans) in postorder, and their distances according to apted."""

import apted
import numpy as np

from gpualign.backends.problems import EditCosts, Pairs, Trees
from gpualign.support.arrays import starts_of

LABELS = 5
UNIT = EditCosts((1 - np.eye(LABELS)).astype(np.int16))


def random_costs(rng, indel):
    """Neither symmetric nor a metric, and not even free for equal labels."""
    return EditCosts(rng.integers(0, 2 * indel + 1, (LABELS, LABELS)).astype(np.int16), indel)


def random_tree(rng, size, most_children=4, labels=LABELS):
    def spans_of(size):
        if size == 1:
            return [1]
        children = rng.integers(1, min(most_children, size - 1) + 1)
        cuts = np.sort(rng.permutation(size - 2)[: children - 1] + 1)
        return [s for part in np.diff([0, *cuts, size - 1]) for s in spans_of(part)] + [size]

    return rng.integers(labels, size=size), np.array(spans_of(size))


def chain(rng, size):
    return rng.integers(LABELS, size=size), np.arange(1, size + 1)


def rooted(children, label=0):
    labels, spans = (np.concatenate(column) for column in zip(*children, strict=True))
    return np.append(labels, label), np.append(spans, len(spans) + 1)


def comb(rng, teeth, spine):
    """A spine on the right nests keyroots as deeply as they go."""
    tree = chain(rng, 1)
    for label in rng.integers(LABELS, size=teeth):
        tree = rooted([tree, chain(rng, 1)][:: 1 if spine == "left" else -1], label)
    return tree


def batch_of(trees):
    labels, spans = (np.concatenate(c).astype(np.int32) for c in zip(*trees, strict=True))
    return Trees(starts_of([len(spans) for _, spans in trees]), labels, spans)


def all_pairs(queries, targets):
    return Pairs(*np.indices((len(queries), len(targets)), np.int32).reshape(2, -1))


def distance(backend, a, b, costs):
    return backend.tree_distances(batch_of([a]), batch_of([b]), all_pairs([a], [b]), costs).item()


def apted_distance(a, b, costs):
    class Node:
        def __init__(self, label, children):
            self.name, self.children = label, children

    class Config(apted.Config):
        def delete(self, node):
            return costs.indel

        insert = delete

        def rename(self, left, right):
            return int(costs.relabel[left.name, right.name])

    def linked(labels, spans):
        stack = []
        for index, (label, span) in enumerate(zip(labels, spans, strict=True)):
            children = []
            while stack and stack[-1][0] > index - span:
                children.insert(0, stack.pop()[1])
            stack.append((index, Node(label, children)))
        return stack[0][1]

    return apted.APTED(linked(*a), linked(*b), Config()).compute_edit_distance()
