"""The lines of a page's list: what was found, where it lies, and how well it matches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gpualign.display.page.figures import Figure, melody_figure, name_of, trace_figure, unshown
from gpualign.display.summaries import CHANCE
from gpualign.display.tables import each_row
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Alignment
from gpualign.methods.trace import Span, Trace, evalue_text
from gpualign.methods.tree.drawing import tree_picture
from gpualign.methods.tree.motive_search import Motive
from gpualign.support.errors import GpualignError
from gpualign.support.table_writers import shown
from gpualign.tasks.hit import Hit
from gpualign.tasks.occurrence import Occurrence

BRIEF_NOTES = 48
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TEMPOS = {2: "augmentation", 0.5: "diminution"}


class Place(NamedTuple):
    """Where a match lies, in words and as shares of the piece."""

    text: str
    start: float
    stop: float


class Entry(NamedTuple):
    label: str
    title: str
    match: str
    """The file's name."""
    scores: dict[str, str]
    figure: Callable[[int], Figure]
    """Takes the most notes and bars to show."""
    place: Place | None = None
    details: Sequence[str] = ()
    is_weak: bool = False
    is_brief: bool = False
    """Whether its figure is about one system, and so is worth showing unasked."""


def hit_entry(hit: Hit, number: int) -> Entry:
    named = partial(Entry, str(number), hit.title, hit.match, _significance(hit))
    try:
        trace = hit.trace()
    except GpualignError as error:
        why = unshown(error)
        return named(lambda _: why)
    figure = partial(trace_figure, trace, names=("Query", ""))
    return named(
        figure,
        _place_in_b(trace, hit.melody),
        [trace.b.part, f"{hit.matched_notes} notes" * (hit.mode == "local")],
        hit.evalue > CHANCE,
        _is_brief(trace),
    )


def occurrence_entries(found: Sequence[Occurrence]) -> Iterator[Entry]:
    """Within a single piece, each is headed by its bar rather than by the piece."""
    is_one_piece = len({each.match for each in found}) == 1
    for number, each in enumerate(found, 1):
        trace, title, match = each.alignment, each.title, each.match
        if is_one_piece:
            title, match = f"Bar {each.first_bar}, beat {each.beat:g}", title or match
        details = [each.part, "inversion" * (each.form == "inversion")]
        details += [_TEMPOS.get(round(each.tempo_ratio or 1, 1), "")]
        figure = partial(trace_figure, trace, names=("Theme", f"Bar {each.first_bar}"))
        place = _place_in_b(trace, each.melody)
        yield Entry(
            str(number),
            title,
            match,
            _significance(each),
            figure,
            place,
            details,
            is_brief=_is_brief(trace),
        )


def pair_entry(trace: Trace) -> Entry:
    scores = {"similarity": shown(trace.similarity), "distance": shown(trace.distance)}
    b, figure = trace.b, partial(trace_figure, trace)
    return Entry("", b.title, b.name, scores, figure, _place_in_b(trace, b), [b.part])


def passage_entry(passage: Trace, number: int) -> Entry:
    entry = pair_entry(passage)._replace(label=str(number))
    if not (isinstance(passage, Alignment) and passage.span_a and passage.span_b):
        return entry
    first, second = (_bars(span).capitalize() for span in (passage.span_a, passage.span_b))
    a, b = name_of(passage.a), name_of(passage.b)
    return entry._replace(
        title=f"{first} and {second.lower()}",
        match=f"of {a}" if a == b else f"of {a} and of {b}",
        scores={"similarity": shown(passage.similarity), "quality": shown(passage.quality)},
        figure=partial(trace_figure, passage, names=(first, second)),
        details=[passage.b.part, "inversion" * (getattr(passage, "form", "") == "inversion")],
    )


def motive_entries(motive: Motive) -> Iterator[Entry]:
    for row, found in zip(each_row(motive), motive.occurrences, strict=True):
        melody, name = motive.melodies[found.melody], f"Motive {row['motive']}"
        tree, scores = tree_picture(found.tree), {"similarity": shown(row["similarity"])}
        figure = partial(melody_figure, melody, name=name, notes=found.notes, tree=tree)
        yield Entry(
            "", name, melody.name, scores, figure, _place(Span.of(melody, found.notes), melody)
        )


def _is_brief(trace: Trace) -> bool:
    return max(map(len, trace.notes_aligned())) <= BRIEF_NOTES


def _significance(found: Hit | Occurrence) -> dict[str, str]:
    digits, _, power = evalue_text(found.evalue).partition("e")
    evalue = f"{digits}×10{str(int(power)).translate(_RAISED)}" if power else digits
    return {"similarity": shown(found.similarity), "E-value": evalue}


def _place_in_b(trace: Trace, piece: Melody) -> Place | None:
    if not isinstance(trace, Alignment) or not trace.span_b:
        return None
    return Place("the whole tune", 0, 1) if trace.mode == "global" else _place(trace.span_b, piece)


def _place(span: Span, piece: Melody) -> Place:
    start, stop = span.seconds
    end = max(stop, *(float(line.seconds()[-1, 1]) for line in piece.lines)) or 1
    return Place(
        f"{_bars(span)}, at {start // 60:.0f}:{int(start % 60):02}", start / end, stop / end
    )


def _bars(span: Span) -> str:
    first, last = span.bars
    return f"bar {first}" if first == last else f"bars {first}–{last}"
