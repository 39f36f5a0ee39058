"""One self-contained HTML page: it loads nothing, and all users' text in it is escaped."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, FileSystemLoader

from gpualign.engine.alignment import Alignment, Span
from gpualign.errors import GpualignError
from gpualign.files import replacing
from gpualign.melody import Melody
from gpualign.notation import REST
from gpualign.report.duet import duet
from gpualign.report.tables import Row, shown
from gpualign.report.text import printable
from gpualign.report.trace_picture import subtree_scene, trace_scene

if TYPE_CHECKING:
    from gpualign.engine.motives import Motive
    from gpualign.engine.tree_alignment import TreeAlignment

HERE = Path(__file__).parent

Sound = list[tuple[float, float, int, int]]
"""Rows of (start, seconds, pitch, voice)."""


class Entry(NamedTuple):
    """One line of a list, which opens to a picture and to sounds by name."""

    row: Row
    svg: str = ""
    sounds: dict[str, Sound] | None = None


def traced(row: Row, alignment: "Alignment | TreeAlignment") -> Entry:
    a, b = alignment.a, alignment.b
    if not isinstance(alignment, Alignment):
        return Entry(row, trace_scene(alignment).svg(), {"a": sound(a), "b": sound(b)})
    sounds = {"a": sound(a, alignment.span_a), "b": sound(b, alignment.span_b)}
    with suppress(GpualignError):
        upper, lower = duet(alignment)
        sounds["together"] = sound(upper) + sound(lower, voice=1)
    return Entry(row, trace_scene(alignment).svg(), sounds)


def of_motives(rows: Iterable[Row], motives: "list[Motive]", *melodies: Melody) -> Iterator[Entry]:
    places = (place for motive in motives for place in motive.occurrences)
    for row, place in zip(rows, places, strict=True):
        melody = melodies[place.melody]
        sounds = {"the motive": sound(melody, Span.of(melody, place.notes))}
        yield Entry(row, subtree_scene(place.tree).svg(), sounds)


def sound(melody: Melody, span: Span | None = None, voice: int = 0) -> Sound:
    notes = span.notes if span else range(len(melody))
    times = melody.seconds()[notes.start : notes.stop]
    played = zip((times - times[0, 0]).tolist(), melody.pitches[notes].tolist(), strict=True)
    return [
        (round(on, 3), round(off - on, 3), pitch, voice)
        for (on, off), pitch in played
        if pitch != REST
    ]


def write_list(
    path: Path, title: str, columns: Sequence[str], sections: Iterable[tuple[str, Iterable[Entry]]]
) -> None:
    write_page(path, "list.html", title=title, columns=columns, sections=sections)


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(loader=FileSystemLoader(HERE), autoescape=True, trim_blocks=True)
    environment.filters |= {"shown": shown, "printable": printable}
    script = (HERE / "play.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    with replacing(path) as file:
        pieces = environment.get_template(template).generate(script=script, digest=digest, **values)
        file.writelines(piece.encode() for piece in pieces)
