"""Many melodies in a few flat arrays: the form that encoders read and the index file stores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpualign.core.line import Line
from gpualign.core.notation import BarShift, Key, Meter, Tempo
from gpualign.support.arrays import Ints, concatenated_ranges, starts_of
from gpualign.support.jit import jit

COLUMNS: dict[str, tuple[str, tuple[int, ...]]] = {
    "pitches": ("<i1", ()),
    "lengths": ("<i4", ()),
    "keys": ("<i1", ()),
    "meters": ("<i4", (4,)),
    "tempos": ("<f8", (3,)),
    "played": ("<f4", (2,)),
    "chords": ("<i4", (2,)),
    "name": ("<u1", ()),
    "title": ("<u1", ()),
    "origin": ("<u1", ()),
    "part": ("<u1", ()),
    "spellings": ("<i1", ()),
    "bar_shifts": ("<i4", (2,)),
}
"""The type and row shape of each column. `keys` holds a melody's `key`, then its `signature`."""

TEXT_COLUMNS = ("name", "title", "origin", "part")
NO_KEY = -1


@dataclass(frozen=True, eq=False)
class Ragged:
    """Item `i` is `values[starts[i]:starts[i + 1]]`. `starts[0]` need not be 0."""

    values: NDArray[Any]
    starts: Ints

    def __post_init__(self) -> None:
        # Like those of a mapped file, they are read-only, so that a loop compiles only once.
        self.values.flags.writeable = self.starts.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self.values, self.starts)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self.values[self.starts[index] : self.starts[index + 1]]

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def used(self) -> NDArray[Any]:
        """The values of all items."""
        return self.values[self.starts[0] : self.starts[-1]]

    def take(self, indices: Ints) -> "Ragged":
        firsts = self.starts[indices]
        starts = starts_of(self.starts[indices + 1] - firsts)
        taken = np.empty((starts[-1], *self.values.shape[1:]), self.values.dtype)
        if len(taken):
            source, target = (each.reshape(-1).view(np.uint8) for each in (self.values, taken))
            _copy_runs(source, firsts * taken.strides[0], starts * taken.strides[0], target)
        return Ragged(taken, starts)


@jit
def _copy_runs(source: Ints, firsts: Ints, starts: Ints, target: Ints) -> None:
    for run, first in enumerate(firsts):
        for at in range(starts[run + 1] - starts[run]):
            target[np.uint64(starts[run] + at)] = source[np.uint64(first + at)]


