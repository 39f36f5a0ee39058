"""What the tokens other than notes, bar lines and fields do to a voice."""

import re

from gpualign.io.abc.tokens import chord_of, labelled_volta, sign_of
from gpualign.io.abc.voice import Voice
from gpualign.support.errors import GpualignError


def write_mark(voice: Voice, kind: str, text: str) -> None:
    """`kind` names a group of `tokens.TOKEN`."""
    match kind:
        case "bracket" if volta := labelled_volta(text):
            voice.start_ending(volta)
        case "text" | "decoration" | "direction" | "bracket":
            if sign := sign_of(text):
                voice.add_sign(sign)
        case "broken":
            voice.break_rhythm(text)
        case "tie":
            voice.tie()
        case "tuplet":
            voice.start_tuplet(text)
        case "grace" if re.search(r"[\^_=][A-Ga-g]", text):
            # A grace note takes no time, but its accidental lasts through the bar.
            for pitch in chord_of(f"[{text[1:-1]}]").pitches:
                voice.sharps_on(pitch)
        case "overlay" if text == "(&" and not voice.span:
            voice.open_span()
        case "overlay" if text == "&)" and voice.span:
            voice.close_span(voice.span)
        case "overlay" if text == "&" and voice.span:
            voice.restart_span(voice.span)
        case "overlay" if not voice.span and set(text) == {"&"}:
            voice.overlay(len(text))
        case "bar_rest":
            voice.rest_bars(int(text[1:] or 1))
        case "stray" | "overlay":
            raise GpualignError(f"{text!r} is out of place, or opens something that is not closed")
