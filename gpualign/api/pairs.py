"""One pair of melodies: how far apart they are, and why."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from gpualign.api.options import Options, check_top, split
from gpualign.backends import Backend, choose_backend
from gpualign.backends.problems import ONLY_PAIR, Mode, Pairs
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.engine.alignment import Alignment
from gpualign.engine.measure import AnyMeasure, Scores
from gpualign.engine.sequences import SequenceMeasure
from gpualign.engine.tracing import Tracer
from gpualign.errors import GpualignError
from gpualign.melody import Melody
from gpualign.packed import Packed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpualign.engine.motives import Motive
    from gpualign.engine.tree_alignment import TreeAlignment


TOGETHER_SECONDS = 0.1
FIRST_TO_SECOND = Pairs(ONLY_PAIR.queries, ONLY_PAIR.targets + 1)


def distance(a: MelodyLike, b: MelodyLike, **options: Unpack[Options]) -> float:
    """The exact distance between two melodies. The mode is `global` unless given.

    >>> whole, quarters = Melody.from_notes([(60, 4)]), Melody.from_notes([(60, 1)] * 4)
    >>> distance(whole, quarters, model="paper")
    0.0
    """
    return float(_scores(a, b, options).distances[0])


def similarity(a: MelodyLike, b: MelodyLike, **options: Unpack[Options]) -> float:
    """The distance scaled by the melodies' lengths: 1 is identical, and 0 is nothing shared."""
    return float(_scores(a, b, options).similarities[0])


def align(a: MelodyLike, b: MelodyLike, **options: Unpack[Options]) -> "Alignment | TreeAlignment":
    """The optimal trace from `a` to `b` or, for the tree methods, the mapping of their nodes.

    >>> whole, halves = Melody.from_notes([(60, 4)]), Melody.from_notes([(60, 2)] * 2)
    >>> align(whole, halves, model="paper").steps
    (Step(operation='fragmentation', a=range(0, 1), b=range(0, 2), cost=0.0),)
    """
    return align_with(*_prepare(a, b, options, "global"))


def align_with(
    measure: AnyMeasure, a: Melody, b: Melody, backend: Backend
) -> "Alignment | TreeAlignment":
    if isinstance(measure, SequenceMeasure):
        return Tracer(measure, a, b, backend).best()
    from gpualign.engine.trees import EditMeasure

    assert isinstance(measure, EditMeasure)
    return measure.align(a, b, backend)


def plot(alignment: "Alignment | TreeAlignment") -> "Figure":
    """A matplotlib figure of two piano rolls and their trace, or of two trees and their mapping."""
    from gpualign.report.plots import figure_of
    from gpualign.report.trace_picture import trace_scene

    return figure_of(trace_scene(alignment))


def passages(
    a: MelodyLike, b: MelodyLike | None = None, *, top: int = 10, **options: Unpack[Options]
) -> list[Alignment]:
    """The best local alignments that link no pair of notes twice. With no `b`, the repeats in `a`.

    >>> call = [(60, 1), (62, 1), (64, 2), (60, 1)]
    >>> tune = Melody.from_notes([*call, (71, 3), *call])
    >>> [(each.span_a.notes, each.span_b.notes) for each in passages(tune, top=1)]
    [(range(0, 4), range(5, 9))]
    """
    check_top(top)
    a = as_melody(a)
    measure, a, b, backend = _prepare(a, a if b is None else b, options, "local")
    if not isinstance(measure, SequenceMeasure) or measure.mode != "local":
        raise GpualignError("passages need the sequence method and the local mode")
    return list(islice(Tracer(measure, a, b, backend).passages(), top))


def imitations(
    melody: Melody, parts: Sequence[Melody], *, top: int = 10, **options: Unpack[Options]
) -> list[Alignment]:
    """The melody's own repeats, with the passages that other parts play earlier or later."""

    def is_doubling(found: Alignment) -> bool:
        assert found.span_a
        assert found.span_b
        return abs(found.span_a.seconds[0] - found.span_b.seconds[0]) < TOGETHER_SECONDS

    best = passages(melody, top=top, **options)
    for part in parts if len(parts) > 1 else ():
        shared = passages(melody, part, top=top, **options)
        # The part that the melody was taken from would only list its repeats again.
        if shared and not (is_doubling(shared[0]) and shared[0].similarity > 0.5):
            best += (found for found in shared if not is_doubling(found))
    return sorted(best, key=lambda found: -found.quality)[:top]


def motives(
    a: MelodyLike, b: MelodyLike | None = None, *, top: int = 10, **options: Unpack[Options]
) -> "list[Motive]":
    """The subtrees that recur in `a`, exactly or nearly, or that `a` shares with `b`."""
    from gpualign.engine.motives import find_motives
    from gpualign.engine.trees import TreeMeasure

    check_top(top)
    a, options = as_melody(a), {"method": "tree", **options}
    measure, a, other, backend = _prepare(a, a if b is None else b, options, "global")
    if not isinstance(measure, TreeMeasure):
        raise GpualignError("motives need the tree method")
    return find_motives(a, None if b is None else other, measure=measure, backend=backend, top=top)


def _prepare(
    a: MelodyLike, b: MelodyLike, options: Options, mode: Mode
) -> tuple[AnyMeasure, Melody, Melody, Backend]:
    settings, execution = split(options)
    return settings.measure(mode), as_melody(a), as_melody(b), choose_backend(execution.backend, 0)


def _scores(a: MelodyLike, b: MelodyLike, options: Options) -> Scores:
    measure, a, b, backend = _prepare(a, b, options, "global")
    both = measure.encode(Packed.of([a, b]))
    return measure.score(both, both, FIRST_TO_SECOND, backend)
