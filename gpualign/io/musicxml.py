"""MusicXML, plain or compressed. partitura times the notes; meters and repeats are read here."""

import io
import re
import warnings
import zipfile
from bisect import bisect_right
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gpualign.core.notation import TICKS, Key
from gpualign.io.bars import Bar, Sheet, WrittenNote, key_of, meter_of
from gpualign.support.errors import GpualignError
from gpualign.support.table_reader import number_in

MAX_XML_BYTES = 64 << 20
MAX_XML_NOTES = 200_000

_FIFTHS_ABOVE_TONIC = {
    "lydian": 1,
    "mixolydian": -1,
    "dorian": -2,
    "minor": -3,
    "aeolian": -3,
    "phrygian": -4,
    "locrian": -5,
}
_TIMED = ("note", "backup", "forward", "attributes")
_RANGES = {
    "divisions": (1, 10**8),
    "duration": (0, 10**10),
    "alter": (-3, 3),
    "octave": (0, 9),
    "staff": (1, 99),
    "chromatic": (-127, 127),
}


def parse_musicxml(data: bytes) -> Sheet:
    """The score, at sounding pitch."""
    root = _parsed(_unzipped(data) if data.startswith(b"PK") else data)
    if root.tag == "score-timewise":
        raise GpualignError("timewise MusicXML is not read; export the score as partwise")
    if root.tag != "score-partwise":
        raise GpualignError("not a MusicXML score")
    if len(root.findall("part/measure/note")) > MAX_XML_NOTES:
        raise GpualignError(f"the score is over the limit of {MAX_XML_NOTES:,} notes and rests")
    titles = (root.findtext(path, "").strip() for path in ("work/work-title", "movement-title"))
    sheet = Sheet([], [], title=", ".join(dict.fromkeys(filter(None, titles))))
    try:
        for part in root.iterfind("part"):
            measures = part.findall("measure")
            sheet.bars += [Bar() for _ in measures[len(sheet.bars) :]]
            _read_signs(measures, sheet.bars)
            sheet.signature = sheet.signature or _key_of(part)
            _keep_only_notes(measures)
        for part in _load(root):
            _add_part(part, sheet)
    except GpualignError:
        raise
    except Exception as error:  # partitura raises many kinds of exception.
        cause = " ".join(str(error).split())[:100]
        raise GpualignError(f"damaged MusicXML ({type(error).__name__}: {cause})") from None
    for bar in sheet.bars:
        # An empty measure is a bar's rest.
        bar.length = bar.length or (bar.meter.bar_ticks / TICKS if bar.meter else 0)
    return sheet


def _parsed(data: bytes) -> Element:
    try:
        return ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise GpualignError(f"not valid XML: {error}") from None


def _unzipped(data: bytes) -> bytes:
    def read(name: str) -> bytes:
        member = archive.getinfo(name)
        # Other methods cannot limit their output, and MusicXML does not allow them.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise GpualignError("the .mxl file is not compressed with deflate")
        if member.file_size > MAX_XML_BYTES:
            raise GpualignError(
                f"unpacked, the score is over the limit of {MAX_XML_BYTES >> 20} MiB"
            )
        with archive.open(member) as stream:
            return stream.read(member.file_size)

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "META-INF/container.xml" in archive.namelist():
                rootfiles = _parsed(read("META-INF/container.xml")).iterfind(".//{*}rootfile")
                return read(next(rootfiles).attrib["full-path"])
            return read(next(name for name in archive.namelist() if name.endswith("xml")))
    except GpualignError:
        raise
    except Exception:  # zipfile and zlib raise about ten kinds of exception.
        raise GpualignError("the .mxl archive is damaged or holds no score") from None


