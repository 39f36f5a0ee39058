"""What to expect of a rhythm: the ways to fill one beat, as a Markov chain over places in it.

The weights are rough judgements of what is common. A take's own habits soon outweigh them.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from gpualign.core.notation import TICKS
from gpualign.support.arrays import Floats, Ints

Figures = dict[tuple[int, ...], float]
"""The ticks of the onsets in one beat, and how often to expect them."""

# fmt: off
SIMPLE: Figures = {
    (): 14, (0,): 28, (0, 24): 36, (24,): 5,
    (0, 36): 3, (0, 12, 24, 36): 3, (0, 24, 36): 2, (0, 12, 24): 1.5, (0, 12, 36): 0.5,
    (0, 12): 0.4, (24, 36): 0.6, (36,): 0.4, (12, 24, 36): 0.3, (12, 24): 0.1, (12,): 0.1,
    (0, 16, 32): 2, (0, 32): 0.15, (16,): 0.1, (16, 32): 0.05, (32,): 0.02,
    (0, 8, 16, 24, 32, 40): 0.03, (0, 8, 16, 24): 0.03, (0, 24, 32, 40): 0.03,
    (0, 6, 12, 18, 24, 30, 36, 42): 0.03, (0, 18, 24, 42): 0.04, (0, 24, 42): 0.02,
}
COMPOUND: Figures = {
    (): 6, (0,): 14, (0, 24, 48): 40, (0, 48): 26, (48,): 4, (0, 24): 1.5, (24, 48): 0.7,
    (24,): 0.2, (0, 36, 48): 2.5, (0, 48, 60): 1.2, (0, 24, 36, 48): 0.8, (0, 24, 48, 60): 0.6,
    (0, 12, 24, 48): 0.6, (0, 12, 24, 36, 48, 60): 0.5, (48, 60): 0.3, (0, 60): 0.1,
    (0, 24, 60): 0.05, (0, 36): 0.1, (0, 16, 32, 48): 0.1, (0, 48, 56, 64): 0.03,
}
# fmt: on
DOTTED: Figures = SIMPLE | {(0, 36): 36, (36,): 3, (0, 24): 3, (24,): 1, (0, 16, 32): 5}
SKIPPING: Figures = COMPOUND | {(): 14, (0,): 28, (0, 48): 34, (0, 24, 48): 16}
"""Compound time that only its groups of three tell from swing."""

SPANS = 4
"""Moves of this many beats less one, and all longer ones, share a cost."""
UNHEARD_OF = 1e-4
"""The chance of a move that no figure has."""
PRIOR_NOTES = 6
"""The expectations for each place weigh as much as this many notes of the take."""


class Feel(NamedTuple):
    """The places in a beat where a note can fall, and the cost of going from one to another."""

    beat: int
    written: Ints
    """Ticks from the beat."""
    played: Floats
    """Beats from the beat."""
    costs: Floats
    """Negative log chance, by place left, beats crossed and place reached."""

    def adapted(self, places: Ints, beats: Ints) -> Self:
        """Expect more of what a first hearing found, since tunes repeat their rhythms."""
        moves = places[:-1], np.minimum(np.diff(beats), SPANS - 1), places[1:]
        counts = PRIOR_NOTES * np.exp(-self.costs)
        heard = np.zeros_like(counts)
        np.add.at(heard, moves, 1)
        counts += np.maximum(heard - 1, 0)  # A move heard once may have been misheard.
        return self._replace(costs=-np.log(counts / counts.sum((1, 2), keepdims=True)))


@cache
def feels() -> dict[str, Feel]:
    return {
        "straight": _feel(SIMPLE, TICKS),
        "compound": _feel(COMPOUND, TICKS * 3 // 2),
        "skipping": _feel(SKIPPING, TICKS * 3 // 2),
        "dotted": _feel(DOTTED, TICKS),
        "lilting": _feel(SIMPLE, TICKS, swing=0.585),
        "swung": _feel(SIMPLE, TICKS, swing=0.66),
    }


def _feel(figures: Figures, beat: int, swing: float = 0.5) -> Feel:
    ways = [way for figure in figures.items() for way in _ways_to_play(*figure, beat, swing)]
    places = sorted({place for way, _ in ways for place in way})
    edge = len(places)  # Stands for the beat's start in a row, and for its end in a column.
    chain = np.zeros((edge + 1, edge + 1))
    for way, weight in ways:
        path = [edge, *map(places.index, way), edge]
        chain[path[:-1], path[1:]] += weight
    chain /= chain.sum(1, keepdims=True)

    written, played = np.array(places).T
    onward = np.outer(chain[:edge, edge], chain[edge, :edge])
    empty_beats = max(chain[edge, edge], 0.2) ** np.arange(SPANS - 1)
    chances = np.stack([chain[:edge, :edge], *(onward * empty for empty in empty_beats)], 1)
    chances = (chances + UNHEARD_OF) / (chances + UNHEARD_OF).sum((1, 2), keepdims=True)
    return Feel(beat, written.astype(np.int64), played.copy(), -np.log(chances))


def _ways_to_play(
    figure: tuple[int, ...], weight: float, beat: int, swing: float
) -> list[tuple[list[tuple[int, float]], float]]:
    """Lists of (written tick, played beat). Swing bends eighths, and may bend sixteenths."""
    even = [(tick, tick / beat) for tick in figure]
    if swing == 0.5 or any(tick % (beat // 4) for tick in figure):
        return [(even, weight)]
    bent = [(tick, float(np.interp(at, [0, 0.5, 1], [0, swing, 1]))) for tick, at in even]
    bends = 0.25 if any(tick % (beat // 2) for tick in figure) else 0.95
    return [(bent, weight * bends), (even, weight * (1 - bends))]
