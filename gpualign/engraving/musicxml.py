"""Writes one melody as MusicXML."""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm

from lxml.builder import E
from lxml.etree import _Element, tostring

from gpualign.core.notation import TICKS
from gpualign.engraving.pitches import Spelled
from gpualign.engraving.rhythm import Beam
from gpualign.engraving.staff import WHOLE_BAR_REST, Bar, Symbol, staff_of
from gpualign.melody import Melody
from gpualign.support.text import printable

_TYPES = ("breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th")
_ACCIDENTALS = ("flat-flat", "flat", "natural", "sharp", "double-sharp")
_DOCTYPE = (
    '<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 4.0 Partwise//EN" '
    '"http://www.musicxml.org/dtds/partwise.dtd">'
)


def musicxml_bytes(melody: Melody) -> bytes:
    """A score of one part. A melody with no meter is barred in 4/4, as its tables count."""
    spelled = Spelled.of(melody)
    staff = staff_of(melody, range(len(melody)), spelled, exact=True)
    values = {symbol.value for bar in staff.bars for symbol in bar.symbols}
    divisions = lcm(TICKS, *(value.quarters.denominator for value in values))
    tempos, part = list(reversed(melody.tempos)), E.part(id="P1")
    for bar in staff.bars:
        part.append(measure := E.measure(number=str(bar.number)))
        meter = bar.meter
        signs = (
            [E.time(E.beats(str(meter.beats)), E("beat-type", str(meter.unit)))] if meter else []
        )
        if bar is staff.bars[0]:
            mode = E.mode("minor" if spelled.key.minor else "major")
            key = E.key(E.fifths(str(staff.fifths)), mode)
            clef = E.clef(E.sign(staff.clef[0]), E.line(str(staff.clef[1])))
            signs = [E.divisions(str(divisions)), key, *signs, clef]
            if not bar.number:
                measure.set("implicit", "yes")
        measure.extend([E.attributes(*signs)] if signs else [])
        # A late entry follows rests, since a short first bar would be read as a pickup.
        if bar is staff.bars[0] and bar.number and (silence := -int(melody.bar_lines()[0])) > 0:
            measure.append(E.forward(E.duration(str(silence * divisions // TICKS))))
        for at, symbol in enumerate(bar.symbols):
            while tempos and tempos[-1].start <= symbol.tick:
                measure.append(E.sound(tempo=f"{tempos.pop().qpm:.6f}".rstrip("0").rstrip(".")))
            measure.append(_note(bar, at, divisions, staff.stemless))
    part[-1].append(E.barline(E("bar-style", "light-heavy"), location="right"))
    score = E(
        "score-partwise",
        E.work(E("work-title", printable(melody.title or melody.name))),
        E("part-list", E("score-part", E("part-name", printable(melody.part)), id="P1")),
        part,
        version="4.0",
    )
    return bytes(
        tostring(score, xml_declaration=True, encoding="UTF-8", doctype=_DOCTYPE, pretty_print=True)
    )


def _note(bar: Bar, at: int, divisions: int, stemless: bool) -> _Element:
    symbol = bar.symbols[at]
    value, pitch = symbol.value, symbol.pitch
    if value is WHOLE_BAR_REST:
        duration = Fraction(bar.ticks, TICKS) * divisions
        return E.note(E.rest(measure="yes"), E.duration(str(duration)))
    head = E.rest()
    if pitch:
        alter = [E.alter(str(pitch.alteration))] * bool(pitch.alteration)
        head = E.pitch(E.step(pitch.letter), *alter, E.octave(str(pitch.octave)))
    ties = ["stop"] * symbol.tied_from + ["start"] * symbol.tied_on
    note = E.note(
        head,
        E.duration(str(value.quarters * divisions)),
        *(E.tie(type=tie) for tie in ties),
        E.type(_TYPES[value.flags + 3]),
        *(E.dot() for _ in range(value.dots)),
    )
    if pitch and symbol.accidental:
        note.append(E.accidental(_ACCIDENTALS[pitch.alteration + 2]))
    notations = [E.tied(type=tie) for tie in ties]
    if tuplet := value.tuplet:
        actual, normal = (
            E("actual-notes", str(tuplet.actual)),
            E("normal-notes", str(tuplet.normal)),
        )
        note.append(E("time-modification", actual, normal))
        before, after = _sharing(bar.symbols, at, tuplet)
        notations += [E.tuplet(type="start")] * (not before) + [E.tuplet(type="stop")] * (not after)
    note.extend([E.stem("none")] * bool(stemless and pitch))
    for beam in (group for group in value.groups if isinstance(group, Beam)):
        before, after = _sharing(bar.symbols, at, beam)
        for level in range(1, value.flags + 1):
            left, right = (bool(each and each.value.flags >= level) for each in (before, after))
            hook = "backward hook" if before else "forward hook"
            kind = ("continue" if right else "end") if left else "begin" if right else hook
            note.append(E.beam(kind, number=str(level)))
    note.extend([E.notations(*notations)] if notations else [])
    return note


def _sharing(symbols: Sequence[Symbol], at: int, group: object) -> list[Symbol | None]:
    """The symbols on either side, if they are in this beam or tuplet too."""
    return [
        symbols[n] if 0 <= n < len(symbols) and group in symbols[n].value.groups else None
        for n in (at - 1, at + 1)
    ]
