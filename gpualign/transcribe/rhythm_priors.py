"""Rhythm priors: Markov chains over the positions in a beat, built from one-beat rhythm patterns.

The pattern weights are rough estimates, which a performance's own rhythms outweigh once adapted.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from gpualign.core.notation import TICKS
from gpualign.support.arrays import Floats, Ints

Patterns = dict[tuple[int, ...], float]
"""Maps a rhythm pattern, given as the onset ticks within one beat, to its relative frequency."""

# fmt: off
SIMPLE: Patterns = {
    (): 14, (0,): 28, (0, 24): 36, (24,): 5,
    (0, 36): 3, (0, 12, 24, 36): 3, (0, 24, 36): 2, (0, 12, 24): 1.5, (0, 12, 36): 0.5,
    (0, 12): 0.4, (24, 36): 0.6, (36,): 0.4, (12, 24, 36): 0.3, (12, 24): 0.1, (12,): 0.1,
    (0, 16, 32): 2, (0, 32): 0.15, (16,): 0.1, (16, 32): 0.05, (32,): 0.02,
    (0, 8, 16, 24, 32, 40): 0.03, (0, 8, 16, 24): 0.03, (0, 24, 32, 40): 0.03,
    (0, 6, 12, 18, 24, 30, 36, 42): 0.03, (0, 18, 24, 42): 0.04, (0, 24, 42): 0.02,
}
COMPOUND: Patterns = {
    (): 6, (0,): 14, (0, 24, 48): 40, (0, 48): 26, (48,): 4, (0, 24): 1.5, (24, 48): 0.7,
    (24,): 0.2, (0, 36, 48): 2.5, (0, 48, 60): 1.2, (0, 24, 36, 48): 0.8, (0, 24, 48, 60): 0.6,
    (0, 12, 24, 48): 0.6, (0, 12, 24, 36, 48, 60): 0.5, (48, 60): 0.3, (0, 60): 0.1,
    (0, 24, 60): 0.05, (0, 36): 0.1, (0, 16, 32, 48): 0.1, (0, 48, 56, 64): 0.03,
}
# fmt: on
DOTTED: Patterns = SIMPLE | {(0, 36): 36, (36,): 3, (0, 24): 3, (24,): 1, (0, 16, 32): 5}
LONG_SHORT: Patterns = COMPOUND | {(): 14, (0,): 28, (0, 48): 34, (0, 24, 48): 16}
"""Compound time in mostly long-short pairs, which only its groups of three tell from swing."""

SPANS = 4
"""Transitions that cross `SPANS - 1` or more beats all have the same cost."""
SMOOTHING = 1e-4
"""Added to every transition probability, so that a rhythm in no pattern is still possible."""
PRIOR_NOTES = 6
"""The pseudo-count of the prior for each position, against the transitions of a performance."""


class RhythmPrior(NamedTuple):
    """The positions in a beat where a note can start, and the transition costs between them."""

    beat: int
    written: Ints
    """Each position as notated, in ticks after the beat."""
    played: Floats
    """Each position as performed, which differs under swing, as a fraction of the beat."""
    costs: Floats
    """Negative log probabilities, indexed by [from position, beats crossed, to position]."""

    def adapted(self, positions: Ints, beats: Ints) -> Self:
        """Update the prior with the transitions of a first pass, since tunes repeat rhythms."""
        transitions = positions[:-1], np.minimum(np.diff(beats), SPANS - 1), positions[1:]
        counts = PRIOR_NOTES * np.exp(-self.costs)
        seen = np.zeros_like(counts)
        np.add.at(seen, transitions, 1)
        counts += np.maximum(seen - 1, 0)  # A transition seen only once may be an error.
        return self._replace(costs=-np.log(counts / counts.sum((1, 2), keepdims=True)))


@cache
def rhythm_priors() -> dict[str, RhythmPrior]:
    return {
        "straight": _prior(SIMPLE, TICKS),
        "compound": _prior(COMPOUND, TICKS * 3 // 2),
        "long-short": _prior(LONG_SHORT, TICKS * 3 // 2),
        "dotted": _prior(DOTTED, TICKS),
        "lilting": _prior(SIMPLE, TICKS, swing=0.585),
        "swung": _prior(SIMPLE, TICKS, swing=0.66),
    }


def _prior(patterns: Patterns, beat: int, swing: float = 0.5) -> RhythmPrior:
    timings = [timing for pattern in patterns.items() for timing in _timings(*pattern, beat, swing)]
    positions = sorted({position for timing, _ in timings for position in timing})
    edge = len(positions)  # Stands for the beat's start in a row, and for its end in a column.
    chain = np.zeros((edge + 1, edge + 1))
    for timing, weight in timings:
        path = [edge, *map(positions.index, timing), edge]
        chain[path[:-1], path[1:]] += weight
    chain /= chain.sum(1, keepdims=True)

    written, played = np.array(positions).T
    onward = np.outer(chain[:edge, edge], chain[edge, :edge])
    empty_beats = max(chain[edge, edge], 0.2) ** np.arange(SPANS - 1)
    probs = np.stack([chain[:edge, :edge], *(onward * empty for empty in empty_beats)], 1)
    probs = (probs + SMOOTHING) / (probs + SMOOTHING).sum((1, 2), keepdims=True)
    return RhythmPrior(beat, written.astype(np.int64), played.copy(), -np.log(probs))


def _timings(
    pattern: tuple[int, ...], weight: float, beat: int, swing: float
) -> list[tuple[list[tuple[int, float]], float]]:
    """Weighted lists of (written tick, played fraction). Sixteenths swing less often."""
    even = [(tick, tick / beat) for tick in pattern]
    if swing == 0.5 or any(tick % (beat // 4) for tick in pattern):
        return [(even, weight)]
    swung = [(tick, float(np.interp(at, [0, 0.5, 1], [0, swing, 1]))) for tick, at in even]
    share = 0.25 if any(tick % (beat // 2) for tick in pattern) else 0.95
    return [(swung, weight * share), (even, weight * (1 - share))]
