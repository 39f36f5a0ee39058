"""Splits an ABC file into tunes, and strips each down to its written notes.

abc2midi performs a tune: it strums chord symbols, plays ornaments, swings hornpipes, and obeys
directives, some of which open other files. So it gets only what the patterns here let through.
"""

import re
import unicodedata
from collections.abc import Iterator

from gpualign.errors import GpualignError
from gpualign.io.bars import checked_turns, meter_of
from gpualign.notation import Key, Meter, semitones_above_c

BAR_CONTROL, VOICE_CONTROL = 102, 103
"""Unassigned MIDI controllers, which carry each bar's meter and each track's voice through."""

MAX_PARTS = 1000
MAX_VOICES = 30

_FIELD = re.compile(r"([A-Za-z+]):(?![|:])\s*(.*)")
_DIRECTIVE = re.compile(
    r"(?:%%|I:\s*)(propagate-accidentals (?:not|octave|pitch)|MIDI (?:channel 10|r?transpose -?\d\d?))\b"
)
_PITCH = r"(?:\^\^?|__?|=)?[A-Ga-g][,']{0,6}"
_PASSES = r"\d+(?:[-,]\d+)*"
_TOKEN = re.compile(
    rf"""
    (?P<silent> "[^"]*"? | \{{[^{{}}|]*\}} | ![^\s!|:\[]*! | \+(?:f+|[^\s+|]*[h-zH-Z.<>\d][^\s+|]*)\+ )
    | \[(?P<field> [A-Za-z]:[^\[\]]* )\]
    | (?P<bar> (?: \[?:*\|[|:\]]* | ::+ ) (?:[ ]?{_PASSES})? | \[{_PASSES} )
    | (?P<sound> (?:{_PITCH}|[zxZX]) [\d/]* | \(\d[\d:]* | \[ )
    | (?P<joint> \][\d/]* | [-<>&] )
    | (?P<old_chord> \+(?:{_PITCH}[\d/]*)+\+ )
    """,
    re.VERBOSE,
)
_ACCENTS = dict(zip("`'^~\"", "\u0300\u0301\u0302\u0303\u0308", strict=True))


def split_tunes(text: str) -> Iterator[list[str]]:
    """The lines of each tune, led by the defaults that the head of the file sets."""
    text = re.sub(r"\r\n?", "\n", text)
    head, *tunes = re.split(r"(?m)^[ \t\ufeff]*X[ \t]*:(?![|:]).*", text)
    if not tunes and re.search(r"(?m)^[ \t]*K:", head):
        head, tunes = "", [head]
    lines = head.split("\n")
    defaults = [line for line in lines if line.startswith(("L:", "M:", "%%propagate"))]
    for tune in tunes:
        yield [*defaults[-10:], *_without_prose(tune.strip().split("\n"))]


def _without_prose(lines: list[str]) -> Iterator[str]:
    """By the standard an empty line ends a tune, but people also leave them between its lines."""
    after_gap = in_text = False
    for line in map(str.strip, lines):
        if line.startswith(("%%begin", "%%end")):
            in_text = line.startswith("%%begin")
        elif directive := _DIRECTIVE.match(" ".join(line.split())):
            yield f"%%{directive[1]}"
        elif not line:
            after_gap = True
        elif not in_text and (code := re.split(r"(?<!\\)%", line)[0].strip()):
            has_words = re.search("[h-t]", _TOKEN.sub("", code))
            if _FIELD.match(code) or not after_gap or ("|" in code and not has_words):
                yield code


