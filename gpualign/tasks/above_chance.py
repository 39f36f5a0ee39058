"""Recognises a performance by its pitches alone, which rubato and pedal do not change.

A pair's chance level is its similarity once short runs of one line are put in reverse order. That
decoy keeps the length, the key, the figures and any riff, and needs no other piece, so a verdict is
the same in any corpus.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from gpualign.backends.problems import Pairs
from gpualign.methods import AskedMode, method_for
from gpualign.methods.base import AnyMethod
from gpualign.model.weights import Model
from gpualign.support.arrays import Bools, Floats, Ints, concatenated_ranges
from gpualign.tasks.exact_copies import Summary
from gpualign.tasks.pair_lists import Aligner, Sections

# A margin is the share of the way from the chance level to a similarity of 1.
MARGIN_OF_A_SKYLINE, MARGIN_OF_ONE_VOICE, MARGIN_OF_A_SECTION = 0.25, 0.75, 0.2
"""A skyline differs with each performance and its repeats, and one voice only by slips."""
LEAST_SIMILARITY = 0.5
SPREAD, DEVIATIONS = 0.4, 5
"""By chance, a similarity strays from its level by about `SPREAD` / √(distinct figures)."""
DECOY_RUN = 12
SECTIONS, SHORTEST_SECTION = 16, 16


@cache
def _by_pitch(mode: AskedMode) -> AnyMethod:
    """Its similarity is the share of both lines that their longest common subsequence holds."""
    model = replace(Model.load("copies"), tempo="none", max_group=1)
    return method_for({"model": model}, mode)


def margins_of(aligner: Aligner, summary: Summary, pairs: Pairs) -> Floats:
    """The margin of each pair that has a performance and may be one piece, and otherwise 0."""
    a, b = pairs
    margins, figures = np.zeros(len(a)), np.minimum(summary.figures[a], summary.figures[b])
    least = DEVIATIONS * SPREAD / np.sqrt(figures.clip(1))
    tolerant = np.minimum(summary.tolerance[a], summary.tolerance[b]) > 0
    tried = np.flatnonzero((summary.performed[a] | summary.performed[b]) & tolerant & (least < 1))
    found = aligner.similarities(_by_pitch("global"), Pairs(a[tried], b[tried]), LEAST_SIMILARITY)
    tried, found = tried[found > 0], found[found > 0]

    (pieces, queries), b = np.unique(a[tried], return_inverse=True), b[tried]
    decoys = Sections(aligner.melodies, pieces, 0 * pieces, 0 * pieces + 1, DECOY_RUN)
    chance = aligner.similarities(_by_pitch("global"), Pairs(queries, b), queries=decoys)
    is_skyline = summary.chordal[a[tried]] | summary.chordal[b]
    needed = np.where(is_skyline, MARGIN_OF_A_SKYLINE, MARGIN_OF_ONE_VOICE) * (1 - chance)
    same = found - chance >= np.maximum(needed, least[tried])
    margins[tried[same]] = (found - chance)[same] / (1 - chance[same])
    return margins


def are_held(aligner: Aligner, notes: Ints, pairs: Pairs, share: float) -> Bools:
    """Whether each target has this share of its query's sections, in any line and any order.

    A margin cannot tell slips all along from a stretch of other music, nor that from a repeat.
    """
    pieces, which = np.unique(pairs.queries, return_inverse=True)
    counts = (notes[pieces] // SHORTEST_SECTION).clip(1, SECTIONS).astype(np.int64)
    numbers = concatenated_ranges(0 * counts, counts)
    sections = Sections(aligner.melodies, pieces.repeat(counts), numbers, counts.repeat(counts))
    firsts, counts = (counts.cumsum() - counts)[which], counts[which]
    listed = Pairs(concatenated_ranges(firsts, counts), pairs.targets.repeat(counts))
    found, decoys = np.full((2, len(counts), SECTIONS), np.nan)
    used = np.arange(SECTIONS) < counts[:, None]
    for table, queries in (found, sections), (decoys, sections._replace(run=1)):
        table[used] = aligner.similarities(_by_pitch("within"), listed, queries=queries)
    chance = np.nanmedian(decoys, axis=1, keepdims=True)
    held = found - chance >= MARGIN_OF_A_SECTION * (1 - chance)
    return np.asarray(held.sum(axis=1) >= share * counts)
