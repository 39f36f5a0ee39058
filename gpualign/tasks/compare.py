"""One pair of melodies: how far apart they are, and why."""

from typing import TYPE_CHECKING, Unpack, cast

from gpualign.backends import Mode, choose_backend
from gpualign.backends.base import Backend
from gpualign.backends.selection import ONLY_PAIR, Keep
from gpualign.core.packed import Packed
from gpualign.corpus.loading import MelodyLike, as_melody
from gpualign.melody import Melody
from gpualign.methods import method_for
from gpualign.methods.base import AnyMethod
from gpualign.methods.trace import Trace
from gpualign.methods.tree import TreeOptions
from gpualign.support.options import public
from gpualign.support.progress import progress
from gpualign.tasks.options import PairOptions
from gpualign.tasks.untimed import for_untimed

if TYPE_CHECKING:
    from gpualign.methods.tree.method import TreeEdit
    from gpualign.methods.tree.node import Node

FIRST_TO_SECOND = ONLY_PAIR._replace(columns=ONLY_PAIR.columns + 1)


@public
def distance(a: MelodyLike, b: MelodyLike, **options: Unpack[PairOptions]) -> float:
    """The exact distance between two melodies. The mode is `global` unless given.

    Parameters
    ----------
    a, b : Melody, or whatever `load` takes

    Returns
    -------
    float

    Examples
    --------
    >>> distance("C4:4", "C4 C4 C4 C4", model="paper")
    0.0
    """
    return _score(a, b, options, Keep(dense="distances"))


@public
def similarity(a: MelodyLike, b: MelodyLike, **options: Unpack[PairOptions]) -> float:
    """The distance, scaled by the melodies' lengths. The mode is `global` unless given.

    Parameters
    ----------
    a, b : Melody, or whatever `load` takes

    Returns
    -------
    float
        1 is identical, and 0 is nothing shared.
    """
    return _score(a, b, options, Keep(dense="similarities"))


@public
def align(a: MelodyLike, b: MelodyLike, **options: Unpack[PairOptions]) -> Trace:
    """The optimal trace from one melody to another. The mode is `global` unless given.

    Parameters
    ----------
    a, b : Melody, or whatever `load` takes

    Returns
    -------
    Alignment or TreeAlignment

    Examples
    --------
    >>> align("C4:4", "C4:2 C4:2", model="paper").steps
    (Step(operation='fragmentation', a=range(0, 1), b=range(0, 2), cost=0.0),)
    """
    method, a, b, backend = prepared(a, b, options)
    with progress("Tracing", None):
        return method.align(a, b, backend)


@public
def compare(a: MelodyLike, b: MelodyLike, **options: Unpack[PairOptions]) -> Trace:
    """Like `align`, but as in `search` the mode is `auto` unless given.

    Parameters
    ----------
    a, b : Melody, or whatever `load` takes

    Returns
    -------
    Alignment or TreeAlignment
    """
    options.setdefault("mode", "auto")
    return align(a, b, **options)


@public
def metric_tree(melody: MelodyLike, **options: Unpack[TreeOptions]) -> "Node":
    """The tree that the tree method compares.

    Parameters
    ----------
    melody : Melody, or whatever `load` takes

    Returns
    -------
    Node
        The root, whose children are the bars.

    Examples
    --------
    >>> print(metric_tree(Melody.from_notes("C4 D:1/2 E:1/2 F:2", meter="4/4"), labels="pitch"))
    (((C4 (D4 E4)) F4))
    """
    method = cast("TreeEdit", method_for({"method": "tree", **options}))
    return method.tree_of(as_melody(melody, {}))[1][-1]


def prepared(
    a: MelodyLike, b: MelodyLike, options: PairOptions, mode: Mode = "global"
) -> tuple[AnyMethod, Melody, Melody, Backend]:
    first = as_melody(a, options)
    a, b = first, first if b is a else as_melody(b, options)
    method = method_for(for_untimed(options) if a.untimed or b.untimed else options, mode)
    return method, a, b, choose_backend(options.get("backend"), method.kernels)


def _score(a: MelodyLike, b: MelodyLike, options: PairOptions, keep: Keep) -> float:
    method, a, b, backend = prepared(a, b, options)
    both = method.encode(Packed.of([a, b]))
    return float(method.search(both, both, FIRST_TO_SECOND, keep, backend)[0])
