"""Lays out a tree in a picture."""

import math

from gpualign.methods.tree.node import Node
from gpualign.support.picture import FAINT, GUIDE, Picture

PIXELS_PER_LEAF = 22


def leaves_of(root: Node) -> list[Node]:
    return [node for node in root.postorder() if not node.children]


def tree_picture(root: Node) -> Picture:
    leaves = len(leaves_of(root))
    draw_tree(picture := Picture(leaves, 1, (2 * PIXELS_PER_LEAF * leaves, 120)), root, 1, 0)
    return picture


def draw_tree(
    picture: Picture, root: Node, root_y: float, leaf_y: float
) -> dict[Node, tuple[float, float]]:
    """Draw one tree's branches and labels, and return where each node stands."""
    depths = {root: 0}
    for node in reversed(list(root.postorder())):
        depths |= dict.fromkeys(node.children, depths[node] + 1)
    level, leaves = (leaf_y - root_y) / max(*depths.values(), 1), leaves_of(root)
    xs = {leaf: picture.width * (n + 0.5) / len(leaves) for n, leaf in enumerate(leaves)}
    label_y = leaf_y + math.copysign(11 * picture.height / picture.pixels[1], level)
    places: dict[Node, tuple[float, float]] = {}
    for node in root.postorder():
        ends = [places[child] for child in node.children]
        x = (ends[0][0] + ends[-1][0]) / 2 if ends else xs[node]
        places[node] = x, y = x, root_y + level * depths[node]
        if ends:
            picture.lines[FAINT] += [
                (ends[0][0], y, ends[-1][0], y),
                *((e[0], y, *e) for e in ends),
            ]
        elif picture.pixels[0] >= PIXELS_PER_LEAF * len(leaves):
            picture.lines[GUIDE].append((x, y, x, leaf_y))
            picture.labels.append((x, label_y, node.label.replace("rest", "r")))
    return places
