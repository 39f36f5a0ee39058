"""The changes to a model that `fit` tries."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from gpualign.methods.base import Move
from gpualign.model.weights import DECIMALS, MARKS, MAX_WEIGHT, Model

STEP = 0.1  # Coarse weights generalise, and keep scores within 16 bits.


def moves_for(model: Model) -> Iterator[Move]:
    overlay = model.pitch == "overlay"
    table = "semitones" if overlay else "deg"
    for step in (STEP, -STEP):
        # A unison stays as it is, so that a melody still matches itself.
        for intervals in (range(1, 7), *(range(each, each + 1) for each in range(1, 7))):
            yield partial(_with_intervals_moved, table, intervals, step)
        yield partial(_with_intervals_moved, table, range(1, 7), 2 * step)
        for name in MARKS if overlay else ("k1",):
            yield partial(_with_weight_moved, name, step)
        if model.ornaments:
            yield partial(_with_ornaments_moved, step)
    for longest in (2, 4, math.inf):
        yield partial(replace, longest=longest)
    for mean in ("arithmetic", "geometric"):
        yield partial(replace, mean=mean)


def _with_intervals_moved(name: str, intervals: range, step: float, model: Model) -> Model:
    weights = enumerate(getattr(model, name))
    moved = tuple(_moved(w, step) if interval in intervals else w for interval, w in weights)
    return replace(model, **{name: moved})  # type: ignore[arg-type]


def _with_weight_moved(name: str, step: float, model: Model) -> Model:
    weight = _moved(getattr(model, name), step)
    return replace(model, **{name: weight}) if weight or name != "k1" else model  # type: ignore[arg-type]


def _with_ornaments_moved(step: float, model: Model) -> Model:
    return replace(model, ornaments=max(_moved(model.ornaments, step), 1))


def _moved(weight: float, step: float) -> float:
    return min(max(round(weight + step, DECIMALS), 0), MAX_WEIGHT)
