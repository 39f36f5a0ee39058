"""Results as rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from gpualign.io.notes_csv import note_rows
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Passage
from gpualign.methods.trace import opening_of, with_texts
from gpualign.support.errors import GpualignError
from gpualign.support.table_writers import Row
from gpualign.tasks.hit import Hit
from gpualign.tasks.occurrence import Occurrence


def rows(result: object) -> list[Row]:
    """Any result as the rows that its command writes, ready for `pandas.DataFrame`.

    Parameters
    ----------
    result : object
        A melody, or what a function of gpualign returned. Nested lists are flattened.

    Returns
    -------
    list of dict

    Examples
    --------
    >>> [row["onset"] for row in rows(Melody.from_notes("C4:2 D E"))]
    [0.0, 2.0, 3.0]
    """
    return list(each_row(result))


def each_row(result: object) -> Iterator[Row]:
    if isinstance(result, Mapping):
        yield result
    elif isinstance(result, Hit | Occurrence | Passage):
        yield {field.name: getattr(result, field.name) for field in fields(result)}
    elif isinstance(result, Melody):
        yield from note_rows(result)
    elif hasattr(result, "rows"):
        yield from result.rows()
    elif isinstance(result, Iterable) and not isinstance(result, str):
        for item in result:
            yield from each_row(item)
    else:
        raise GpualignError(f"a {type(result).__name__} is not a result that has rows")


def motif_table(found: Sequence[Any], *, trees: bool) -> tuple[list[Row], Sequence[str]]:
    """The rows of passages or of motives, with texts for people, and the columns for people."""
    if trees:
        places = [(each.melodies[p.melody], p.notes) for each in found for p in each.occurrences]
        brief = ["motive", "melody", "similarity", "bars", "notes"]
    else:
        places = [(each.a, each.span_a.notes) for each in found]
        brief = ["rank", "quality", "a_bars", "b_bars", "b_name", "semitones", "values"]
        brief += ["form"] * any(each.form != "original" for each in found)
    table = zip(each_row(found), places, strict=True)
    return [with_texts(row) | {"opening": opening_of(*at)} for row, at in table], [
        *brief,
        "opening",
    ]
