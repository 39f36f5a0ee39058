from typing import TYPE_CHECKING, Any

import click

from gpualign.cli.command import INPUT, Command
from gpualign.cli.options import TREES, group, printing, reading
from gpualign.cli.output import Printer
from gpualign.errors import GpualignError
from gpualign.report.text import counted, printable

if TYPE_CHECKING:
    from gpualign.melody import Melody


@click.command(cls=Command)
@click.argument("file", type=INPUT)
@click.option("--tree", is_flag=True, help="Draw the metric tree.")
@group("tree_options", *TREES)
@reading
@printing
def show(file: str, tree: bool, tree_options: Any, read: Any, printer: Printer) -> None:
    """Show the melody of a file as it was read.

    With --output NAME.csv or NAME.mid, write a file that reads back as the same melody.
    """
    from gpualign.cli.inputs import melody_from
    from gpualign.files import replacing
    from gpualign.io.notes_csv import note_rows
    from gpualign.notation import pitch_name

    melody = melody_from(file, read)
    as_midi = printer.suffix in (".mid", ".midi")
    if tree and (as_midi or printer.format != "table"):
        raise GpualignError("a tree is drawn as text only; leave out --format or --tree")

    if tree:
        _draw_tree(melody, tree_options, printer)
    elif as_midi and printer.output:
        from gpualign.io.pretty import midi_bytes

        with replacing(printer.output) as output:
            output.write(midi_bytes([melody]))
    else:
        rows = note_rows(melody)
        columns = list(rows[0])
        for row, pitch, bar in zip(
            rows, melody.pitches, melody.bars_at(melody.onsets[:-1]), strict=True
        ):
            row |= {"note": pitch_name(int(pitch)), "in_bar": int(bar)}
        brief = ("onset", "duration", "pitch", "note", "in_bar")
        printer.rows(rows, columns, brief=brief, heading=_description(melody))


def _draw_tree(melody: "Melody", options: Any, printer: Printer) -> None:
    from rich.console import Console

    from gpualign.model.tree.node import metric_tree
    from gpualign.report.tree_text import tree_text

    drawing = tree_text(metric_tree(melody, **options))
    with printer.stream() as stream:
        print(*map(printable, _description(melody)), "", sep="\n", file=stream)
        Console(file=stream).print(drawing)


def _description(melody: "Melody") -> list[str]:
    from gpualign.model.key import key_of

    key = key_of(melody)
    basis = (
        "as given" if melody.key else "as signed" if key == melody.signature else "from the notes"
    )
    facts = {
        "Name": melody.name,
        "Title": melody.title,
        "Part": melody.origin,
        "Length": counted(len(melody), "note", "notes and rests"),
        "Key": f"{key}, {basis}",
        "Meter": ", ".join(dict.fromkeys(map(str, melody.meters))),
    }
    return [f"{label + ':':8}{text}" for label, text in facts.items() if text]
