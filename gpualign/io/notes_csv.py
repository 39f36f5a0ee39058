"""A melody as a table with a row for each note or rest. Times are in quarter notes."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from gpualign.core.line import MAX_TICKS, Line
from gpualign.core.notation import PITCH_CLASS_PATTERN, REST, TICKS, Key, Meter
from gpualign.core.score import MeterMark, Part, Score
from gpualign.io import incipits
from gpualign.io.bars import meter_changes
from gpualign.io.typed import FIRST_PITCH_NEAR, parse_pitch
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import Names, Row, read_table

MAX_ROWS = 200_000
MAX_LINES, MAX_CELLS = 2_000_000, 25_000_000
"""The limits with empty ones, of which a spreadsheet may export a million rows."""

_ONSET = {"onset": ["start", "onset_quarter", "start_time", "time", "offset"]}
_DURATION = {"duration": ["dur", "length", "quarter_length", "quarterlength", "duration_quarter"]}
_END = {"end": ["end_time", "stop"]}
_PITCH = {"pitch": ["midi", "midi_pitch", "midi_note", "note"]}
_OPTIONAL: Names = dict.fromkeys(("octave", "bar_offset", "meter_beats", "meter_unit", "key"), ())
_HEADERS: list[tuple[Names, Names]] = [
    (_DURATION | _PITCH, {**_ONSET, **_OPTIONAL}),
    (_ONSET | _END | _PITCH, _OPTIONAL),
]
_HEAD_BYTES = 1 << 17
_FILLED_LINE = re.compile(rb"[0-9A-Za-z][^\r\n]*")
_NO_PITCH = ("", "-", "-1", "na", "n/a", "nan", "none", "null")
_TYPED_ERROR = 0.004
"""The rounding error to allow in a time, enough for 0.33 to be read as a third."""
_LONGEST_USUAL = 32
"""If the median duration is above this, the times cannot be in quarter notes."""


def note_rows(melody: Line) -> list[dict[str, object]]:
    """The rows that `read_notes_csv` reads back, with None for an empty cell.

    A meter takes two columns because a spreadsheet would turn 3/4 into a date.
    """
    starts = [meter.start for meter in melody.meters]
    key = melody.key or melody.signature
    rows: list[dict[str, object]] = []
    table = np.column_stack([melody.onsets[:-1], melody.lengths, melody.pitches])
    for onset, length, pitch in table.tolist():
        meter = melody.meters[max(bisect_right(starts, onset) - 1, 0)] if starts else None
        rows.append(
            {
                "onset": _quarters(onset),
                "duration": _quarters(length),
                "pitch": None if pitch == REST else pitch,
                "bar_offset": meter and _quarters((onset - meter.start) % meter.bar_ticks),
                "meter_beats": meter and meter.beats,
                "meter_unit": meter and meter.unit,
                "key": key and str(key),
            }
        )
    return rows


def _quarters(ticks: int) -> float:
    return round(ticks / TICKS, 6)


def read_notes_csv(data: bytes, repeats: bool | None) -> Iterable[Score | GpualignError]:
    """The piece in a table of notes, or each piece in a table of incipits, as the header tells."""
    causes = []
    for columns in (*_HEADERS, *incipits.HEADERS):
        try:
            read_table(data[:_HEAD_BYTES], *columns)
        except GpualignError as error:
            causes.append(error)
            continue
        if columns in _HEADERS:
            return [_score_in(_rows_in(data, columns, MAX_ROWS))]
        return incipits.read_incipits(_rows_in(data, columns, incipits.MAX_INCIPITS), repeats)
    raise GpualignError(f"not a table of notes or of incipits: {causes[0]}")


def _rows_in(data: bytes, columns: tuple[Names, Names], limit: int) -> Iterator[Row]:
    """Count the lines before parsing any, so that a table past the limit is refused at once."""
    if max(map(data.count, b"\r\n")) > MAX_LINES or max(map(data.count, b",;\t|")) > MAX_CELLS:
        raise GpualignError(
            f"the table is over the limit of {MAX_LINES:,} lines or {MAX_CELLS:,} cells"
        )
    if next(islice(_FILLED_LINE.finditer(data), limit + 1, None), None):
        raise GpualignError(f"the table is over the limit of {limit:,} rows")
    return read_table(data, *columns)


def _score_in(rows: Iterator[Row]) -> Score:
    """The one piece in a table of notes. With no onset column, each row follows the one above."""
    notes: list[tuple[float, float, int]] = []
    meters: list[MeterMark] = []
    end, near, signature = 0.0, FIRST_PITCH_NEAR, None
    for row in rows:
        onset = _time(row, "onset") if "onset" in row.cells else end
        timed = "duration" in row.cells
        end = onset + _time(row, "duration") if timed else _time(row, "end")
        if end < onset:
            raise row.error(*(("duration", "is negative") if timed else ("end", "is too early")))
        pitch = _pitch_in(row, near)
        # A grace note has no length.
        if pitch is not None and end > onset:
            notes.append((onset, end, near := pitch))
        if row.cells.get("meter_beats") and row.cells.get("meter_unit"):
            meters.append(_meter_at(onset, row))
        signature = signature or _key_in(row)
    if not notes:
        raise GpualignError("the table holds no notes")
    onsets, ends, pitches = np.array(sorted(notes)).T
    if np.median(ends - onsets) > _LONGEST_USUAL:
        raise GpualignError("the times look like ticks or milliseconds; give them in quarter notes")
    edges = np.array([onsets, ends])
    on_grid = (abs(edges - np.round(edges * TICKS) / TICKS) < _TYPED_ERROR).all(axis=0)
    zero = min(onsets[0], 0)
    return Score(
        [Part(onsets - zero, ends - zero, pitches.astype(np.int8))],
        tuple(mark._replace(time=mark.time - zero) for mark in meter_changes(sorted(meters))),
        signature=signature,
        engraved=bool(on_grid.mean() > 0.75),
    )


def _pitch_in(row: Row, near: int) -> int | None:
    name = row.cells["pitch"].replace(",", ".")
    if name.lower() in _NO_PITCH:
        return None
    if re.fullmatch(PITCH_CLASS_PATTERN, name) and row.cells.get("octave"):
        name += f"{row.number('octave'):g}"
    try:
        pitch = parse_pitch(name, near)
    except GpualignError as error:
        raise GpualignError(f"line {row.line}: {error}") from None
    # Where rests must have rows, 0 is a common way to write one.
    return None if pitch == 0 and "onset" not in row.cells else pitch


def _time(row: Row, column: str) -> float:
    """Read a time or duration, snapping rounded decimals such as 0.33 to the nearest tick."""
    if abs(quarters := row.number(column)) > MAX_TICKS // TICKS:
        raise row.error(column, f"is over the limit of {MAX_TICKS // TICKS:,} quarter notes")
    written = round(quarters * TICKS) / TICKS
    return written if abs(written - quarters) < _TYPED_ERROR else quarters


def _key_in(row: Row) -> Key | None:
    try:
        return Key.parse(row.cells["key"]) if row.cells.get("key") else None
    except GpualignError:
        # Other programs' tables use the name for a piano key or a record's identifier.
        return None


def _meter_at(onset: float, row: Row) -> MeterMark:
    """A row's meter, marked at the preceding bar line, or at 0 if there is no `bar_offset`."""
    text = f"{row.number('meter_beats'):g}/{row.number('meter_unit'):g}"
    try:
        meter = Meter.parse(text)
    except GpualignError:
        raise GpualignError(f"line {row.line}: {text} is not a meter") from None
    line = onset - _time(row, "bar_offset") if row.cells.get("bar_offset") else 0
    return MeterMark(round(line * TICKS) / TICKS, meter.beats, meter.unit)
