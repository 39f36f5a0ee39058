"""The result of comparing two trees: which node becomes which, and at what cost."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cpu_reference.tree import mapping
from gpualign.backends.problems import EditCosts, Trees
from gpualign.melody import Melody
from gpualign.methods.trace import STEP_COLUMNS, Trace
from gpualign.methods.tree.drawing import PIXELS_PER_LEAF, draw_tree, leaves_of
from gpualign.methods.tree.node import Node
from gpualign.support.picture import FAINT, MOST_PIXELS, ORANGE, PINK, RED, Picture
from gpualign.support.table_writers import Row

log = logging.getLogger(__name__)

MAX_MAPPED_CELLS = 10**8
COLOURS = {"match": FAINT, "substitution": ORANGE, "deletion": RED, "insertion": PINK}


class NodeStep(NamedTuple):
    """A deletion has no node of `b`, and an insertion none of `a`."""

    operation: Literal["match", "substitution", "deletion", "insertion"]
    a: Node | None
    b: Node | None
    cost: float


@dataclass(frozen=True, eq=False, repr=False)
class TreeAlignment(Trace):
    """The optimal mapping of two trees. `a` and `b` carry the meters that the trees use."""

    a: Melody
    b: Melody
    tree_a: Node
    tree_b: Node
    distance: float
    similarity: float
    steps: tuple[NodeStep, ...]
    """Every node of both trees once, in postorder. The costs sum to the distance.

    There are none for trees past `MAX_MAPPED_CELLS` pairs of nodes.
    """

    def __iter__(self) -> Iterator[Row]:
        for operation, a, b, cost in self.steps:
            row = dict.fromkeys(STEP_COLUMNS) | {"operation": operation, "cost": cost}
            for side, node in [("a", a), ("b", b)]:
                if node:
                    row |= {f"{side}_bar": node.bar, f"{side}_notes": node.label or "(branch)"}
            yield row

    def pictures(self, width: int | None = None) -> list[Picture]:
        leaves = max(len(leaves_of(root)) for root in (self.tree_a, self.tree_b))
        picture = Picture(leaves, 1, (min(max(PIXELS_PER_LEAF * leaves, 900), MOST_PIXELS), 310))
        self.caption(picture, picture, COLOURS)
        above = draw_tree(picture, self.tree_a, 0.98, 0.67)
        below = draw_tree(picture, self.tree_b, 0.02, 0.33)
        across, up = 3 * leaves / picture.pixels[0], 3 / picture.pixels[1]
        for operation, a, b, _ in self.steps:
            for x, y in (places[node] for places, node in [(above, a), (below, b)] if node):
                picture.boxes[COLOURS[operation]].append((x - across, y - up, x + across, y + up))
            if a and b and not a.children:
                picture.lines[COLOURS[operation]].append((above[a][0], 0.6, below[b][0], 0.4))
        return [picture]


def steps_between(
    a: Trees, b: Trees, nodes_a: list[Node], nodes_b: list[Node], costs: EditCosts
) -> Iterator[NodeStep]:
    """The cheapest edit of one tree into another, each the only one of its batch."""
    if len(nodes_a) * len(nodes_b) > MAX_MAPPED_CELLS:
        log.warning(
            "The distance is exact, but trees of %s and %s nodes are too large to map.",
            *(f"{len(nodes):,}" for nodes in (nodes_a, nodes_b)),
        )
        return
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
