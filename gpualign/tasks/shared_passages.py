"""Finds the pieces that share a long passage, in any line, key and rhythm, in linear time.

Equal interval n-grams are seeds, and seeds that lie close together in both pieces are chained, as
in a read mapper. A passage is measured in bits under the corpus's own Markov model, so that scales,
stock figures and repeats count for little.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpualign.backends.problems import Pairs
from gpualign.corpus.collection import Corpus
from gpualign.methods.ngrams import FIGURE, Intervals, hashed
from gpualign.support.arrays import Bools, Floats, Ints
from gpualign.support.progress import progress

LEAST_BITS, BITS_OVER_CHANCE = 40, 6
"""A note has about 2 bits. Among N notes, the longest passage by chance has 2 log2(N)."""
WIDEST_GAP = 24
"""In bits, between the seeds of a passage."""
MOST_SEEDS = 1 << 24
"""A corpus with more notes keeps a sample of its seeds, chosen by their hashes."""
RECENT = 12
"""A figure that was heard within so many notes is no surprise."""
CONTEXT, UNSEEN = 2, 0.5


class _Seeds(NamedTuple):
    """A seed's place is the number of bits before it, in its segment."""

    keys: Ints
    """Its hash, and then its family."""
    pieces: Ints
    starts: Floats
    ends: Floats


def shared_passages(corpus: Corpus, families: Ints, most_holders: int) -> tuple[Pairs, Floats]:
    """Pieces of different families that share a passage, and its bits.

    What more than `most_holders` families hold is a common figure, and no passage.
    """
    counts = np.full(12 ** (CONTEXT + 1), UNSEEN)
    notes = 1
    for lines, _ in _lines_of(corpus):
        counts += np.bincount(lines.ngrams(CONTEXT + 1)[1], minlength=len(counts))
        notes += len(lines.values)
    counts = counts.reshape(-1, 12)
    bits = np.log2(counts.sum(axis=1, keepdims=True) / counts).ravel()

    one_in, family_bits = -(-notes // MOST_SEEDS), len(families).bit_length()
    length = min(max(notes.bit_length() // 2, 8), 17)
    found = []
    with progress("Seeking passages", notes) as advance:
        for lines, owners in _lines_of(corpus):
            places, numbers = lines.ngrams(length)
            kept = hashed(numbers, 24) % one_in == 0
            places, so_far = places[kept], _surprises(lines, bits).cumsum().astype(np.float32)
            pieces = owners[lines.starts.searchsorted(places, side="right") - 1].astype(np.int32)
            keys = hashed(numbers[kept], 63 - family_bits) << family_bits | families[pieces]
            found.append(_Seeds(keys, pieces, so_far[places - length], so_far[places]))
            advance(len(lines.values))
    seeds = _Seeds(*map(np.concatenate, zip(*found, strict=True)))
    del found
    if not len(seeds.keys):
        return Pairs(seeds.pieces, seeds.pieces), seeds.ends
    hits, common = _hits(seeds.keys, family_bits, most_holders)
    both_ways, gap = Pairs(*np.hstack([hits, hits[::-1]])), WIDEST_GAP * np.sqrt(one_in)
    pairs, scores = _chained(seeds, both_ways, np.flatnonzero(common), length, gap)
    long = scores >= max(LEAST_BITS, 2 * np.log2(notes) + BITS_OVER_CHANCE)
    return pairs.take(long), scores[long]


def _lines_of(corpus: Corpus) -> Iterator[tuple[Intervals, Ints]]:
    """The lines of each segment, main ones first, with the piece that each belongs to."""
    for segment, first in zip(corpus.segments(), corpus.segment_starts, strict=False):
        pieces = first + np.arange(len(segment))
        yield Intervals.of(segment), pieces
        if segment.others:
            yield Intervals.of(segment.others), pieces.repeat(np.diff(segment.other_starts))


def _surprises(lines: Intervals, bits: Floats) -> Floats:
    surprises = np.zeros(len(lines.values))
    places, numbers = lines.ngrams(CONTEXT + 1)
    surprises[places] = bits[numbers]
    places, numbers = lines.ngrams(FIGURE)
    order = numbers.astype(np.uint16).argsort(kind="stable")
    again = (np.diff(numbers[order]) == 0) & (np.diff(places[order]) <= RECENT)
    surprises[places[order[1:][again]]] = 0
    return surprises


def _hits(keys: Ints, family_bits: int, most_holders: int) -> tuple[Pairs, Bools]:
    """Pairs of equal seeds, and which seeds are common.

    Each holder meets only the next, which links them all. A family's first such seed stands for it.
    """
    order = keys.argsort(kind="stable").astype(np.int32)
    keys = keys[order]
    is_first = np.append(True, keys[1:] != keys[:-1])
    keys >>= family_bits
    runs = np.append(True, keys[1:] != keys[:-1]).cumsum(dtype=np.int32)
    common = np.empty(len(keys), np.bool_)
    common[order] = (np.bincount(runs[is_first]) > most_holders)[runs]
    firsts, runs = order[is_first], runs[is_first]
    same = np.flatnonzero((runs[1:] == runs[:-1]) & ~common[firsts[1:]])
    return Pairs(firsts[same], firsts[same + 1]), common


def _uncommon(seeds: _Seeds, chosen: Ints, common: Ints, length: int) -> tuple[Floats, Floats]:
    """Where these seeds start and end, less what the common seeds beside them cover."""
    starts, ends, following = seeds.starts[chosen], seeds.ends[chosen], common.searchsorted(chosen)
    if not len(common):
        return starts, ends
    before, after = (common.take(following + step, mode="clip") for step in (-1, 0))

    def meets(first: Ints, second: Ints) -> Bools:
        near = (first < second) & (second - first < length)
        return np.asarray(near & (seeds.pieces[first] == seeds.pieces[second]))

    starts = np.where(meets(before, chosen), np.maximum(starts, seeds.ends[before]), starts)
    return starts, np.where(meets(chosen, after), np.minimum(ends, seeds.starts[after]), ends)


def _chained(
    seeds: _Seeds, hits: Pairs, common: Ints, length: int, gap: float
) -> tuple[Pairs, Floats]:
    """The pieces of each chain of hits, and the bits that it covers in the first."""
    _, pieces, starts, ends = seeds
    own, other = hits.take(np.lexsort((hits.queries, pieces[hits.targets], pieces[hits.queries])))
    before = np.roll(ends[own], 1)
    steps = ends[own] - before
    on_diagonal = abs(np.diff(ends[other], prepend=0) - steps) <= gap
    # Where the other piece repeats itself, the hits jump about in it, but overlap in this one.
    follows = (on_diagonal & (starts[own] - before <= gap)) | (steps <= before - starts[own])
    follows &= steps >= 0
    for side in own, other:
        follows &= np.diff(pieces[side], prepend=-1) == 0
    firsts, lasts = _uncommon(seeds, own, common, length)
    covered = lasts - np.where(follows, np.maximum(firsts, np.roll(lasts, 1)), firsts)
    scores = np.bincount(np.cumsum(~follows) - 1, covered.clip(0)).astype(float)
    return Pairs(pieces[own[~follows]], pieces[other[~follows]]), scores
