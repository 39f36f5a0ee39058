"""Results in staff notation."""

from typing import Any

from gpualign.corpus.loading import as_melody
from gpualign.engraving.svg import WIDTH, captioned
from gpualign.engraving.synopsis import Synopsis
from gpualign.melody import Melody
from gpualign.methods.sequence.alignment import Alignment
from gpualign.methods.trace import Trace
from gpualign.support.errors import GpualignError

WIDTHS = range(300, 10_001)


class Engraving(str):
    """The text of an SVG document. In a notebook it draws itself."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


def engrave(result: Any, *, width: int = WIDTH) -> Engraving:
    """Write a melody on a staff, or an alignment on two staves with the differences in colour.

    Linked notes stand one above the other, and the upper staff is transposed to the pitch of the
    lower one.

    Parameters
    ----------
    result : Alignment, Hit, Occurrence, Melody, or whatever `load` takes
    width : int, default 960
        The pixels at which the music is wrapped into systems.

    Returns
    -------
    str
        An SVG document, which draws itself in a notebook.

    Examples
    --------
    >>> engrave("C4 E G:2").count('class="note ')
    3
    """
    if not isinstance(width, int) or width not in WIDTHS:
        raise GpualignError(f"width must be from {WIDTHS[0]} to {WIDTHS[-1]} pixels")
    result = getattr(result, "alignment", result)
    if not isinstance(result, Trace):
        return Engraving(captioned(Synopsis.of(as_melody(result, {})), width))
    if synopsis := result.synopsis():
        return Engraving(captioned(synopsis, width, result.summary()))
    raise GpualignError("only the sequence method links notes, so only it has a pair to engrave")


def has_notation(result: object) -> bool:
    return isinstance(getattr(result, "alignment", result), Melody | Alignment)
