"""A model's settings, from a preset or a TOML file. Weights follow Mongeau & Sankoff, section 7."""

import math
import tomllib
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from gpualign.support.errors import GpualignError

PRESETS = ("variants", "paper", "atonal", "rhythm", "pitch", "copies", "themes")
DECIMALS = 3
MAX_WEIGHT = 10
MARKS = {"rising": 2, "contour": 3, "long": 2, "high": 2, "accent": 3}
"""A note's features besides pitch, with their levels. Each level of difference costs a weight."""

_FOR_EXCERPTS: dict[str, Any] = {"excerpt_semitones": (), "leap": 0}
_UNUSED = {"overlay": ("deg", "ton"), "tonic": ("semitones", *MARKS, "ornaments", *_FOR_EXCERPTS)}
_OFF: dict[str, Any] = {"contour": 0, "accent": 0, "ornaments": 0, "fold_repeats": False}
_STANDS_ALONE = {"pitch", "tempo", "k1", "rest", "longest", "mean"}
"""A file with all of these and no `base` is a whole model, in which `_OFF` is the default."""


@dataclass(frozen=True)
class Model:
    """How notes are read and what their differences cost. docs/models.md describes each setting.

    >>> Model.load("paper").k1
    0.348
    """

    pitch: Literal["overlay", "tonic"]
    tempo: Literal["relative", "written", "none"]
    k1: float
    rest: float | Literal["join"]
    semitones: tuple[float, ...] = ()
    deg: tuple[float, ...] = ()
    ton: tuple[float, ...] = ()
    rising: float = 0
    long: float = 0
    high: float = 0
    longest: float = math.inf
    mean: Literal["arithmetic", "geometric"] = "arithmetic"
    max_group: int | None = None
    contour: float = 0
    accent: float = 0
    ornaments: float = 0
    fold_repeats: bool = False
    excerpt_semitones: tuple[float, ...] = ()
    leap: float = 0

    def __post_init__(self) -> None:
        _require(self.pitch in ("overlay", "tonic"), 'pitch must be "overlay" or "tonic"')
        tempos = ("relative", "written", "none")
        _require(self.tempo in tempos, 'tempo must be "relative", "written" or "none"')
        _require(self.tempo != "none" or self.rest == "join", 'tempo = "none" needs rest = "join"')
        check_weight("k1", self.k1, positive=True)
        if self.rest != "join":
            check_weight('rest, unless it is "join",', self.rest)
        sizes = {"deg": 7, "ton": 12} if self.pitch == "tonic" else {"semitones": 7}
        sizes |= {"excerpt_semitones": 7} if self.excerpt_semitones != () else {}
        for name, size in sizes.items():
            table = getattr(self, name)
            _require(
                isinstance(table, tuple) and len(table) == size, f"{name} needs {size} weights"
            )
            for weight in table:
                check_weight(f"each weight in {name}", weight)
        for name in (*MARKS, "ornaments", "leap"):
            check_weight(name, getattr(self, name))
        _require(not 0 < self.ornaments < 1, "ornaments must be 0, or 1 or more")
        _require(isinstance(self.fold_repeats, bool), "fold_repeats must be true or false")
        longest = self.longest
        _require(isinstance(longest, int | float) and longest >= 2, "longest must be 2 or more")
        means = ("arithmetic", "geometric")
        _require(self.mean in means, 'mean must be "arithmetic" or "geometric"')
        group = self.max_group
        is_count = isinstance(group, Integral) and group > 0
        _require(group is None or is_count, "max_group must be a whole number, 1 or more")

    def __hash__(self) -> int:
        """Tables are cached by model, so this is called often. Few models share these settings."""
        return hash((self.semitones, self.deg, self.long, self.high))

    @staticmethod
    def load(source: "str | PathLike[str] | Model") -> "Model":
        """A preset by name, or a TOML file whose settings replace those of its `base` preset."""
        if isinstance(source, Model):
            return source
        _require(isinstance(source, str | PathLike), "a model is a preset's name or a path")
        if isinstance(source, str) and source in PRESETS:
            return _preset(source)
        try:
            settings = _settings(Path(source))
            unstated = _OFF if settings.keys() >= _STANDS_ALONE and "base" not in settings else {}
            if settings.keys() & {"semitones", "k1", "pitch"}:  # The preset's would mask them.
                unstated = unstated | _FOR_EXCERPTS
            base = settings.pop("base", "paper" if settings.keys() & {"deg", "ton"} else "variants")
            _require(base in PRESETS, f"base must be one of {', '.join(PRESETS)}")
            known = [field.name for field in fields(Model)]
            for name in settings:
                _require(name in known, f"unknown setting {name!r}; use base, {', '.join(known)}")
            model = replace(_preset(base), **unstated | settings)
            for name in settings:
                used = name not in _UNUSED[model.pitch]
                _require(used, f'{name} has no effect with pitch = "{model.pitch}"')
        except FileNotFoundError:
            presets = ", ".join(PRESETS)
            raise GpualignError(f"no model {str(source)!r}; use {presets} or a TOML file") from None
        except (OSError, ValueError) as error:
            raise GpualignError(f"{source}: {error}") from None
        return model

    def to_toml(self) -> str:
        """The text of a file that `load` reads back as this model."""
        unused = [*_UNUSED[self.pitch], *["excerpt_semitones"] * (not self.excerpt_semitones)]
        settings = {k: v for k, v in asdict(self).items() if v is not None and k not in unused}
        return "".join(f"{name} = {_toml_of(value)}\n" for name, value in settings.items())

    @cached_property
    def marks(self) -> dict[str, float]:
        """The weight of each of `MARKS` that the model uses."""
        used = (name for name in MARKS if self.pitch == "overlay" and getattr(self, name))
        return {name: getattr(self, name) for name in used}

    def for_passages(self) -> "Model":
        """Without what rests on a whole melody, since an excerpt would be encoded otherwise.

        With no `excerpt_semitones`, a wrong pitch takes on the marks' weights, up to the cost of
        deleting and inserting it.
        """
        extra = sum(self.marks.values())
        dearer = (max(w, round(min(w + extra, 2 * self.k1), DECIMALS)) for w in self.semitones[1:])
        semitones = self.excerpt_semitones or (*self.semitones[:1], *dearer)
        off: dict[str, Any] = dict.fromkeys(MARKS, 0) | _OFF
        return replace(self, semitones=semitones, **off)

    @property
    def semitone_weights(self) -> tuple[float, ...]:
        """A weight for each interval of 0 to 11 semitones, for methods that know no scale."""
        if self.pitch == "overlay":
            return self.semitones + self.semitones[5:0:-1]
        return tuple(self.deg[degrees] for degrees in (0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6))


def check_weight(name: str, value: object, *, positive: bool = False) -> None:
    """Scores are exact integers, so a weight must be a short decimal."""
    least = 10**-DECIMALS if positive else 0
    _require(
        isinstance(value, int | float)
        and least <= value <= MAX_WEIGHT
        and abs(value - round(value, DECIMALS)) < 1e-9,
        f"{name} must be a number from {least} to {MAX_WEIGHT} with at most {DECIMALS} decimals",
    )


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise GpualignError(message)


def _toml_of(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml_of, value))}]"
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


def _settings(path: Path) -> dict[str, Any]:
    settings = tomllib.loads(path.read_text(encoding="utf-8-sig")).items()
    return {name: tuple(value) if isinstance(value, list) else value for name, value in settings}


@cache
def _preset(name: str) -> Model:
    return Model(**_settings(Path(__file__).with_name("presets") / f"{name}.toml"))
