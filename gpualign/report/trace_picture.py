"""Two piano rolls joined by their trace, or two trees joined by their mapping."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from gpualign.engine.alignment import Alignment, Span, Step
from gpualign.melody import Melody
from gpualign.notation import REST, pitch_name
from gpualign.report import scene as colours
from gpualign.report.rows import summary
from gpualign.report.scene import FAINT, GRID, INK, Scene

if TYPE_CHECKING:
    from gpualign.engine.tree_alignment import TreeAlignment
    from gpualign.model.tree.node import Node

COLOURS = {
    "same pitch": FAINT,
    "replacement": colours.ORANGE,
    "fragmentation": colours.BLUE,
    "consolidation": colours.GREEN,
    "deletion": colours.RED,
    "insertion": colours.PINK,
}
TREE_COLOURS = {"match": FAINT, "substitution": colours.ORANGE} | {
    gap: COLOURS[gap] for gap in ("deletion", "insertion")
}
LEFT, RIGHT, TOP, BAND, GAP, BOTTOM = 44, 16, 62, 120, 70, 66
WIDTHS = 960, 16_000
NOTE_WIDTH, LEAF_WIDTH, LABEL_WIDTH = 9, 22, 26
CONTEXT_NOTES = 4

Point = tuple[float, float]


def trace_scene(alignment: "Alignment | TreeAlignment") -> Scene:
    return _rolls(alignment) if isinstance(alignment, Alignment) else _trees(alignment)


def subtree_scene(root: "Node") -> Scene:
    width = LEFT + RIGHT + 2 * LEAF_WIDTH * len(list(_leaves(root)))
    _tree(scene := Scene(width, BAND + 40), root, 10, BAND + 10)
    return scene


def _frame(alignment: "Alignment | TreeAlignment", width: float, legend: dict[str, str]) -> Scene:
    scene = Scene(float(np.clip(width, *WIDTHS)), TOP + 2 * BAND + GAP + BOTTOM)
    scene.label(LEFT, 14, summary(alignment))
    scene.label(LEFT, TOP - 28, f"a: {alignment.a.name}")
    scene.label(LEFT, scene.height - 36, f"b: {alignment.b.name}")
    scene.legend(LEFT, scene.height - 14, legend)
    return scene


def _rolls(alignment: Alignment) -> Scene:
    a, b = alignment.a, alignment.b
    shown_a, shown_b = _shown(a, alignment.span_a), _shown(b, alignment.span_b)
    scene = _frame(alignment, NOTE_WIDTH * max(len(shown_a), len(shown_b)), COLOURS)
    tinted = [(step, COLOURS[_kind(step, alignment)]) for step in alignment.steps]
    above = _roll(scene, a, shown_a, {i: tint for step, tint in tinted for i in step.a}, TOP)
    below = _roll(
        scene, b, shown_b, {j: tint for step, tint in tinted for j in step.b}, TOP + BAND + GAP
    )
    for step, tint in tinted:
        links = ((i, j) for i in step.a for j in step.b if i in above and j in below)
        scene.lines[tint] += ((above[i], TOP + BAND, below[j], TOP + BAND + GAP) for i, j in links)
    return scene


def _kind(step: Step, alignment: Alignment) -> str:
    if step.operation != "replacement":
        return step.operation
    x, y = int(alignment.a.pitches[step.a.start]), int(alignment.b.pitches[step.b.start])
    same = x == y if REST in (x, y) else (y - x - alignment.transposition) % 12 == 0
    return "same pitch" if same else "replacement"


def _shown(melody: Melody, span: Span | None) -> range:
    if span is None:
        return range(len(melody))
    return range(len(melody))[
        max(span.notes.start - CONTEXT_NOTES, 0) : span.notes.stop + CONTEXT_NOTES
    ]


def _roll(
    scene: Scene, melody: Melody, notes: range, tints: dict[int, str], top: float
) -> dict[int, float]:
    """Draw one roll, and return where each of its notes meets the trace lines."""
    ticks = melody.onsets[[notes.start, notes.stop]]
    across = LEFT, scene.width - RIGHT
    edges = np.interp(melody.onsets, ticks, across).tolist()
    sounding = [note for note in notes if melody.pitches[note] != REST]
    pitches = melody.pitches[sounding].tolist()
    low, high = min(pitches, default=60), max(pitches, default=60)
    step = min(BAND / (high - low + 2), 8)
    inner, outer = (top + BAND, top - 9) if top == TOP else (top, top + BAND + 9)

    def height_of(pitch: int) -> float:
        return float(top + BAND / 2 + step * ((low + high) / 2 - pitch))

    lines = melody.bar_lines()
    lines = lines[(lines >= ticks[0]) & (lines < ticks[1])]
    lines = lines[:: max(1, int(len(lines) * 4 / scene.width))]
    numbered = -LABEL_WIDTH
    for x, bar in zip(np.interp(lines, ticks, across).tolist(), melody.bars_at(lines), strict=True):
        scene.lines[GRID].append((x, top, x, top + BAND))
        if x >= numbered + LABEL_WIDTH:
            scene.label(numbered := x, outer, str(bar), "middle", FAINT)
    scene.lines[GRID] += ((across[0], y, across[1], y) for y in (top, top + BAND))
    for pitch in {low, high}:
        scene.label(LEFT - 6, height_of(pitch), pitch_name(pitch), "end", FAINT)

    middles = {}
    for note, pitch in zip(sounding, pitches, strict=True):
        left, width, y = edges[note], edges[note + 1] - edges[note], height_of(pitch)
        tint = tints.get(note, GRID)
        scene.boxes[INK if tint == FAINT else tint].append(
            (left, y - step / 2, max(width - 1, 1), step)
        )
        middles[note] = left + width / 2
        if note in tints:
            scene.lines[colours.GUIDE].append((middles[note], y, middles[note], inner))
    return middles


def _trees(alignment: "TreeAlignment") -> Scene:
    leaves = max(len(list(_leaves(root))) for root in (alignment.tree_a, alignment.tree_b))
    scene = _frame(alignment, LEFT + RIGHT + LEAF_WIDTH * leaves, TREE_COLOURS)
    above = _tree(scene, alignment.tree_a, TOP - 10, TOP + BAND - 18)
    below = _tree(scene, alignment.tree_b, TOP + 2 * BAND + GAP + 10, TOP + BAND + GAP + 18)
    for operation, a, b, _ in alignment.steps:
        tint = TREE_COLOURS[operation]
        for x, y in (places[node] for places, node in [(above, a), (below, b)] if node):
            scene.boxes[tint].append((x - 3, y - 3, 6, 6))
        if a and b and not a.children:
            scene.lines[tint].append((above[a][0], TOP + BAND, below[b][0], TOP + BAND + GAP))
    return scene


def _leaves(root: "Node") -> Iterator["Node"]:
    return (node for node in root.postorder() if not node.children)


def _tree(scene: Scene, root: "Node", root_y: float, leaf_y: float) -> "dict[Node, Point]":
    """Draw one tree's branches and labels, and return where each node stands."""
    depths = {root: 0}
    for node in reversed(list(root.postorder())):
        depths |= dict.fromkeys(node.children, depths[node] + 1)
    level = (leaf_y - root_y) / max(depths.values())
    leaves = list(_leaves(root))
    room = (scene.width - LEFT - RIGHT) / len(leaves)
    xs = {leaf: LEFT + room * (number + 0.5) for number, leaf in enumerate(leaves)}
    places: dict[Node, Point] = {}
    for node in root.postorder():
        ends = [places[child] for child in node.children]
        x = (ends[0][0] + ends[-1][0]) / 2 if ends else xs[node]
        places[node] = x, y = x, root_y + level * depths[node]
        if ends:
            scene.lines[FAINT] += [
                (ends[0][0], y, ends[-1][0], y),
                *((end[0], y, *end) for end in ends),
            ]
        elif room > LEAF_WIDTH - 1:
            scene.lines[colours.GUIDE].append((x, y, x, leaf_y))
            scene.label(
                x, leaf_y + np.copysign(11, level), node.label.replace("rest", "r"), "middle"
            )
    return places
