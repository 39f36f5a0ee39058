"""The `m:` field. A macro that plays an ornament is passed over, so the written note remains."""

import re

from gpualign.io.abc.fields import Style
from gpualign.io.abc.marks import write_mark
from gpualign.io.abc.tokens import TOKEN, chord_of
from gpualign.io.abc.voice import Voice
from gpualign.io.bars import HALF_TICK
from gpualign.support.errors import GpualignError

_ORNAMENT = re.compile(r"[~.H-Wh-w]([A-Ga-gn][,'\d/]*) *=([^|:]*)")
# In a transposing macro, n is the written note and the letters round it are its neighbours.
_NEIGHBOURS = str.maketrans("hijklmnopqrst", "DEFGABcdefgab")


def check_macro(value: str) -> None:
    """An ornament decorates one note, sounds that note, and takes as long as it."""
    if found := _ORNAMENT.fullmatch(value):
        steps = _NEIGHBOURS if found[1][0] == "n" else {}
        written, played = (_voice_of(text.translate(steps)) for text in found.groups())
        notes = (*written.bars[0].notes, *played.bars[0].notes)
        principal, *letters = (note.spelling % 7 for note in notes)
        if principal in letters and abs(written.now - played.now) < HALF_TICK:
            return
    raise GpualignError(f"the macro {value[:40]!r} is not an ornament; write its notes out")


def _voice_of(music: str) -> Voice:
    voice = Voice(0, Style(unit=1.0))
    for token in TOKEN.finditer(music):
        if (kind := token.lastgroup) in ("note", "chord"):
            voice.add_chord(chord_of(token[kind]))
        elif kind in ("tuplet", "broken"):
            write_mark(voice, kind, token[kind])
    return voice
