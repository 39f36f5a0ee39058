"""An exact bound on what a global alignment can gain, from the time spent on each pitch class.

In gain form a link earns 2·k1 − w for each tick that its two sides have in common, and no tick is
linked twice. So only the time that two melodies can spend on one pitch class earns the most, and
the rest earns no more than the cheapest difference allows.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpualign.backends.portable import portable
from gpualign.backends.problems import LinkCosts
from gpualign.core.loops import SILENCE
from gpualign.support.arrays import Ints


class Rates(NamedTuple):
    """The most that a tick gains: on one pitch class, and on two."""

    alike: int
    unlike: int


@lru_cache(maxsize=64)
def rates_of(costs: LinkCosts) -> Rates:
    """Codes 12 apart are one pitch class. The last code is the rest."""
    pitched = costs.weights[:-1, :-1]
    apart = np.subtract.outer(*map(np.arange, pitched.shape))
    cheapest = costs.weights.min(), pitched[apart % 12 != 0].min()
    return Rates._make(max(2 * costs.k1 - int(weight), 0) for weight in cheapest)


@portable
def gain_bound(rates: Rates, times: Ints, other_times: Ints, shift: int, shorter: int) -> int:
    """With the other melody `shift` semitones up. A rest may be cheap against anything."""
    shared = int(times[SILENCE]) + int(other_times[SILENCE])
    for each in range(12):
        raised = each + shift
        shared += int(min(times[raised - 12 * (raised >= 12)], other_times[each]))
    return rates.unlike * shorter + (rates.alike - rates.unlike) * min(shared, shorter)
