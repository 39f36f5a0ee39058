"""One self-contained HTML page: it loads nothing, and all users' text in it is escaped."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader

from gpualign.core.notation import REST
from gpualign.display.tables import each_row, motif_table
from gpualign.melody import Melody
from gpualign.methods.trace import Trace, with_texts
from gpualign.methods.tree.drawing import tree_picture
from gpualign.methods.tree.motive_search import Motive
from gpualign.support.errors import GpualignError
from gpualign.support.table_writers import Row, shown
from gpualign.support.text import printable
from gpualign.tasks.hit import Hit

HERE = Path(__file__).parent
MOST_TRACES = 2000
CLUSTER_VIEWS = {"tree": "Average-link tree", "map": "Principal axes", "distances": "Distances"}

Sound = list[tuple[float, float, int, int]]
"""Rows of (start, seconds, pitch, voice)."""


class Entry(NamedTuple):
    """One line of a list, which opens to a picture and to sounds by name."""

    row: Row
    svg: str = ""
    sounds: dict[str, Sound] | None = None


def page_of(result: Any, title: str, headings: Sequence[str] = ()) -> Iterable[str]:
    """The page's text in pieces. `headings` name the queries of `search_many`."""
    if isinstance(result, Trace):
        return _list(title, ("similarity", "distance"), [("", [_traced(result.row(), result)])])
    if hasattr(result, "linkage"):
        from gpualign.display.plots import image_of, plot

        svgs = (image_of(plot(result, view=view), "svg").decode() for view in CLUSTER_VIEWS)  # type: ignore[arg-type]
        views = zip(CLUSTER_VIEWS.values(), (svg[svg.index("<svg") :] for svg in svgs), strict=True)
        return _rendered("clusters.html", title=title, views=views)
    if isinstance(result, list) and all(isinstance(each, Trace | Motive) for each in result):
        return _motifs(result, title)
    rankings = result if isinstance(result, list) and isinstance(result[0], list) else [result]
    if not all(isinstance(r, list) and all(isinstance(hit, Hit) for hit in r) for r in rankings):
        raise GpualignError("a page shows hits, an alignment, passages, motives or a clustering")
    return _rankings(rankings, title, headings or [r[0].query if r else "" for r in rankings])


def _rankings(rankings: list[list[Hit]], title: str, headings: Sequence[str]) -> Iterable[str]:
    def entry(hit: Hit) -> Entry:
        trace = None
        with suppress(GpualignError):
            trace = hit.trace() if hit.rank <= max(MOST_TRACES // len(rankings), 1) else None
        (row,) = map(with_texts, each_row(hit))
        return _traced(row, trace) if trace else Entry(row)

    located = any(hit.mode != "global" for hits in rankings for hit in hits)
    columns = ("rank", "match", "similarity", "distance", *("bars", "time") * located)
    return _list(
        title, columns, zip(headings, (map(entry, hits) for hits in rankings), strict=True)
    )


def _motifs(found: list[Any], title: str) -> Iterable[str]:
    trees = any(isinstance(each, Motive) for each in found)
    rows, columns = motif_table(found, trees=trees)
    if not trees:
        return _list(title, columns, [("", map(_traced, rows, found))])
    places = ((each.melodies[p.melody], p) for each in found for p in each.occurrences)
    entries = (
        Entry(row, tree_picture(place.tree).svg(), {"the motive": _sound(melody, place.notes)})
        for row, (melody, place) in zip(rows, places, strict=True)
    )
    return _list(title, columns, [("", entries)])


def _traced(row: Row, trace: Trace) -> Entry:
    sounds = dict(zip("ab", map(_sound, (trace.a, trace.b), trace.notes_aligned()), strict=True))
    with suppress(GpualignError):
        upper, lower = trace.duet()
        sounds["together"] = _sound(upper) + _sound(lower, voice=1)
    return Entry(row, trace.picture().svg(), sounds)


def _sound(melody: Melody, notes: range | None = None, voice: int = 0) -> Sound:
    notes = notes or range(len(melody))
    times = melody.seconds()[notes.start : notes.stop]
    played = zip((times - times[0, 0]).tolist(), melody.pitches[notes].tolist(), strict=True)
    return [(round(on, 3), round(off - on, 3), p, voice) for (on, off), p in played if p != REST]


def _list(
    title: str, columns: Sequence[str], sections: Iterable[tuple[str, Iterable[Entry]]]
) -> Iterable[str]:
    return _rendered("list.html", title=title, columns=columns, sections=sections)


def _rendered(template: str, **values: object) -> Iterable[str]:
    environment = Environment(loader=FileSystemLoader(HERE), autoescape=True, trim_blocks=True)
    environment.filters |= {"shown": shown, "printable": printable}
    script = (HERE / "play.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).generate(script=script, digest=digest, **values)
