"""A metric tree for the terminal: one row for each bar, and brackets for the levels below it."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from gpualign.core.notation import pitch_name
from gpualign.methods.tree.node import Node

LEVEL_STYLES = ("cyan", "magenta", "yellow", "green", "blue", "red")


def tree_text(root: Node, names: Sequence[str]) -> Table:
    """The bars as branches of the root, each with its subtree in labels and then in pitches.

    `names` are those of the melody's notes.
    """
    table = Table(box=None, pad_edge=False, header_style="bold")
    table.add_column("bar", no_wrap=True)
    table.add_column("tree", overflow="fold")
    named = all(
        not node.pitches or node.label == _pitches(node, names) for node in root.postorder()
    )
    if not named:
        table.add_column("pitches", overflow="fold")
    for bar in root.children:
        branch = "└─" if bar is root.children[-1] else "├─"
        cells = [_brackets(bar, None)] + ([] if named else [_brackets(bar, names)])
        table.add_row(Text.assemble((branch, "dim"), f" {bar.bar}"), *cells)
    return table


def _brackets(node: Node, names: Sequence[str] | None, depth: int = 0) -> Text:
    """A subtree in note names, or in labels if there are none."""
    if node.children:
        style = LEVEL_STYLES[depth % len(LEVEL_STYLES)]
        inside = Text(" ").join(_brackets(child, names, depth + 1) for child in node.children)
        return Text.assemble(("(", style), inside, (")", style))
    if not node.pitches:
        return Text(node.label, "dim")
    return Text(_pitches(node, names) if names else node.label)


def _pitches(node: Node, names: Sequence[str]) -> str:
    assert node.note is not None
    return "/".join([names[node.note], *map(pitch_name, node.pitches[1:])])
