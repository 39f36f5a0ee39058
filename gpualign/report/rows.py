"""Alignments as rows of text and numbers. Notes count from 1 here, and ranges include both ends."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from gpualign.engine.alignment import Alignment, Span
from gpualign.melody import Melody
from gpualign.notation import TICKS, pitch_name
from gpualign.report.tables import Row

if TYPE_CHECKING:
    from gpualign.engine.motives import Motive
    from gpualign.engine.tree_alignment import TreeAlignment

_SPAN_FIELDS = ("first_note", "last_note", "first_bar", "last_bar", "start_seconds", "end_seconds")
PLACE_COLUMNS = (
    *_SPAN_FIELDS,
    "transposition",
    "tempo_ratio",
    *(f"query_{field}" for field in _SPAN_FIELDS),
)
PASSAGE_COLUMNS = (
    "rank",
    "quality",
    "distance",
    *(f"{side}_{field}" for side in "ab" for field in _SPAN_FIELDS),
    "transposition",
    "tempo_ratio",
    "b_name",
)
PASSAGE_BRIEF = ("rank", "quality", "a_bars", "b_bars", "b_name", "semitones", "values", "opening")
MOTIVE_COLUMNS = ("motive", "melody", "similarity", *_SPAN_FIELDS)
MOTIVE_BRIEF: Sequence[str] = ("motive", "melody", "similarity", "bars", "notes", "opening")
NOTES_QUOTED = 8
STEP_COLUMNS = ("operation", "a_bar", "a_notes", "b_bar", "b_notes", "cost", "a_index", "b_index")


def place_of(alignment: Alignment) -> Row:
    """Where a match lies: `PLACE_COLUMNS` for programs, and shorter texts for people."""
    if alignment.span_b is None:
        return {}
    return {
        **span_fields(alignment.span_b, ""),
        **span_fields(alignment.span_a, "query_"),
        **placement_fields(alignment),
    }


def placement_fields(alignment: Alignment) -> Row:
    return {
        "transposition": alignment.transposition,
        "tempo_ratio": alignment.tempo_ratio,
        "semitones": f"{alignment.transposition:+}",
        "values": f"×{alignment.tempo_ratio:.3g}",
    }


def span_fields(span: Span | None, prefix: str) -> Row:
    if span is None:
        return {}
    notes, seconds = (span.notes.start + 1, span.notes.stop), [round(s, 3) for s in span.seconds]
    fields = {
        **dict(zip(_SPAN_FIELDS, (*notes, *span.bars, *seconds), strict=True)),
        "notes": from_to(*notes),
        "bars": from_to(*span.bars),
        "time": from_to(*(f"{int(s // 60)}:{int(s % 60):02}" for s in span.seconds)),
    }
    return {prefix + name: value for name, value in fields.items()}


def summary(alignment: "Alignment | TreeAlignment") -> str:
    scores = f"distance {alignment.distance:.6g}, similarity {alignment.similarity:.3f}"
    if not isinstance(alignment, Alignment):
        return scores
    text = f"{alignment.mode}: {scores}"
    if alignment.mode == "local":
        text += f", quality {alignment.quality:.6g}"
    if not (place := place_of(alignment)):
        return f"{text}; nothing matches"
    if alignment.mode != "global":
        text += "; bars {query_bars} of a at bars {bars} of b ({time})".format_map(place)
    return text + "; b is {semitones} semitones, note values {values}".format_map(place)


def step_rows(alignment: "Alignment | TreeAlignment") -> list[Row]:
    rows: list[dict[str, object]] = [
        {"operation": step.operation, "cost": step.cost} for step in alignment.steps
    ]
    for side, melody in (("a", alignment.a), ("b", alignment.b)):
        bars = melody.bars_at(melody.onsets).tolist()
        for row, step in zip(rows, alignment.steps, strict=True):
            part = getattr(step, side)
            if part and isinstance(part, range):
                row[f"{side}_bar"], row[f"{side}_index"] = bars[part.start], part.start + 1
                row[f"{side}_notes"] = spelled(melody, part)
            elif part:
                row[f"{side}_bar"], row[f"{side}_notes"] = part.bar, part.label or "(branch)"
    return list(rows)


def passage_rows(passages: Sequence[Alignment]) -> Iterator[Row]:
    for rank, passage in enumerate(passages, 1):
        assert passage.span_a
        yield {
            "rank": rank,
            "quality": passage.quality,
            "distance": passage.distance,
            **span_fields(passage.span_a, "a_"),
            **span_fields(passage.span_b, "b_"),
            **placement_fields(passage),
            "b_name": passage.b.name if passage.b is not passage.a else "",
            "opening": _opening(passage.a, passage.span_a.notes),
        }


def motive_rows(motives: "Sequence[Motive]", *melodies: Melody | None) -> Iterator[Row]:
    """One row for each place where a motive occurs."""
    for number, motive in enumerate(motives, 1):
        for place in motive.occurrences:
            melody = melodies[place.melody]
            assert melody
            yield {
                "motive": number,
                "melody": melody.name,
                "similarity": place.similarity,
                **span_fields(Span.of(melody, place.notes), ""),
                "opening": _opening(melody, place.notes),
            }


def _opening(melody: Melody, notes: range) -> str:
    names = [pitch_name(int(melody.pitches[note])) for note in notes[:NOTES_QUOTED]]
    return " ".join(names + ["…"] * (len(notes) > NOTES_QUOTED))


def spelled(melody: Melody, notes: range) -> str:
    """As a query is typed: `G4:1/2 rest:1`."""
    return " ".join(
        f"{pitch_name(int(melody.pitches[note]))}:{Fraction(int(melody.lengths[note]), TICKS)}"
        for note in notes
    )


def from_to(first: object, last: object) -> str:
    return str(first) if first == last else f"{first}–{last}"
