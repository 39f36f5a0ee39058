"""Rewrites an ABC tune so that abc2midi plays exactly what is written.

Left alone, abc2midi strums chord symbols, plays ornaments, swings hornpipes and obeys directives,
some of which open other files. It is therefore given only the tokens recognised here.

MIDI has no bar lines. To recover them after repeats and parts are unfolded, each tune is converted
with a "ruler": a copy of its rhythm in which the pitch of each bar's first note encodes the meter.
"""

import re

from gpualign.core.notation import Key, Meter
from gpualign.io.abc import text as abc_text
from gpualign.support.errors import GpualignError

VOICE_CONTROL = 102
"""An unassigned MIDI controller, which carries the number of each track's voice."""

MAX_VOICES = 25
MAX_CHARACTERS = 500_000

_BAR_NOTES = {
    72 + 12 * octave + step: letter + "'" * octave
    for octave in range(4)
    for letter, step in zip("cdefgab", (0, 2, 4, 5, 7, 9, 11), strict=True)
}
_OTHER_NOTE = "C"
_AS_WRITTEN = "%%MIDI ratio 3 1\n%%MIDI chordattack 0\n"
_VOICE_SETTING = re.compile(r"\b(?:clef|octave|transpose|shift|sound)=\S+|\b\w+[-+]8\b")


class PlainTune:
    """`text` holds the ruler (X:1) and the tune (X:2). Other attributes keep what MIDI loses."""

    def __init__(self, lines: list[str], *, repeats: bool) -> None:
        if sum(map(len, lines)) > MAX_CHARACTERS:
            raise GpualignError(f"the tune is over the limit of {MAX_CHARACTERS:,} characters")
        self.title = ""
        self.signature: Key | None = None
        self.meters: dict[int, Meter | None] = {}
        """The meter encoded by each pitch that starts a bar of the ruler."""
        self.voices: dict[str, str] = {}
        """The name of each voice by its ID, in the order of their numbers."""
        self._repeats = repeats
        self._pairs: list[tuple[str, str]] = []
        self._in_body = False
        self._bar_is_empty = True
        self._bar_pitch = self._pitch_for(None)
        self._form = ""
        self._labels: set[str] = set()
        self._voice = ""
        self._second_endings: dict[str, int | None] = {}
        """For each voice after a second ending, the index of the double bar that closed it."""
        for line in lines:
            if line.startswith("%%"):
                self._write(f"\n{line}\n", ruler="")
            elif field := abc_text.FIELD.match(line):
                self._add_field(field[1], field[2])
            elif self._in_body:
                self._add_music(line)
        if not self._in_body:
            raise GpualignError("no K: line, which must end the header of a tune")
        form = abc_text.expanded_form(self._form, self._labels) if repeats else ""
        head = f"P:{form}\n" if form else ""
        ruler, tune = (
            # An empty line would end the tune.
            re.sub(r"\n\s*\n", "\n", f"X:{number}\n{head}{''.join(pieces)}\n")
            for number, pieces in enumerate(zip(*self._pairs, strict=True), 1)
        )
        self.text = f"{ruler}\n{tune}"
        if found := re.search(r"\d{5}|/{8}|/0", tune):
            raise GpualignError(f"a length or count is out of range: {found[0]}")

    def _write(self, text: str, *, ruler: str | None = None) -> None:
        self._pairs.append((text if ruler is None else ruler, text))

    def _pitch_for(self, meter: Meter | None) -> int:
        for pitch in _BAR_NOTES:
            if self.meters.setdefault(pitch, meter) == meter:
                return pitch
        return min(_BAR_NOTES)

    def _add_field(self, name: str, value: str) -> None:
        value = abc_text.normalised_key(value) if name == "K" else value
        plain = re.sub(r'"[^"]*"|[^A-Za-z0-9 #^_=/+-]', " ", value).strip()[:80]
        if name == "T":
            self.title = self.title or abc_text.unescaped(value)
        elif name == "M":
            meter = abc_text.meter_in(value)
            self._bar_pitch = self._pitch_for(meter)
            self._write(f"\nM:{meter or 'none'}\n")
        elif name == "K":
            self._write(f"\nK:{plain or 'none'}\n", ruler="\nK:C\n")
            self._write("" if self._in_body else _AS_WRITTEN)
            self._in_body = True
            self.signature = self.signature or abc_text.key_in(plain)
        elif name == "V" and value:
            self._add_voice(value, _VOICE_SETTING.findall(plain))
        elif name in "LQ" and re.search(r"[1-9]", plain):
            self._write(f"\n{name}:{re.sub(' */ *', '/', plain)}\n")
        elif name in "PY" and not self._in_body:
            # Jukedeck's edition of the Nottingham tunes gives the order of parts under Y:.
            self._form = value
        elif name == "P" and self._repeats and re.match("[A-Z]", value):
            self._labels.add(value[0])
            self._second_endings.clear()
            self._write(f"\nP:{value[0]}\n")

    def _add_voice(self, value: str, settings: list[str]) -> None:
        label = self._voice = value.split()[0]
        self.voices.setdefault(label, label)
        if name := re.search(r'\b(?:name|nm)=(?:"([^"]+)"|(\S+))', value):
            self.voices[label] = abc_text.unescaped(name[1] or name[2])
        if len(self.voices) > MAX_VOICES:
            raise GpualignError(f"the tune is over the limit of {MAX_VOICES} voices")
        number = list(self.voices).index(label) + 1
        self._write(f"\nV:{number} {' '.join(settings)}\n", ruler=f"\nV:{number}\n")
        if self._in_body:
            self._write(f"%%MIDI control {VOICE_CONTROL} {number}\n", ruler="")

    def _add_music(self, line: str) -> None:
        for token in abc_text.TOKEN.finditer(line):
            kind, text = token.lastgroup, token[0]
            if kind == "note":
                note = _BAR_NOTES[self._bar_pitch] if self._bar_is_empty else _OTHER_NOTE
                self._write(text, ruler=note + text[len(text.rstrip("0123456789/")) :])
                self._bar_is_empty = False
            elif kind == "timing":
                self._write(text, ruler=text.strip("-"))
            elif kind == "bar":
                self._add_bar(abc_text.normalised_bar(text) if self._repeats else " | ")
            elif kind == "field":
                self._add_field(text[1], text[3:-1].strip())
            elif kind == "old_chord":
                self._add_music(f"[{text[1:-1]}]")

    def _add_bar(self, bar: str) -> None:
        """Add the `|:` that people leave out after a second ending, where abc2midi needs one."""
        line, closed_at = bar.split()[0], self._second_endings.get(self._voice)
        if line.startswith(":") and closed_at:
            self._pairs[closed_at] = (" |: ", " |: ")
        if line == "||" and "[" not in bar and self._voice in self._second_endings:
            self._second_endings[self._voice] = closed_at or len(self._pairs)
        elif ":" in line:
            self._second_endings.pop(self._voice, None)
        if re.search(r"\[[2-9]", bar):
            self._second_endings[self._voice] = None
        self._write(bar)
        self._bar_is_empty = True
