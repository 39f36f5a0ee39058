"""Writes any result to a file."""

from collections.abc import Iterable, Sequence
from typing import Any

from gpualign.display.tables import rows
from gpualign.melody import Melody
from gpualign.methods.trace import Trace
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath, path_of, replacing, replacing_text
from gpualign.support.table_writers import WRITERS
from gpualign.support.text import printable

PICTURES = ("png", "svg", "pdf")


def save(
    result: Any,
    path: StrPath,
    *,
    format: str | None = None,
    view: str = "tree",
    title: str = "gpualign",
    headings: Sequence[str] = (),
) -> None:
    """Write a result as a table, a page, a picture, MIDI or Newick. It is whole or not at all.

    Parameters
    ----------
    result : object
        A melody, or what a function of gpualign returned.
    path : path
    format : {'csv', 'json', 'html', 'png', 'svg', 'pdf', 'mid', 'nwk'}, optional
        By default, the path's suffix. As MIDI, an alignment is two tracks that sound together.
    view : str, default 'tree'
        For a picture, as in `plot`.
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

        pieces: Iterable[bytes] = (piece.encode() for piece in page_of(result, title, headings))
    elif format in PICTURES:
        from gpualign.display.plots import image_of, plot

        pieces = [image_of(plot(result, view=view), format)]  # type: ignore[arg-type]
    elif format in ("mid", "midi") and isinstance(result, Melody | Trace):
        from gpualign.io.midi.write import midi_bytes

        pieces = [midi_bytes([result] if isinstance(result, Melody) else result.duet())]
    elif format == "nwk" and hasattr(result, "newick"):
        pieces = [f"{printable(result.newick())}\n".encode()]
    else:
        raise GpualignError(f"a {type(result).__name__} cannot be saved as {format!r}")
    with replacing(path) as file:
        file.writelines(pieces)
