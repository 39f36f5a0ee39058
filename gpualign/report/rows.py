"""Alignments as rows of text and numbers. Notes count from 1 here, and ranges include both ends."""

from fractions import Fraction

from gpualign.engine.alignment import Alignment, Span
from gpualign.melody import Melody
from gpualign.notation import TICKS, pitch_name
from gpualign.report.tables import Row

_SPAN_FIELDS = ("first_note", "last_note", "first_bar", "last_bar", "start_seconds", "end_seconds")
PLACE_COLUMNS = (
    *_SPAN_FIELDS,
    "transposition",
    "tempo_ratio",
    *(f"query_{field}" for field in _SPAN_FIELDS),
)
STEP_COLUMNS = ("operation", "a_bar", "a_notes", "b_bar", "b_notes", "cost", "a_index", "b_index")


def place_of(alignment: Alignment) -> Row:
    """Where a match lies: `PLACE_COLUMNS` for programs, and shorter texts for people."""
    if alignment.span_b is None:
        return {}
    return {
        **span_fields(alignment.span_b, ""),
        **span_fields(alignment.span_a, "query_"),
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


def step_rows(alignment: Alignment) -> list[Row]:
    rows: list[dict[str, object]] = [
        {"operation": step.operation, "cost": step.cost} for step in alignment.steps
    ]
    for side, melody in (("a", alignment.a), ("b", alignment.b)):
        bars = melody.bars_at(melody.onsets).tolist()
        for row, step in zip(rows, alignment.steps, strict=True):
            if notes := getattr(step, side):
                row[f"{side}_bar"], row[f"{side}_index"] = bars[notes.start], notes.start + 1
                row[f"{side}_notes"] = spelled(melody, notes)
    return list(rows)


def spelled(melody: Melody, notes: range) -> str:
    """As a query is typed: `G4:1/2 rest:1`."""
    return " ".join(
        f"{pitch_name(int(melody.pitches[note]))}:{Fraction(int(melody.lengths[note]), TICKS)}"
        for note in notes
    )


def from_to(first: object, last: object) -> str:
    return str(first) if first == last else f"{first}–{last}"
