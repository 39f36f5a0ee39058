"""Aligns listed pairs from one corpus, in stages that are all resumed after an interruption."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from gpualign.backends.problems import Pairs
from gpualign.core.notation import REST, TICKS
from gpualign.core.packed import COLUMNS, Packed, Ragged
from gpualign.corpus.collection import Corpus
from gpualign.engine.checkpoint import Checkpoint
from gpualign.engine.options import Execution
from gpualign.engine.paired import Items, similarities_of
from gpualign.methods.base import AnyMethod
from gpualign.support.arrays import Floats, Ints, concatenated_ranges, starts_of


class Melodies(NamedTuple):
    """Those of a corpus, as `Items`."""

    corpus: Corpus
    digest: Callable[[], bytes]
    with_others: bool = False

    @property
    def sizes(self) -> Ints:
        return self.corpus.sizes

    def take(self, indices: Ints) -> Packed:
        parts = []
        for segment, places in self.corpus.segments_with(indices):
            if not self.with_others:
                segment = Packed({name: segment[name] for name in COLUMNS})
            parts.append(segment.take(places))
        return Packed.concatenate(parts)


class Sections(NamedTuple):
    """The pitches of equal parts of main lines, as `Items`. Each is part `number` of `count`."""

    melodies: Melodies
    pieces: Ints
    numbers: Ints
    counts: Ints
    run: int = 0
    """For a decoy, the notes in each of the runs that then come in reverse order."""

    @property
    def sizes(self) -> Ints:
        return np.asarray(self.melodies.sizes[self.pieces] // self.counts + 1)

    def take(self, indices: Ints) -> Packed:
        pieces, which = np.unique(self.pieces[indices], return_inverse=True)
        whole, numbers, counts = self.melodies.take(pieces), self.numbers, self.counts[indices]
        pitches = whole["pitches"]
        sounding = pitches.used != REST
        starts = starts_of(sounding)[starts_of(pitches.sizes)]
        firsts, stops = (
            starts[which] + np.diff(starts)[which] * (numbers[indices] + end) // counts
            for end in (0, 1)
        )
        notes, edges = concatenated_ranges(firsts, stops - firsts), starts_of(stops - firsts)
        if self.run:
            owners = np.arange(len(indices)).repeat(stops - firsts)
            notes = notes[np.lexsort((-((notes - firsts[owners]) // self.run), owners))]
        none = np.zeros_like(edges)
        return Packed(
            {name: Ragged(whole[name].values[:0], none) for name in COLUMNS}
            | {name: whole[name].take(which) for name in ("keys", "name")}
            | {
                "pitches": Ragged(pitches.used[sounding][notes], edges),
                "lengths": Ragged(np.full(len(notes), TICKS, np.int32), edges),
            }
        )

    def digest(self) -> bytes:
        places = np.concatenate([self.pieces, self.numbers, self.counts, [self.run]])
        return self.melodies.digest() + xxh3_128_digest(places.tobytes())


class Aligner(ExitStack):
    """A context for one task. The checkpoints of its stages are kept until all have succeeded."""

    def __init__(self, corpus: Corpus, execution: Execution) -> None:
        super().__init__()
        self.corpus, self.execution = corpus, execution
        self.melodies = Melodies(corpus, cache(corpus.digest))

    def checkpoint(self) -> Checkpoint:
        return self.enter_context(Checkpoint())

    def similarities(
        self,
        method: AnyMethod,
        pairs: Pairs,
        threshold: float | None = None,
        queries: Items | None = None,
    ) -> Floats:
        """One for each pair, or 0 under the threshold. The queries are melodies unless given."""
        targets = self.melodies._replace(with_others=method.searches_lines)
        sides = queries or self.melodies, targets
        return similarities_of(method, *sides, pairs, self.execution, self.checkpoint(), threshold)