def _read_signs(measures: list[Element], bars: list[Bar]) -> None:
    endings: frozenset[int] = frozenset()
    meter = None
    for measure, bar in zip(measures, bars, strict=False):
        if (time := measure.find("attributes/time")) is not None:
            beats = sum(map(int, re.findall(r"\d+", time.findtext("beats", ""))))
            meter = meter_of(beats, int(time.findtext("beat-type") or 0))
        bar.meter = bar.meter or meter
        for repeat in measure.iterfind("barline/repeat"):
            if repeat.get("direction") == "forward":
                bar.opens_repeat = True
            else:
                bar.passes = max(int(repeat.get("times", 2)), 2)
        if (ending := measure.find("barline/ending[@type='start']")) is not None:
            endings = frozenset(map(int, re.findall(r"\d+", ending.get("number", ""))))
        bar.endings |= endings
        if bar.passes > 1 or any(e.get("type") != "start" for e in measure.iter("ending")):
            endings = frozenset()
        for sound in measure.iter("sound"):
            bar.signs |= {sign for sign, value in sound.items() if value != "no"}
            bar.qpm = bar.qpm or float(sound.get("tempo", 0))


def _key_of(part: Element) -> Key | None:
    key = part.find("measure/attributes/key[fifths]")
    if key is None or part.find(".//pitch") is None:
        return None
    above = _FIFTHS_ABOVE_TONIC.get(key.findtext("mode", ""), 0)
    tonic = key_of(int(key.findtext("fifths", "")) - above).tonic
    return Key((tonic + int(part.findtext(".//transpose/chromatic", "0"))) % 12, above < -1)


def _keep_only_notes(measures: list[Element]) -> None:
    """Strip the elements that partitura does not need, and normalise those it would misread."""
    for measure in measures:
        measure[:] = [e for e in measure if e.tag in _TIMED and e.find("grace") is None]
        for note in measure.iterfind("note"):
            kept = ["chord", "duration", "staff", "tie"]
            # Cue notes belong to another player, so they become rests.
            kept += ["pitch"] * (note.find("cue") is None)
            note[:] = [child for child in note if child.tag in kept]
        for attributes in measure.iterfind("attributes"):
            attributes[:] = [e for e in attributes if e.tag in ("divisions", "transpose")]
        for shift in measure.iterfind("attributes/transpose"):
            semitones = int(shift.findtext("chromatic", "0"))
            semitones += 12 * int(shift.findtext("octave-change", "0"))
            shift.clear()
            ElementTree.SubElement(shift, "chromatic").text = str(semitones)
        for element in measure.iter():
            if element.tag in _RANGES:
                element.text = str(_whole_number(element))


def _whole_number(element: Element) -> int:
    """Validate a value, since times over 64 bits crash partitura. Microtones are rounded."""
    text, (least, most) = (element.text or "").strip(), _RANGES[element.tag]
    number = number_in(text)
    if number is None or not least <= number <= most or (number % 1 and element.tag != "alter"):
        raise GpualignError(
            f"<{element.tag}> holds {text[:20]!r}, not a whole number from {least} to {most:,}"
        )
    return round(number)


def _load(root: Element) -> Any:
    with warnings.catch_warnings(action="ignore"):
        try:
            from partitura import load_musicxml
        except ImportError:
            raise GpualignError(
                'MusicXML needs the scores extra: run pip install ".[scores]" in the gpualign '
                "checkout, or pip install partitura"
            ) from None
        return load_musicxml(io.BytesIO(ElementTree.tostring(root))).parts


def _add_part(part: Any, sheet: Sheet) -> None:
    from partitura.score import Note, Transposition

    measures = part.measures
    starts = [measure.start.t for measure in measures]
    quarters = [measure.start.quarter for measure in measures]
    for measure, quarter, bar in zip(measures, quarters, sheet.bars, strict=False):
        bar.length = max(bar.length, (measure.end.t - measure.start.t) / quarter)
    shifts = list(part.iter_all(Transposition))
    notes = list(part.iter_all(Note))
    numbers = sorted({note.staff for note in notes})
    for note in notes:
        at = bisect_right(starts, note.start.t) - 1
        shift = bisect_right(shifts, note.start.t, key=lambda shift: shift.start.t)
        pitch = note.midi_pitch + (shifts[shift - 1].chromatic if shift else 0)
        onset, length = (note.start.t - starts[at]) / quarters[at], note.duration / quarters[at]
        staff = len(sheet.staves) + numbers.index(note.staff)
        sheet.bars[at].notes.append(
            WrittenNote(staff, onset, length, pitch, note.tie_next is not None)
        )
    name = (part.part_name or "").strip()
    sheet.staves += [name if len(numbers) == 1 else f"{name} staff {n}".strip() for n in numbers]
