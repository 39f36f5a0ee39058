"""Writes any result to a file."""

from collections.abc import Sequence
from typing import Any

from gpualign.display.notation import engrave, has_notation
from gpualign.display.tables import rows
from gpualign.melody import Melody
from gpualign.methods.trace import Trace
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath, path_of, replacing, replacing_text
from gpualign.support.table_writers import WRITERS
from gpualign.support.text import printable

PICTURES = ("png", "svg", "pdf")
MUSICXML = ("musicxml", "xml")


def save(
    result: Any,
    path: StrPath,
    *,
    format: str | None = None,
    view: str | None = None,
    title: str = "gpualign",
    headings: Sequence[str] = (),
) -> None:
    """Write a result as a table, a page, a picture or a score. It is whole or not at all.

    Parameters
    ----------
    result : object
        A melody, or what a function of gpualign returned.
    path : path
    format : {'csv', 'json', 'html', 'png', 'svg', 'pdf', 'mid', 'musicxml', 'nwk'}, optional
        By default, the path's suffix. As MIDI, an alignment is two tracks that sound together.
        MusicXML takes a melody.
    view : {'notation', 'roll', 'tree', 'map', 'distances'}, optional
        As SVG, a melody or an alignment is in staff notation, unless this is 'roll'. PNG and PDF
        show the piano roll. The other views are those of a clustering, as in `plot`.
    title : str, optional
        The title of a page.
    headings : sequence of str, optional
        For a page of several rankings, the heading of each; by default, its query's name.
    """
    format = format or path_of(path).suffix[1:].lower()
    if format in ("csv", "json"):
        table = rows(result)
        with replacing_text(path) as stream:
            WRITERS[format](stream, list(table[0]) if table else [], table)
        return
    if format == "html":
        from gpualign.display.page import page_of

        pieces = [page_of(result, title, headings).encode()]
    elif format == "svg" and view in (None, "notation") and (view or has_notation(result)):
        pieces = [f'<?xml version="1.0" encoding="UTF-8"?>\n{engrave(result)}\n'.encode()]
    elif format in MUSICXML and isinstance(result, Melody):
        from gpualign.engraving.musicxml import musicxml_bytes

        pieces = [musicxml_bytes(result)]
    elif format in PICTURES:
        from gpualign.display.plots import image_of, plot

        if view == "notation":
            raise GpualignError("staff notation is written as SVG only")
        figure = plot(result, view="tree" if view in (None, "roll") else view)  # type: ignore[arg-type]
        pieces = [image_of(figure, format)]
    elif format in ("mid", "midi") and isinstance(result, Melody | Trace):
        from gpualign.io.midi.write import midi_bytes

        pieces = [midi_bytes([result] if isinstance(result, Melody) else result.duet())]
    elif format == "nwk" and hasattr(result, "newick"):
        pieces = [f"{printable(result.newick())}\n".encode()]
    else:
        raise GpualignError(f"a {type(result).__name__} cannot be saved as {format!r}")
    with replacing(path) as file:
        file.writelines(pieces)
