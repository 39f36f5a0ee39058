"""The options that say how melodies are compared, checked once and turned into a measure."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np

from gpualign.arrays import Bools, Ints
from gpualign.backends.problems import Mode
from gpualign.engine.measure import AnyMeasure
from gpualign.errors import GpualignError
from gpualign.files import StrPath
from gpualign.model.weights import Model, check_weight

Method = Literal["sequence", "tree", "string", "motives"]
SIZES_SAMPLED = 50_000

# The methods that each option applies to. With any other, it is refused rather than ignored.
_APPLIES_TO = {
    "model": ("sequence", "tree", "motives"),
    **dict.fromkeys(("k2", "max_group", "equal_time"), ("sequence",)),
    **dict.fromkeys(("prune", "labels", "polyphonic"), ("tree", "motives")),
}


@dataclass(frozen=True)
class Settings:
    """None stands for the default, which may depend on the method. See docs/python.md."""

    method: Method = "sequence"
    mode: Mode | None = None
    model: StrPath | Model | None = None
    k2: float | None = None
    max_group: int | None = None
    equal_time: bool = False
    prune: str | int | None = None
    labels: Literal["interval", "pitch"] | None = None
    polyphonic: bool = False

    def __post_init__(self) -> None:
        for name, choices in [("method", get_args(Method)), ("mode", (*get_args(Mode), None))]:
            if getattr(self, name) not in choices:
                raise GpualignError(f"{name} must be one of {', '.join(filter(None, choices))}")
        for name, methods in _APPLIES_TO.items():
            if getattr(self, name) and self.method not in methods:
                raise GpualignError(f"{name} does not apply to the {self.method} method")
        if self.mode not in (None, "global") and self.only_global:
            what = "equal time" if self.equal_time else f"the {self.method} method"
            raise GpualignError(f"{what} compares whole melodies, so the mode must be global")
        if self.k2 is not None:
            check_weight("k2", self.k2, positive=True)

    @property
    def only_global(self) -> bool:
        return self.method != "sequence" or self.equal_time

    def measure(self, default_mode: Mode = "global") -> AnyMeasure:
        # A model file is read each time, since it may have been edited.
        model = Model.load(self.model) if self.model else None
        return _measure(self, model, self.mode or default_mode)


def is_excerpt(query_sizes: Ints, target_sizes: Ints) -> Bools:
    """Which queries are so much shorter than the usual target that they should be sought inside."""
    usual = np.median(target_sizes[:: len(target_sizes) // SIZES_SAMPLED + 1])
    return np.asarray(
        (3 * query_sizes <= usual) | ((2 * query_sizes <= usual) & (query_sizes <= 32))
    )


@lru_cache(maxsize=64)
def _measure(settings: Settings, model: Model | None, mode: Mode) -> AnyMeasure:
    if settings.method == "sequence":
        from gpualign.engine.sequences import SequenceMeasure

        model = model or Model.load("variants")
        if settings.max_group is not None:
            model = replace(model, max_group=settings.max_group)
        return SequenceMeasure(model, mode, settings.k2 or SequenceMeasure.k2, settings.equal_time)

    from gpualign.engine import trees

    if settings.method == "string":
        return trees.StringMeasure()
    options: dict[str, Any] = {
        "prune": str(settings.prune or trees.TreeMeasure.prune),
        "labels": settings.labels or "interval",
        "polyphonic": settings.polyphonic,
        "interval_weights": model.semitone_weights if model else None,
    }
    return (trees.TreeMeasure if settings.method == "tree" else trees.MotivesMeasure)(**options)
