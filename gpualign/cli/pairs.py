"""The commands for one melody, or two."""

from dataclasses import fields
from pathlib import Path

import click

import gpualign as ga
from gpualign.cli.command import INPUT, OUTPUT, PICTURE, Command
from gpualign.cli.options import comparing, flags, group, html, printing, reading
from gpualign.cli.output import Printer
from gpualign.corpus.options import ReadOptions
from gpualign.methods.tree import TreeOptions
from gpualign.support.errors import GpualignError
from gpualign.support.text import counted, printable
from gpualign.tasks.options import Inversion, PairOptions, Top


@click.command(cls=Command)
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT)
@comparing(many=False)
@reading
@printing
@html
@click.option("--plot", type=PICTURE, help="Also draw the piano rolls, as PNG, SVG or PDF.")
@click.option("--midi", type=OUTPUT, help="Also write the aligned pair as two tracks.")
def compare(
    a: str,
    b: str,
    options: PairOptions,
    read: ReadOptions,
    printer: Printer,
    html: Path | None,
    plot: Path | None,
    midi: Path | None,
) -> None:
    """Show how far apart two melodies are, and why.

    A and B are files, or notes typed as in "C4 D4 E4:2". Unless --mode says otherwise, A is
    aligned with all of B or with a part of it, whichever matches better. With --output NAME.svg,
    engrave the two as aligned staves.
    """
    from gpualign.methods.trace import STEP_COLUMNS, with_texts

    trace = ga.compare(a, b, **options, **read)  # type: ignore[misc]
    if printer.suffix == ".svg" and printer.output:
        ga.save(trace, printer.output)
    elif printer.format == "json":
        names = {"a": trace.a.name, "b": trace.b.name}
        printer.record({**names, **with_texts(trace.row()), "steps": list(trace)})
    else:
        printer.rows(trace, STEP_COLUMNS, brief=STEP_COLUMNS[:-2], heading=[trace.summary()])
    for path, format in [(plot, None), (html, "html"), (midi, "mid")]:
        if path:
            title = f"{trace.a.name} and {trace.b.name}"
            ga.save(trace, path, format=format, view="roll", title=title)


@click.command(cls=Command)
@click.argument("file", type=INPUT)
@click.argument("other", type=INPUT, required=False)
@comparing(many=False, top=Top, inversion=Inversion)
@reading
@printing
@html
def motifs(
    file: str,
    other: str | None,
    options: PairOptions,
    read: ReadOptions,
    printer: Printer,
    html: Path | None,
) -> None:
    """List the passages that recur, or that two files share.

    With FILE alone, passages that another part or voice imitates are listed too, as in a
    canon. With --method tree, list the recurring subtrees instead.
    """
    from gpualign.display.tables import motif_table
    from gpualign.methods.trace import SPAN_COLUMNS

    found: list[ga.Motive] | list[ga.Passage]
    if trees := options.get("method", "sequence") != "sequence":
        found = ga.motives(file, other, **options, **read)  # type: ignore[misc]
        columns = ["motive", "melody", "similarity", *SPAN_COLUMNS]
    else:
        found = ga.passages(file, other, imitations="track" not in read, **options, **read)  # type: ignore[misc]
        columns = [field.name for field in fields(ga.Passage)]
    rows, brief = motif_table(found, trees=trees)
    printer.rows(rows, columns, brief=brief)
    if html:
        names = " and ".join(
            Path(each).name if Path(each).suffix else each for each in (file, other) if each
        )
        ga.save(found, html, format="html", title=f"Passages in {names}")


@click.command(cls=Command)
@click.argument("file", type=INPUT)
@click.option("--tree", is_flag=True, help="Draw the metric tree.")
@group("options", flags(TreeOptions))
@reading
@printing
def show(file: str, tree: bool, options: TreeOptions, read: ReadOptions, printer: Printer) -> None:
    """Show a melody as it was read, and list its other lines.

    With --output NAME.svg, engrave it. With NAME.musicxml, NAME.mid or NAME.csv, write a file that
    reads back as the same melody.
    """
    from gpualign.model.spelling import note_names

    melody = ga.load(file, **read)
    as_music = printer.suffix in (".mid", ".midi", ".musicxml", ".xml", ".svg")
    if tree:
        from rich.console import Console

        from gpualign.display.tree_text import tree_text

        if as_music or printer.format != "table":
            raise GpualignError("a tree is drawn as text only; leave out --format or --tree")
        drawing = tree_text(ga.metric_tree(melody, **options), melody)
        with printer.stream() as stream:
            print(*map(printable, _description(melody)), "", sep="\n", file=stream)
            Console(file=stream).print(drawing)
    elif as_music and printer.output:
        ga.save(melody, printer.output)
    else:
        rows, bars = ga.rows(melody), melody.bars_at(melody.onsets[:-1]).tolist()
        named = (
            {**row, "note": name, "in_bar": bar}
            for row, name, bar in zip(rows, note_names(melody), bars, strict=True)
        )
        brief = ("onset", "duration", "pitch", "note", "in_bar")
        printer.rows(named, list(rows[0]), brief=brief, heading=_description(melody))


def _description(melody: "ga.Melody") -> list[str]:
    from gpualign.model.spelling import key_name

    key = ga.key_of(melody)
    basis = (
        "as given" if melody.key else "as signed" if key == melody.signature else "from the notes"
    )
    facts = {
        "Name": melody.name,
        "Title": melody.title,
        "Part": melody.origin,
        "Length": counted(len(melody), "note", "notes and rests"),
        "Key": f"{key_name(melody)}, {basis}",
        "Meter": ", ".join(dict.fromkeys(map(str, melody.meters))),
    }
    described = [f"{label + ':':8}{text}" for label, text in facts.items() if text]
    for number, line in enumerate(melody.lines if melody.others else (), 1):
        first, last = line.bars_at([0, line.onsets[-1] - 1])
        source = line.origin if number > 1 else "the main line, shown below"
        size = counted(len(line), "note", "notes and rests")
        label = "Lines:" * (number == 1)
        described.append(f"{label:8}{number}. {source}: {size} in bars {first}–{last}")
    return described