class PlainTune:
    """One tune, as `text` for abc2midi, with the facts that would not survive the trip."""

    def __init__(self, lines: list[str], *, repeats: bool) -> None:
        self.title = ""
        self.signature: Key | None = None
        self.meters: list[Meter | None] = [None]
        """What each value of `BAR_CONTROL` stands for."""
        self.voices: dict[str, str] = {}
        """The name of each voice by its ID, in the order of the values of `VOICE_CONTROL`."""
        self._repeats = repeats
        self._out = ["X:1\n"]
        self._in_body = False
        self._meter = self._voice = 0
        self._bar_is_empty = True
        self._form = ""
        self._labels: set[str] = set()
        for line in lines:
            if line.startswith("%%"):
                self._out.append(f"\n{line}\n")
            elif field := _FIELD.match(line):
                self._add_field(field[1], field[2])
            elif self._in_body:
                self._add_music(line)
        if not self._in_body:
            raise GpualignError("no K: line, which must end the header of a tune")
        if repeats and (form := _parts_played(self._form, self._labels)):
            self._out.insert(1, f"P:{form}\n")
        # An empty line would end the tune.
        self.text = re.sub(r"\n\s*\n", "\n", "".join(self._out))
        if found := re.search(r"\d{5}|/{8}|/0", self.text):
            raise GpualignError(f"a length or count is out of range: {found[0]}")

    def _add_field(self, name: str, value: str) -> None:
        plain = re.sub(r'"[^"]*"|[^A-Za-z\d #^_=/+-]', " ", value).strip()[:80]
        if name == "T":
            self.title = self.title or _unescaped(value)
        elif name == "M":
            self._add_meter(value)
        elif name == "K":
            self._add_key(plain)
        elif name == "V" and value:
            self._add_voice(value, plain)
        elif name in "LQ" and re.search(r"[1-9]", plain):
            self._out.append(f"\n{name}:{plain}\n")
        elif name == "P" and not self._in_body:
            self._form = value
        elif name == "P" and self._repeats and re.match("[A-Z]", value):
            self._labels.add(value[0])
            self._out.append(f"\nP:{value[0]}\n")

    def _add_meter(self, value: str) -> None:
        value = {"C": "4/4", "C|": "2/2"}.get(value.strip().upper(), value)
        found = re.match(r"\(?(\d\d?(?:\+\d\d?)*)\)?/(\d\d?)", value.replace(" ", ""))
        meter = meter_of(sum(map(int, found[1].split("+"))), int(found[2])) if found else None
        if meter not in self.meters:
            self.meters.append(meter)
        self._meter = self.meters.index(meter)
        self._out.append(f"\nM:{meter or 'none'}\n")

    def _add_key(self, value: str) -> None:
        self._out.append(f"\nK:{value or 'none'}\n")
        if not self._in_body:
            self._out.append("%%MIDI ratio 3 1\n%%MIDI chordattack 0\n")
        self._in_body = True
        self.signature = self.signature or _key_in(value)

    def _add_voice(self, value: str, plain: str) -> None:
        label = value.split()[0]
        name = re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', value)
        self.voices[label] = (
            _unescaped(name[1] or name[2] or "") if name else self.voices.get(label, label)
        )
        if len(self.voices) > MAX_VOICES:
            raise GpualignError(f"the tune is over the limit of {MAX_VOICES} voices")
        self._voice = list(self.voices).index(label) if self._in_body else 0
        settings = re.findall(r"\b(?:clef|octave|transpose|shift|sound)=\S+|\b\w+[-+]8\b", plain)
        self._out.append(f"\nV:{list(self.voices).index(label) + 1} {' '.join(settings)}\n")

    def _add_music(self, line: str) -> None:
        for token in _TOKEN.finditer(line):
            kind, text = token.lastgroup, token[0]
            if kind == "field":
                self._add_field(text[1], text[3:-1].strip())
            elif kind == "bar":
                self._out.append(_plain_bar(text) if self._repeats else "|")
                self._bar_is_empty = True
            elif kind != "silent":
                if kind != "joint" and self._bar_is_empty:
                    self._out.append(
                        f"[I:MIDI control {BAR_CONTROL} {self._meter}]"
                        f"[I:MIDI control {VOICE_CONTROL} {self._voice}]"
                    )
                    self._bar_is_empty = False
                self._out.append(f"[{text[1:-1]}]" if kind == "old_chord" else text)


def _plain_bar(text: str) -> str:
    """One of the few spellings of a bar line and an ending that abc2midi knows."""
    line = text.rstrip("0123456789,-")
    line, passes = line.strip(), text[len(line) :]
    for turn in re.findall(r"\d{1,9}", passes):
        checked_turns(int(turn))
    closes, opens = line.lstrip("[").startswith(":"), line.endswith(":")
    if closes or opens:
        line = "::" if closes and opens else ":|" if closes else "|:"
    else:
        line = {"[": "", "|": "|"}.get(line, "||")
    return f" {line} [{passes[:30]} " if passes else f" {line} "


def _parts_played(form: str, labels: set[str]) -> str:
    """Spell out an order of parts such as `A(BC)2`; nothing if it is a remark or names no parts."""
    form = re.sub(r"[.\s]", "", form)
    if not re.fullmatch(r"[A-Z\d()]+", form) or not set(re.findall("[A-Z]", form)) <= labels:
        return ""
    groups = [""]
    for item, count in re.findall(r"([A-Z()])(\d{0,9})", form):
        if item == "(":
            groups.append("")
            continue
        played = item if item != ")" else groups.pop() if len(groups) > 1 else ""
        groups[-1] += played * checked_turns(int(count or 1))
        if len(groups[-1]) > MAX_PARTS:
            raise GpualignError(f"the P: line is over the limit of {MAX_PARTS:,} parts")
    return groups[0]


def _key_in(value: str) -> Key | None:
    """The tonic that sounds. A mode counts as minor if its third is minor."""
    found = re.match(r"([A-G][#b]?) *(?i:(m\b|min|aeo|dor|phr|loc))?", value)
    shift = re.search(r"\btranspose=([-+]?\d+)", value)
    if not found:
        return None
    return Key((semitones_above_c(found[1]) + (int(shift[1]) if shift else 0)) % 12, bool(found[2]))


def _unescaped(text: str) -> str:
    text = re.sub(r"""\\([`'^~"])([A-Za-z])""", lambda found: found[2] + _ACCENTS[found[1]], text)
    return unicodedata.normalize("NFC", re.sub(r"\\([%&])", r"\1", text))
