"""Why two trees are as far apart as they are: which node becomes which."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cpu_reference.tree import mapping
from gpualign.backends.problems import EditCosts, Trees
from gpualign.errors import GpualignError
from gpualign.melody import Melody
from gpualign.model.tree.node import Node

MAX_MAPPED_CELLS = 10**8


class NodeStep(NamedTuple):
    """A deletion has no node of `b`, and an insertion none of `a`."""

    operation: Literal["match", "substitution", "deletion", "insertion"]
    a: Node | None
    b: Node | None
    cost: float


@dataclass(frozen=True, eq=False, repr=False)
class TreeAlignment:
    """`a` and `b` carry the meters that their trees were built on."""

    a: Melody
    b: Melody
    tree_a: Node
    tree_b: Node
    distance: float
    similarity: float
    steps: tuple[NodeStep, ...]
    """Every node of both trees once, in postorder. The costs sum to the distance."""

    def _repr_svg_(self) -> str:
        from gpualign.report.trace_picture import trace_scene

        return trace_scene(self).svg()

    def __repr__(self) -> str:
        return (
            f"<TreeAlignment {self.a.name!r} to {self.b.name!r}: "
            f"distance {self.distance:g}, similarity {self.similarity:.3f}>"
        )


def steps_between(
    a: Trees, b: Trees, nodes_a: list[Node], nodes_b: list[Node], costs: EditCosts
) -> Iterator[NodeStep]:
    """The cheapest edit of one tree into another, each the only one of its batch."""
    if len(nodes_a) * len(nodes_b) > MAX_MAPPED_CELLS:
        raise GpualignError(
            f"trees of {len(nodes_a):,} and {len(nodes_b):,} nodes are too large to map; "
            f"the limit is {MAX_MAPPED_CELLS:,} pairs of nodes"
        )
    links = mapping(a.labels, a.spans, b.labels, b.spans, costs.relabel, costs.indel).tolist()
    next_a = next_b = 0
    for i, j in [*links, (len(nodes_a), len(nodes_b))]:
        yield from (NodeStep("deletion", node, None, 1.0) for node in nodes_a[next_a:i])
        yield from (NodeStep("insertion", None, node, 1.0) for node in nodes_b[next_b:j])
        if i < len(nodes_a):
            cost = int(costs.relabel[a.labels[i], b.labels[j]]) / costs.indel
            same = cost == 0 and nodes_a[i].label == nodes_b[j].label
            yield NodeStep("match" if same else "substitution", nodes_a[i], nodes_b[j], cost)
        next_a, next_b = i + 1, j + 1
