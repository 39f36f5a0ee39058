"""A metric tree for the terminal: one row for each bar, and brackets for the levels below it."""

from collections.abc import Callable
from operator import attrgetter

from rich.table import Table
from rich.text import Text

from gpualign.core.line import Line
from gpualign.methods.tree.node import Node
from gpualign.model.spelling import note_names, pitch_names

LEVEL_STYLES = ("cyan", "magenta", "yellow", "green", "blue", "red")


def tree_text(root: Node, melody: Line) -> Table:
    """The bars as branches of the root, each with its subtree in labels and then in pitches."""
    notes, chord_notes = note_names(melody), pitch_names(melody)

    def pitches(leaf: Node) -> str:
        assert leaf.note is not None
        return "/".join([notes[leaf.note], *(chord_notes[pitch] for pitch in leaf.pitches[1:])])

    columns: dict[str, Callable[[Node], str]] = {"tree": attrgetter("label")}
    if any(node.pitches and node.label != pitches(node) for node in root.postorder()):
        columns["pitches"] = pitches
    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column("bar", no_wrap=True)
    for heading in columns:
        table.add_column(heading, overflow="fold")
    for bar in root.children:
        branch = "└─" if bar is root.children[-1] else "├─"
        cells = [_brackets(bar, text_of) for text_of in columns.values()]
        table.add_row(Text.assemble((branch, "dim"), f" {bar.bar}"), *cells)
    return table


def _brackets(node: Node, text_of: Callable[[Node], str], depth: int = 0) -> Text:
    if node.children:
        style = LEVEL_STYLES[depth % len(LEVEL_STYLES)]
        inside = Text(" ").join(_brackets(child, text_of, depth + 1) for child in node.children)
        return Text.assemble(("(", style), inside, (")", style))
    return Text(text_of(node)) if node.pitches else Text(node.label, "dim")
