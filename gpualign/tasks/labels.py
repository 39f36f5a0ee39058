"""Reads ground-truth labels, such as tune families, and matches them to a corpus's melodies."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError
from gpualign.support.files import StrPath
from gpualign.support.table_reader import dialects, read_table

log = logging.getLogger(__name__)

LabelsLike = StrPath | Mapping[str, object] | Iterable[object]
"""A CSV file, labels by melody name, or one label (or None) for each melody in order."""

UNLABELLED = -1
NAMES_SHOWN = 10

_COLUMNS = {
    "file": ("filename", "file_name", "path", "match", "melody", "name", "tune", "id", "song"),
    "label": ("labels", "family", "tune_family", "tunefamily", "class", "group", "category"),
}
_NO_LABEL = {"", "-", "?", "na", "n/a", "#n/a", "nan", "<na>", "null"}
_SUFFIX = re.compile(r"\.\w+(?=(#\d+)?(@\d+)?$)")

Entry = tuple[str, str]


class Labels(NamedTuple):
    codes: Ints
    """For each melody, the index of its label in `texts`, or `UNLABELLED`."""
    texts: list[str]

    @property
    def queries(self) -> Ints:
        """The melodies that share their label with another, and so can serve as queries."""
        labelled = np.flatnonzero(self.codes != UNLABELLED)
        return labelled[np.bincount(self.codes[labelled])[self.codes[labelled]] > 1]


def labels_of(source: LabelsLike, names: Sequence[str]) -> Labels:
    """Return the labels of the named melodies. Raise unless at least two melodies share one."""
    if isinstance(source, str | os.PathLike):
        try:
            return _coded(_assigned(_entries(Path(source).read_bytes(), names), names))
        except OSError as error:
            raise GpualignError(f"cannot read {source}: {error.strerror}") from None
        except GpualignError as error:
            raise GpualignError(f"{source}: {error}") from None
    if hasattr(source, "columns") and hasattr(source, "to_csv"):  # A DataFrame.
        data = source.to_csv(index=_is_named(source)).encode()
        return _coded(_assigned(_entries(data, names), names))
    if isinstance(source, Mapping) or (hasattr(source, "items") and _is_named(source)):
        return _coded(_assigned([(str(k), _text(v)) for k, v in source.items()], names))
    if not isinstance(source, Iterable):
        raise GpualignError("labels must be a file, a mapping by name, or one for each melody")
    texts = [_text(label) for label in source]
    if len(texts) != len(names):
        raise GpualignError(f"there are {len(texts):,} labels for {len(names):,} melodies")
    return _coded(texts)


def _is_named(table: Any) -> bool:
    """Whether a pandas index holds names. Its default is an unnamed count of the rows."""
    return table.index.name is not None or table.index.dtype.kind not in "iu"


def _entries(data: bytes, names: Sequence[str]) -> list[Entry]:
    # Labels that differ only in bytes of some other encoding must stay apart.
    data = data.decode("utf-8", "backslashreplace").encode()
    try:
        rows = read_table(data, _COLUMNS)
    except GpualignError:
        return _entries_by_content(data, names)
    return [(row.cells["file"], _text(row.cells["label"])) for row in rows if row.cells["file"]]


def _entries_by_content(data: bytes, names: Sequence[str]) -> list[Entry]:
    """Read a table with no known header: the column that names melodies, and the only other."""
    tables = [[dict(enumerate(cells)) for _, cells in records] for _, records in dialects(data)]
    found = _find({cell for rows in tables for row in rows for cell in row.values()}, names)
    named: dict[tuple[int, int], set[str]] = defaultdict(set)
    for dialect, rows in enumerate(tables):
        for row in (row for row in rows if len(row) > 1):
            for place in (place for place, cell in row.items() if cell in found):
                named[dialect, place].add(row[place])
    dialect, place = max(named, key=lambda column: len(named[column]), default=(0, 0))
    rows = [row for row in tables[dialect] if row.get(place)]
    others = {at for row in rows if row[place] in found for at, cell in row.items() if cell}
    if len(others) != 2:
        raise GpualignError(
            f"expected two columns: names such as {names[0]!r}, and their labels; "
            "with more columns, head those two 'file' and 'label'"
        )
    (other,) = others - {place}
    return [(row[place], _text(row[other])) for row in rows if row.get(other)]


def _assigned(entries: list[Entry], names: Sequence[str]) -> list[str]:
    texts, found = [""] * len(names), _find({name for name, _ in entries}, names)
    for name, label in entries:
        if name not in found or not label:
            continue
        melody, *rivals = found[name]
        if rivals:
            raise GpualignError(
                f"{name!r} could be {names[melody]} or {names[rivals[0]]}; write the whole name"
            )
        if texts[melody] and _folded(texts[melody]) != _folded(label):
            raise GpualignError(f"{names[melody]} has two labels, {texts[melody]!r} and {label!r}")
        texts[melody] = label
    if not found:
        raise GpualignError(f"no melody of the corpus is named; its names are like {names[0]!r}")
    if unknown := [name for name, _ in entries if name not in found]:
        log.warning("No melody of the corpus matches %s.", _listed(unknown))
    return texts


def _find(given: set[str], names: Sequence[str]) -> dict[str, list[int]]:
    """Match each name exactly, or else ignoring case, the file suffix or leading folders."""
    found: dict[str, list[int]] = defaultdict(list)
    for melody, name in enumerate(names):
        if name in given:
            found[name].append(melody)
    loose = {name: _tails(name) for name in given - found.keys()}
    wanted = {tail for tails in loose.values() for tail in tails}
    whole: dict[str, list[int]] = defaultdict(list)
    partly: dict[str, list[int]] = defaultdict(list)
    for melody, name in enumerate(names if loose else ()):
        for depth, tail in enumerate(_tails(name)):
            for key in {tail, _SUFFIX.sub("", tail)} & wanted:
                (partly if depth else whole)[key].append(melody)
    for name, tails in loose.items():
        readings = [whole[tails[0]], partly[tails[0]], *(whole[tail] for tail in tails[1:])]
        found[name] = next(filter(None, readings), [])
    return {name: melodies for name, melodies in found.items() if melodies and name}


def _tails(name: str) -> list[str]:
    """The path, and what is left of it without each of its folders in turn."""
    parts = _folded(name).replace("\\", "/").removeprefix("./").split("/")
    return ["/".join(parts[depth:]) for depth in range(len(parts))]


def _coded(texts: list[str]) -> Labels:
    spellings: dict[str, list[str]] = defaultdict(list)
    for text in sorted(set(texts) - {""}):
        spellings[_folded(text)].append(text)
    alike = [spellings[folded] for folded in sorted(spellings)]
    if mixed := [" = ".join(each) for each in alike if len(each) > 1]:
        log.warning("Labels that differ only in case or spacing count as one: %s.", _listed(mixed))
    code_of = {text: code for code, each in enumerate(alike) for text in each}
    codes = np.array([code_of.get(text, UNLABELLED) for text in texts])
    labels = Labels(codes, [each[0] for each in alike])
    if not len(labels.queries):
        raise GpualignError("no two melodies share a label")
    return labels


def _text(label: object) -> str:
    text = "" if label is None else str(label).strip()
    return "" if text.lower() in _NO_LABEL else text


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _listed(texts: list[str]) -> str:
    more = len(texts) - NAMES_SHOWN
    return ", ".join(texts[:NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
