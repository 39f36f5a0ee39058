"""Splits a corpus into train, validation and test sets that share no music."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Unpack

import numpy as np

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.table_writers import Row
from gpualign.support.text import counted
from gpualign.tasks.options import SET_SIZES, Candidates, Seed, Sizes, SplitOptions
from gpualign.tasks.pair_lists import Aligner
from gpualign.tasks.relatives import related_groups

SETS = ("train", "validation", "test")
SPLIT_COLUMNS = ("match", "group", "set")


@dataclass(frozen=True, repr=False)
class Split:
    """The name, the group and the set of each piece, in the order of the corpus."""

    names: tuple[str, ...]
    groups: tuple[int, ...]
    """Numbered from 1, by their first names."""
    sets: tuple[str, ...]

    @property
    def train(self) -> list[str]:
        return self._names_in("train")

    @property
    def validation(self) -> list[str]:
        return self._names_in("validation")

    @property
    def test(self) -> list[str]:
        return self._names_in("test")

    @property
    def sizes(self) -> tuple[float, ...]:
        """The shares that train, validation and test reached."""
        return tuple(self.sets.count(name) / len(self.sets) for name in SETS)

    def summary(self) -> str:
        sets = (
            f"{name} {self.sets.count(name):,} ({share:.1%})"
            for name, share in zip(SETS, self.sizes, strict=True)
        )
        groups = Counter(self.groups)
        return (
            f"{counted(len(self.names), 'piece')} in {counted(len(groups), 'group')}, the largest "
            f"of {max(groups.values()):,}: {', '.join(sets)}"
        )

    def rows(self) -> Iterator[Row]:
        for row in zip(self.names, self.groups, self.sets, strict=True):
            yield dict(zip(SPLIT_COLUMNS, row, strict=True))

    def __repr__(self) -> str:
        return f"<Split of {self.summary()}>"

    def _names_in(self, wanted: str) -> list[str]:
        return [name for name, own in zip(self.names, self.sets, strict=True) if own == wanted]


@public
def split(
    corpus: CorpusLike,
    *,
    sizes: Sizes = SET_SIZES,
    seed: Seed = 0,
    prefilter: Candidates = None,
    **options: Unpack[SplitOptions],
) -> Split:
    """Assign every piece to train, validation or test, so that related pieces share a set.

    Copies, performances, variants and pieces that share a long passage in any voice form a group,
    and a group is never parted. A long call that is killed can be resumed.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes

    Returns
    -------
    Split

    Examples
    --------
    >>> found = split(["C4 D G:2", "F4 G C5:2", "E4 E F", "G4 C A B"], sizes=(0.5, 0.25, 0.25))
    >>> found.train, found.sizes
    (['C4 D G:2', 'F4 G C5:2'], (0.5, 0.25, 0.25))
    """
    shares, corpus = shares_of(sizes), Corpus.of(corpus, options).with_lines()
    with Aligner(corpus, options) as aligner:
        related = related_groups(aligner, prefilter)
    # Numbering by name keeps the split the same however the files are listed.
    _, firsts, which = np.unique(
        related[corpus.name_ranks.argsort()], return_index=True, return_inverse=True
    )
    groups = firsts.argsort().argsort()[which][corpus.name_ranks]
    sets = _dealt(np.bincount(groups), shares, Random(int(seed)))
    return Split(
        tuple(corpus.names),
        tuple((groups + 1).tolist()),
        tuple(SETS[number] for number in sets[groups].tolist()),
    )


def shares_of(sizes: str | Sequence[float]) -> list[float]:
    with suppress(ValueError, TypeError):
        shares = [float(each) for each in (sizes.split(",") if isinstance(sizes, str) else sizes)]
        if len(shares) == len(SETS) and min(shares) >= 0 and abs(sum(shares) - 1) < 0.011:
            return [share / sum(shares) for share in shares]
    raise GpualignError(
        f"sizes must be three shares that add up to 1, such as {SET_SIZES}, not {sizes!r:.40}"
    )


def _dealt(sizes: Ints, shares: list[float], random: Random) -> Ints:
    """A set for each group, largest first: drawn among the sets where it fits, by their room."""
    rooms, sets = [share * int(sizes.sum()) for share in shares], np.empty_like(sizes)
    order, numbers = list(range(len(sizes))), range(len(shares))
    random.shuffle(order)
    for group in sorted(order, key=sizes.item, reverse=True):
        size = sizes.item(group)
        weights = [room * (room >= size) for room in rooms]
        number = random.choices(numbers, weights)[0] if any(weights) else rooms.index(max(rooms))
        sets[group] = number
        rooms[number] -= size
    return sets
