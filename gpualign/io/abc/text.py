"""Splits an ABC file into tunes, and a tune into its fields and its lines of music."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from gpualign.io.abc.tokens import NOT_NOTES
from gpualign.support.errors import GpualignError

MAX_TUNES = 200_000
MAX_LINES = 5_000_000
MAX_CHARACTERS = 500_000
"""The limit for one tune, and for the file header."""

MUSIC = ""
"""Stands for the name of a field on a line of music."""

_NUMBERED_START = re.compile(r"\n[^\S\n]*+\ufeff?[Xx][ \t]*:(?![|:])")
_TITLED_START = re.compile(r"\n[^\S\n]*+\n(?=T:.*\n(?:[A-Z%][:% ].*\n){0,30}?K:)")
_KEY_LINE = re.compile(r"\n[ \t]*+[Kk] *:")
_FIELD = re.compile(r"(?:([A-Ga-gxzXZ]):(?![|:])|([H-Yh-y+]):|([KLMPQTVX]) +:(?![|:]))(.*)")
_AS_ASCII = str.maketrans("“”„\u2018\u2019–−♯♭♮\u00a0\u202f", '"""\'\'--^_=  ')
_LOWER_CASE_FIELDS = {"k": "K", "l": "L", "q": "Q", "t": "T"}
# A decoration is one letter from h to w before a note, so these can only be in words.
_WORD = re.compile(
    r"[h-tw](?:(?!(?<=t)r[A-Ga-g^_=])[h-tw]|(?<=[^\W\d].)[uy]?(?![\w^=(\[{~]|\.[A-Ga-g]))"
)
_NOTES = re.compile(r"[A-Ga-gz][,']*[\d/<>]|[A-Ga-g][A-G]|[\^_=][A-Ga-g]|\b[A-G] [B-G]\b")


class Passage(NamedTuple):
    """A tune or the file header."""

    first_line: int
    text: str


def split_file(data: bytes) -> tuple[Passage, list[Passage]]:
    """The file header and the tunes. A tune that lacks its X: line opens with its title."""
    if max(map(data.count, b"\r\n")) > MAX_LINES:
        raise GpualignError(f"the file is over the limit of {MAX_LINES:,} lines")
    text = "\n" + data.decode("utf-8-sig", errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    starts = _tune_starts(text)
    if not starts:
        raise GpualignError(
            "not UTF-8 text; save it as UTF-8" if "\0" in text else "no ABC tune: no X: or K: line"
        )
    passages, line = [], 0
    for start, end in pairwise([0, *starts, len(text)]):
        passages.append(Passage(line, text[start:end]))
        line += text.count("\n", start, end)
    return passages[0], passages[1:]


def _tune_starts(text: str) -> list[int]:
    numbered = _starts(_NUMBERED_START, text)
    starts = numbered or ([0] if _KEY_LINE.search(text) else [])
    candidates = sorted([*starts, *_starts(_TITLED_START, text)])
    # A title after an empty line still belongs to the tune above if that has had no key yet.
    titled = [
        start for above, start in pairwise(candidates) if _KEY_LINE.search(text, above, start)
    ]
    return sorted({*starts, *titled})


def _starts(pattern: re.Pattern[str], text: str) -> list[int]:
    starts = [found.start() for found in islice(pattern.finditer(text), MAX_TUNES + 1)]
    if len(starts) > MAX_TUNES:
        raise GpualignError(f"the file is over the limit of {MAX_TUNES:,} tunes")
    return starts


def lines_of(passage: Passage) -> Iterator[tuple[int, str, str]]:
    """Yield the number, field name and content of each line. A directive is an I: field.

    An empty line should end a tune, but tunes pasted from mail and web pages have them inside.
    After one, only what is plainly a field or music is read.
    """
    if len(passage.text) > MAX_CHARACTERS:
        raise GpualignError(
            f"line {passage.first_line + 1}: over the limit of {MAX_CHARACTERS:,} characters a tune"
        )
    after_gap = in_text = continued = False
    for number, line in enumerate(map(str.strip, passage.text.split("\n")), passage.first_line):
        if line.startswith(("%%begin", "%%end")):
            in_text = line.startswith("%%begin")
        elif in_text or not line:
            after_gap |= not in_text and number > passage.first_line
        elif line[0] == "%":
            if line.startswith("%%"):
                yield number, "I", _uncommented(line[2:])
        elif field := _FIELD.match(line):
            name, value = field[1] or field[2] or field[3], _uncommented(field[4])
            continued = value.endswith("\\")
            after_gap &= name != "K"
            yield number, _LOWER_CASE_FIELDS.get(name, name), value.removesuffix("\\")
        else:
            line = line if line.isascii() else line.translate(_AS_ASCII)
            if not (after_gap or continued) or _resumes_music(line, continued):
                continued = False
                yield number, MUSIC, line
            else:
                continued &= line.endswith("\\")


def _uncommented(value: str) -> str:
    return (re.split(r"(?<!\\)%", value)[0] if "%" in value else value).strip()


def _masked(line: str) -> str:
    """Cover annotations, directions and the like with ornament signs, which are not letters."""
    return NOT_NOTES.sub(lambda found: "~" * len(found[0]), line)


def is_music(line: str) -> bool:
    """Whether a line that could be prose or lyrics has notes before any word."""
    bare = _masked(line)
    if word := _WORD.search(bare):
        bare = bare[: bare.rfind("|", 0, word.start()) + 1]
    return bool(_NOTES.search(bare))


def _resumes_music(line: str, continued: bool) -> bool:
    """Whether this line, after an empty one or a field that ends in a backslash, is music."""
    if continued:
        return is_music(line)
    return "|" in line and (is_music(line) or not _WORD.search(_masked(line)))


def without_remark(line: str, symbols: Iterable[str]) -> tuple[str, str]:
    """Split off words after the last bar line, such as `Repeat twice`, which would play as notes.

    Words among the notes are refused, since nothing tells where they start or end. `symbols` are
    the letters that stand for decorations, and so are not part of a word.
    """
    if not _WORD.search(line):
        return line, ""
    bare = _masked(line)
    for symbol in symbols:
        bare = re.sub(rf"{symbol}(?=[h-w ]{{0,9}}[\^_=(\[{{.~A-Ga-gz])", "~", bare)
    if not (word := _WORD.search(bare)):
        return line, ""
    end = max((found.end() for found in re.finditer(r"\|[\]:]*|::", bare)), default=0)
    if word.start() < end or _NOTES.search(bare, end, word.start()):
        words = line[bare.rfind(" ", 0, word.start()) + 1 :]
        raise GpualignError(f"{words[:20]!r} is not music; put words in double quotes")
    return line[:end], line[end:]