class Packed:
    """The fields of `Line` as columns: `packed["pitches"]` is a `Ragged`, and so on.

    Columns are made on first use, so that packing two melodies for one comparison costs little.
    """

    def __init__(
        self,
        columns: dict[str, Ragged],
        melodies: Sequence[Line] = (),
        others: "tuple[Packed, Ints] | None" = None,
    ) -> None:
        self._columns = columns
        self._melodies = melodies
        if others:
            self.others, self.other_starts = others

    @cached_property
    def others(self) -> "Packed":
        """The other lines of all the pieces, end to end."""
        return Packed.of([other for melody in self._melodies for other in melody.others])

    @cached_property
    def other_starts(self) -> Ints:
        """Piece `i` owns `others` from `other_starts[i]` to `other_starts[i + 1]`. From 0."""
        if self._melodies:
            return starts_of([len(melody.others) for melody in self._melodies])
        return np.zeros(len(self) + 1, np.int64)

    @property
    def note_count(self) -> int:
        """The notes and rests in all lines."""
        return len(self["pitches"].used) + len(self.others["pitches"].used)

    @classmethod
    def of(cls, melodies: Sequence[Line]) -> Self:
        return cls({}, melodies)

    @classmethod
    def concatenate(cls, parts: Sequence["Packed"]) -> Self:
        def joined(columns: list[Ragged]) -> Ragged:
            sizes = np.concatenate([column.sizes for column in columns])
            return Ragged(np.concatenate([column.used for column in columns]), starts_of(sizes))

        if not parts:
            return cls.of([])
        others = None
        if some := [part.others for part in parts if part.others]:
            counts = np.concatenate([np.diff(part.other_starts) for part in parts])
            others = Packed.concatenate(some), starts_of(counts)
        return cls({name: joined([part[name] for part in parts]) for name in COLUMNS}, (), others)

    def __len__(self) -> int:
        return len(self._melodies) or len(self["pitches"].starts) - 1

    def __getitem__(self, name: str) -> Ragged:
        if name not in self._columns:
            self._columns[name] = _column_of(self._melodies, name)
        return self._columns[name]

    def __iter__(self) -> Iterator[Line]:
        return map(self.line, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        columns = {name: Ragged(self[name].used, starts_of(self[name].sizes)) for name in COLUMNS}
        return Packed, (columns, (), (self.others, self.other_starts) if self.others else None)

    def slice(self, start: int, stop: int) -> "Packed":
        """Melodies `start` to `stop`, sharing this one's memory."""
        if self._melodies:
            return Packed.of(self._melodies[start:stop])
        others = None
        if self.others:
            starts = self.other_starts[start : stop + 1]
            others = self.others.slice(int(starts[0]), int(starts[-1])), starts - starts[0]
        columns = {
            n: Ragged(c.values, c.starts[start : stop + 1]) for n, c in self._columns.items()
        }
        return Packed(columns, (), others)

    def take(self, indices: Ints) -> "Packed":
        if self._melodies:
            return Packed.of([self._melodies[index] for index in indices.tolist()])
        others = None
        if self.others:
            firsts = self.other_starts[indices]
            counts = self.other_starts[indices + 1] - firsts
            others = self.others.take(concatenated_ranges(firsts, counts)), starts_of(counts)
        return Packed({name: self[name].take(indices) for name in COLUMNS}, (), others)

    def text(self, column: str, index: int) -> str:
        """One of the `TEXT_COLUMNS` of one melody."""
        return self[column][index].tobytes().decode("utf-8", "surrogateescape")

    def encoded_names(self) -> list[bytes]:
        """All names in UTF-8, which sorts as the text does."""
        column = self["name"]
        text = column.used.tobytes()
        return [text[start:stop] for start, stop in pairwise(starts_of(column.sizes).tolist())]

    def line(self, index: int) -> Line:
        if self._melodies:
            return self._melodies[index]
        key, signature = (key_of_code(code) for code in self["keys"][index].tolist())
        played, spellings = self["played"][index], self["spellings"][index]
        others = range(*self.other_starts[index : index + 2]) if self.others else ()
        return Line(
            pitches=np.array(self["pitches"][index]),
            lengths=np.array(self["lengths"][index]),
            name=self.text("name", index),
            title=self.text("title", index),
            key=key,
            signature=signature,
            meters=tuple(Meter(*row) for row in self["meters"][index].tolist()),
            tempos=tuple(Tempo(q, int(t), s) for q, t, s in self["tempos"][index].tolist()),
            played=np.array(played) if len(played) else None,
            chords=np.array(self["chords"][index]),
            origin=self.text("origin", index),
            part=self.text("part", index),
            spellings=np.array(spellings) if len(spellings) else None,
            bar_shifts=tuple(BarShift(*row) for row in self["bar_shifts"][index].tolist()),
            others=tuple(map(self.others.line, others)),
        )


def code_of_key(key: Key | None) -> int:
    """0–11 for major keys from C, 12–23 for minor keys, or `NO_KEY`."""
    return NO_KEY if key is None else key.tonic + 12 * key.minor


def key_of_code(code: int) -> Key | None:
    return None if code == NO_KEY else Key(code % 12, code >= 12)


def _column_of(melodies: Sequence[Line], name: str) -> Ragged:
    dtype, row = COLUMNS[name]
    items: list[Any]
    if name == "keys":
        items = [(code_of_key(each.key), code_of_key(each.signature)) for each in melodies]
    else:
        items = list(map(attrgetter(name), melodies))
    if name in TEXT_COLUMNS:
        items = [item.encode("utf-8", "surrogateescape") for item in items]
        values = np.frombuffer(b"".join(items), dtype)
    elif name in ("keys", "meters", "tempos", "bar_shifts"):
        # NumPy reads a flat run of numbers far faster than nested named tuples.
        rows = chain.from_iterable(items)
        values = np.fromiter(chain.from_iterable(rows) if row else rows, dtype).reshape(-1, *row)
    else:
        items = [() if item is None else item for item in items]
        values = np.concatenate([np.empty((0, *row), dtype), *filter(len, items)], dtype=dtype)
    return Ragged(values, starts_of(list(map(len, items))))
