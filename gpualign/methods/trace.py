"""What the alignments of all methods have in common, and how a place in a melody is reported."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from gpualign.core.notation import REST
from gpualign.engraving.svg import captioned
from gpualign.engraving.synopsis import Synopsis
from gpualign.melody import Melody
from gpualign.model.spelling import note_names
from gpualign.support.errors import GpualignError
from gpualign.support.picture import Picture
from gpualign.support.table_writers import Row

SPAN_COLUMNS = ("first_note", "last_note", "first_bar", "last_bar", "start_seconds", "end_seconds")
STEP_COLUMNS = ("operation", "a_bar", "a_notes", "b_bar", "b_notes", "cost", "a_index", "b_index")
NOTES_QUOTED = 8


class Span(NamedTuple):
    """Where a match lies in a melody. `bars` holds its first bar and its last."""

    notes: range
    bars: tuple[int, int]
    seconds: tuple[float, float]

    @classmethod
    def of(cls, melody: Melody, notes: range) -> "Span":
        sounding = [note for note in notes if melody.pitches[note] != REST] or notes
        first, last = sounding[0], sounding[-1]
        opening, closing = melody.bars_at([melody.onsets[first], melody.onsets[last + 1] - 1])
        seconds = melody.seconds()
        times = float(seconds[first, 0]), float(seconds[last, 1])
        return cls(notes, (int(opening), int(closing)), times)

    def row(self, prefix: str = "") -> dict[str, object]:
        """The `SPAN_COLUMNS`, in which notes count from 1 and a range includes both ends."""
        seconds = (round(time, 3) for time in self.seconds)
        values = self.notes.start + 1, self.notes.stop, *self.bars, *seconds
        return {prefix + name: value for name, value in zip(SPAN_COLUMNS, values, strict=True)}


class Trace(ABC):
    """How melody `a` becomes melody `b`. It iterates as rows, and draws itself in a notebook."""

    a: Melody
    b: Melody
    distance: float
    similarity: float

    @abstractmethod
    def __iter__(self) -> Iterator[Row]:
        """Each step, with the `STEP_COLUMNS`."""

    @abstractmethod
    def pictures(self, width: int | None = None) -> list[Picture]:
        """The trace in one picture or, where it can be wrapped, in rows of `width` pixels."""

    def picture(self) -> Picture:
        return self.pictures()[0]

    def synopsis(self) -> Synopsis | None:
        """The melodies note against note, if the method links notes."""
        return None

    def row(self) -> dict[str, object]:
        """The scores, and where the match lies."""
        return {"distance": self.distance, "similarity": self.similarity}

    def summary(self) -> str:
        return f"distance {self.distance:.6g}, similarity {self.similarity:.3f}"

    def notes_aligned(self) -> tuple[range, range]:
        return range(len(self.a)), range(len(self.b))

    def duet(self) -> tuple[Melody, Melody]:
        """The two melodies retimed, so that linked notes sound together."""
        raise GpualignError("only the sequence method links notes, so only it has a pair to play")

    def caption(self, first: Picture, last: Picture, legend: dict[str, str]) -> None:
        """Name the melodies above the first row of a picture and below its last."""
        first.title, first.top_label, first.legend = self.summary(), f"a: {self.a.name}", legend
        last.bottom_label = f"b: {self.b.name}"

    def _repr_svg_(self) -> str:
        synopsis = self.synopsis()
        return captioned(synopsis, summary=self.summary()) if synopsis else self.picture().svg()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.a.name!r} to {self.b.name!r}, {self.summary()}>"


def with_texts(row: Row) -> dict[str, object]:
    """The row, with short texts for people beside the numbers of its spans and its placement."""
    texts: dict[str, object] = {}
    for prefix in ("", "query_", "a_", "b_"):
        values: list[Any] = [row.get(prefix + name) for name in SPAN_COLUMNS]
        if None not in values:
            clock = [f"{int(s // 60)}:{int(s % 60):02}" for s in values[4:]]
            ranges = {"notes": values[:2], "bars": values[2:4], "time": clock}
            for name, (first, last) in ranges.items():
                texts[prefix + name] = str(first) if first == last else f"{first}–{last}"
    if row.get("transposition") is not None:
        texts["semitones"] = f"{row['transposition']:+}"
    if row.get("tempo_ratio"):
        texts["values"] = f"×{row['tempo_ratio']:.3g}"
    if row.get("evalue") is not None:
        texts["E-value"] = evalue_text(cast(float, row["evalue"]))
    return {**row, **texts}


def evalue_text(evalue: float) -> str:
    """Two digits, since the rest of an estimate is noise."""
    text = f"{evalue:.2g}"
    return f"{float(text):,.0f}" if evalue >= 10 else text


def opening_of(melody: Melody, notes: range) -> str:
    names = note_names(melody)[notes.start : notes.stop][:NOTES_QUOTED]
    return " ".join(names + ["…"] * (len(notes) > NOTES_QUOTED))
