"""What a line of a page opens to: the music in each view, and the buttons that play it."""

from typing import NamedTuple

from markupsafe import Markup

from gpualign.display.page.rendering import fragment
from gpualign.display.page.sounds import Sound, duet_of, sound_of
from gpualign.engraving.svg import systems_of
from gpualign.engraving.synopsis import Synopsis
from gpualign.melody import Melody
from gpualign.methods.sequence.piano_roll import piano_rolls
from gpualign.methods.trace import Trace
from gpualign.support.errors import GpualignError
from gpualign.support.picture import Picture

WIDTHS = {"wide": 960, "narrow": 380}
"""Systems are wrapped for a laptop and for a phone, and the style sheet shows one or the other."""

Views = dict[str, dict[str, list[str]]]
"""SVGs by view and by screen."""


class Figure(NamedTuple):
    html: Markup
    notes: int = 0


def trace_figure(trace: Trace, symbols: int, *, names: tuple[str, str] = ("", "")) -> Figure:
    """Of at most about so many notes and bars. The melodies' own names stand in for `names`."""
    upper, lower = names[0] or name_of(trace.a), names[1] or name_of(trace.b)
    try:
        whole = trace.synopsis()
        parts = [whole] if whole else [Synopsis.of(trace.a), Synopsis.of(trace.b)]
        parts = [part.opening(symbols) for part in parts]
    except GpualignError as error:
        return unshown(error)
    if not whole:
        if any(part.links_left_out for part in parts):
            return message("These trees are too large for the page; gpualign compare draws them.")
        sounds = [(upper, sound_of(parts[0], 0)), (lower, sound_of(parts[1], 0))]
        return _figure(parts[0], sounds, {"Trees": {"scrolling": [trace.picture().svg()]}})
    (synopsis,), pace = parts, whole.paces[0]
    sounds = [(upper, sound_of(synopsis, 0)), (lower, sound_of(synopsis, 1))]
    sounds += [("Together", duet)] if (duet := duet_of(synopsis)) else []
    rolls = {s: [roll.svg() for roll in piano_rolls(synopsis, w)] for s, w in WIDTHS.items()}
    caption = ", ".join(filter(None, [f"{upper} above", synopsis.transposition]))
    caption += f"; note values ×{pace:.3g} below" * (pace != 1 and not trace.a.untimed)
    return _figure(synopsis, sounds, {"Notation": _staves(synopsis), "Piano roll": rolls}, caption)


def melody_figure(
    melody: Melody,
    symbols: int,
    *,
    name: str,
    notes: range | None = None,
    tree: Picture | None = None,
) -> Figure:
    try:
        synopsis = Synopsis.of(melody, notes).opening(symbols)
    except GpualignError as error:
        return unshown(error)
    trees = {"Tree": {"scrolling": [tree.svg()]}} if tree else {}
    return _figure(
        synopsis, [(name, sound_of(synopsis, 0))], {"Notation": _staves(synopsis)} | trees
    )


def message(text: str) -> Figure:
    return Figure(Markup('<p class="remark">{}</p>').format(text))


def unshown(error: GpualignError) -> Figure:
    return message(f"The music is not shown: {error}.")


def name_of(melody: Melody) -> str:
    return melody.title or melody.name or "untitled"


def _staves(synopsis: Synopsis) -> dict[str, list[str]]:
    return {screen: [systems_of(synopsis, width).svg()] for screen, width in WIDTHS.items()}


def _figure(
    synopsis: Synopsis, sounds: list[tuple[str, Sound]], views: Views, caption: str = ""
) -> Figure:
    html = fragment("figure.html", synopsis=synopsis, sounds=sounds, views=views, caption=caption)
    return Figure(html, sum(len(sound) for _, sound in sounds[:2]))
