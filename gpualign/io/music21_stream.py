"""A score from a music21 stream, read as its file would be. music21 is not imported here."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpualign.core.score import Score, TempoMark
from gpualign.io.bars import Bar, Sheet, WrittenNote, key_of, meter_of, place_notes, spelling_of
from gpualign.io.sheets import score_of
from gpualign.support.errors import GpualignError


def from_music21(stream: Any, repeats: bool | None) -> Score:
    """At sounding pitch, with no grace notes, slashes, drums or chord symbols."""
    if stream.getElementsByClass("Score"):
        raise GpualignError("this music21 Opus holds several scores; pass its `.scores`")
    title = getattr(stream.metadata, "bestTitle", None) or ""
    stream = (stream.expandRepeats() if repeats else stream).toSoundingPitch()
    staves = list(stream.getElementsByClass("Part")) or [stream]
    flat = staves[0].flatten()
    bars = _bars_of(staves[0], flat)
    key = flat.getElementsByClass("KeySignature").first()
    sheet = Sheet(
        [getattr(staff, "partName", None) or "" for staff in staves],
        bars,
        key and key_of(key.sharps or 0, getattr(key, "mode", "") == "minor"),
        title,
    )
    for index, staff in enumerate(staves):
        instrument = staff.recurse().getElementsByClass("Instrument").first()
        if instrument is not None and instrument.midiProgram is not None:
            sheet.programs[index] = instrument.midiProgram
        place_notes(_notes_of(staff, index), bars)
    marks = flat.getElementsByClass("MetronomeMark")
    tempos = tuple(TempoMark(float(mark.offset), mark.getQuarterBPM() or 0) for mark in marks)
    return replace(score_of(sheet, repeats=False), tempos=tempos)


def _bars_of(staff: Any, flat: Any) -> list[Bar]:
    """With no measures, each time signature starts a bar."""
    numbers = {float(bar.offset): bar.number for bar in staff.getElementsByClass("Measure")}
    signs = {float(sign.offset): sign for sign in flat.getElementsByClass("TimeSignature")}
    lines, bars, meter, previous = sorted({0.0, *(numbers or signs)}), [], None, None
    for line, end in zip(lines, [*lines[1:], float(flat.highestTime)], strict=True):
        meter = meter_of(signs[line].numerator, signs[line].denominator) if line in signs else meter
        # Both halves of a split bar have its number.
        number = numbers.get(line)
        bars.append(Bar(end - line, meter, number=None if number == previous else number))
        previous = number
    return bars


def _notes_of(staff: Any, index: int) -> Iterator[WrittenNote]:
    """The staff's notes, with onsets from the start of the piece."""
    voices: dict[object, int] = {}
    chords = staff.recurse().notes.getElementsNotOfClass("Harmony")
    for chord in chords:
        onset, site = float(chords.currentHierarchyOffset()), chord.activeSite
        voice = 0
        if "Voice" in site.classes:
            if site not in voices:
                voices |= {each: place for place, each in enumerate(site.activeSite.voices)}
            voice = voices[site]
        for note in getattr(chord, "notes", [chord]):
            if note.isNote and note.notehead != "slash":
                pitch = note.pitch
                sharps = round(pitch.ps) - round(pitch.ps - pitch.alter)
                tied = note.tie is not None and note.tie.type in ("start", "continue")
                length, spelling = float(chord.quarterLength), spelling_of(pitch.step, sharps)
                yield WrittenNote(index, onset, length, round(pitch.ps), tied, voice, spelling)
