"""A library catalogue's export, with one Plaine & Easie incipit to a row."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpualign.core.score import Score
from gpualign.io.plaine_easie import parse_incipit
from gpualign.io.sheets import score_of
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import Names, Row

MAX_INCIPITS = 500_000


def _subfield(marc: str, unimarc: str) -> list[str]:
    """The ways to head a subfield of MARC 21 field 031 or UNIMARC field 036."""
    marks = ("$", "_$", "", "_", ".")
    tagged = [
        f"{tag}{mark}{code}" for tag, code in (("031", marc), ("036", unimarc)) for mark in marks
    ]
    return [*tagged, f"${marc}"]


_CODE = ["plaine_&_easie", "plaine_and_easie", "plaine_&_easie_code", "plaine_and_easie_code"]
_CODE += ["pae_code", "pae_data", "music_incipit", "incipit_data", *_subfield("p", "p")]
_LOOSE_CODE = ["data", "notation", "musical_notation", "music_notation", "incipit", "code", "p"]
_CLEF = {"clef": ["incipit_clef", "pae_clef", *_subfield("g", "m"), "g"]}
_KEY = ["key_signature", "keysignature", "key_sig", "incipit_keysig", *_subfield("n", "n")]
_TIME = ["time_signature", "timesignature", "time_sig", "incipit_timesig", *_subfield("o", "o")]
_OPTIONAL: Names = {
    "keysig": [*_KEY, "n", "key"],
    "timesig": [*_TIME, "o", "time", "meter", "metre"],
    "title": ["standardized_title", "240$a", "240_$a", "245$a", "245_$a", "name"],
    "id": ["rism_id", "rism_id_no.", "record_id", "001"],
}

HEADERS: list[tuple[Names, Names]] = [
    ({"pae": [*_CODE, *_LOOSE_CODE], **_CLEF}, _OPTIONAL),
    # A column named `data` could be anything, so without a clef it needs a plainer name.
    ({"pae": [*_CODE, "incipit"]}, _OPTIONAL),
]
"""The required and the optional columns of each layout that is read."""


def read_incipits(rows: Iterator[Row], repeats: bool | None) -> Iterator[Score | GpualignError]:
    """A score for each row, as written unless `repeats` is True."""
    for row in rows:
        cells = row.cells
        try:
            sheet = parse_incipit(cells["pae"], _signature_in(row), cells.get("timesig", ""))
            title = cells.get("title") or cells.get("id", "")
            yield score_of(replace(sheet, title=title), repeats)
        except GpualignError as error:
            yield GpualignError(f"line {row.line}: {error}")


def _signature_in(row: Row) -> str:
    """Reading on without a key signature that is there under another name would change notes."""
    if "keysig" in row.cells:
        return row.cells["keysig"]
    for column, text in row.cells.items():
        if column != "pae" and re.fullmatch(r"\$?(xF|bB)[A-G]*", text):
            raise GpualignError(f"{column[:40]!r} holds key signatures; name that column keysig")
    return ""
