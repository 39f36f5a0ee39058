"""Parses one tune of ABC 2.1 (https://abcnotation.com/wiki/abc:standard:v2.1) into a sheet."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gpualign.core.notation import Key
from gpualign.io.abc import fields, tokens
from gpualign.io.abc.escapes import unescaped
from gpualign.io.abc.fields import Style
from gpualign.io.abc.form import order_in
from gpualign.io.abc.macros import check_macro
from gpualign.io.abc.marks import write_mark
from gpualign.io.abc.staves import common_bars, common_form
from gpualign.io.abc.text import MUSIC, is_music, without_remark
from gpualign.io.abc.voice import Voice
from gpualign.io.bar_numbers import number_bars
from gpualign.io.bars import Sheet
from gpualign.support.errors import GpualignError

MAX_VOICES = 100
MAX_RESTING_BARS = 20_000
"""The limit on the bars that the multi-bar rests of a tune stand for."""

_STYLE_FIELDS = frozenset("KLMI")


class Tune:
    """Takes the lines of the file header, and then, in a copy, those of one tune."""

    def __init__(self) -> None:
        self.style = Style()
        self.symbols: dict[str, str] = {"S": "!segno!", "O": "!coda!"}
        self.title = self.order = self.tempo = self.label = ""
        self.in_body = self.breaks_at_bang = False
        self.declared: dict[str, list[tuple[str, str]]] = {}
        """The fields in the header that concern each voice."""
        self.voices: dict[str, Voice] = {}
        self.voice: Voice | None = None
        self.labels: set[str] = set()
        self.signatures: dict[int, Key] = {}
        self.resting_bars = 0
        self.part_start = 0.0
        """Where a voice that has not been heard yet enters."""

    def with_same_defaults(self) -> "Tune":
        tune = Tune()
        tune.style, tune.symbols = self.style, self.symbols.copy()
        tune.breaks_at_bang = self.breaks_at_bang
        return tune

    def read(self, lines: Iterable[tuple[int, str, str]]) -> None:
        for number, name, value in lines:
            try:
                if name != MUSIC:
                    self._read_field(name, value)
                elif self.in_body:
                    self._read_music(value)
                elif "|" in value and is_music(value):
                    raise GpualignError("no K: line, which must end the header of a tune")
            except GpualignError as error:
                raise GpualignError(f"line {number}: {error}") from None

    def sheet(self) -> Sheet:
        """A staff for each voice, in the order of their first mention."""
        if not self.in_body:
            raise GpualignError("no K: line, which must end the header of a tune")
        for voice in self.voices.values():
            if voice.span:
                raise GpualignError("the tune has a (& that no &) closes")
            voice.close_bar()
        pitched = [voice for voice in self.voices.values() if not voice.style.drums]
        voices = [voice.bars[:-1] for voice in pitched if len(voice.bars) > 1]
        if not any(bar.notes for bars in voices for bar in bars):
            raise GpualignError("the tune has no notes")
        for bars in voices:
            number_bars(bars)
        bars = common_bars(voices)
        bars[0].qpm = bars[0].qpm or fields.tempo_in(self.tempo, self.style.unit)
        names = [voice.style.name for voice in self.voices.values()]
        keys = (self.signatures.get(voice.staff) for voice in pitched)
        form = common_form(voices, bars, self.order)
        return Sheet(names, list(bars), next(filter(None, keys), None), self.title, form)

    def _read_field(self, name: str, value: str) -> None:
        if name == "I" and value.split()[:2] == ["linebreak", "!"]:
            self.breaks_at_bang = True
        elif name == "I" and value.startswith("MIDI") and self.declared and not self.in_body:
            next(reversed(self.declared.values())).append((name, value))
        elif name in _STYLE_FIELDS and self.voice:
            self.voice.restyle(fields.restyled(self.voice.style, name, value))
            if name == "K":
                self.voice.accidentals.clear()
        elif name in _STYLE_FIELDS:
            self.style = fields.restyled(self.style, name, value)
            if name == "K" and not self.in_body:
                self._end_header()
        elif name == "T":
            self.title = self.title or unescaped(value)
        elif name == "V" and value:
            self._read_voice(*f"{value} ".replace("\t", " ").split(" ", 1))
        elif name == "Q" and self.voice:
            self.voice.bars[-1].qpm = fields.tempo_in(value, self.voice.style.unit)
        elif name == "Q":
            self.tempo = value
        elif name in "PY" and not self.in_body:
            # Jukedeck's edition of the Nottingham tunes gives the order of parts under Y:.
            self.order = order_in(value)
        elif name == "P" and re.match("[A-Z]", value):
            self.label = value[0]
        elif name == "U" and (found := re.match(r"([H-Wh-w]) *= *(.*)", value)):
            self.symbols[found[1]] = found[2]
        elif name == "m":
            check_macro(value)

    def _end_header(self) -> None:
        self.in_body = True
        if not self.style.unit:
            beats, unit = self.style.meter or (4, 4)
            self.style = replace(self.style, unit=0.25 if beats / unit < 0.75 else 0.5)

    def _read_voice(self, name: str, settings: str) -> None:
        if len({name, *self.declared, *self.voices}) > MAX_VOICES:
            raise GpualignError(f"the tune is over the limit of {MAX_VOICES} voices")
        if not self.in_body:
            self.declared.setdefault(name, []).append(("V", settings))
            return
        self.voice = self._voice_named(name)
        if settings.strip():
            self.voice.restyle(fields.restyled(self.voice.style, "V", settings))
        if self.label and self.label not in self.labels:
            self._start_part_in_all_voices()

    def _voice_named(self, name: str, *, shown: bool = True) -> Voice:
        for each in (*self.declared, name):
            if each not in self.voices:
                style = replace(self.style, name=each) if shown or self.declared else self.style
                for field in self.declared.get(each, ()):
                    style = fields.restyled(style, *field)
                self.voices[each] = Voice(len(self.voices), style)
                self.voices[each].rest_until(self.part_start)
        return self.voices[name]

    def _start_part_in_all_voices(self) -> None:
        """A P: line above a V: line starts a part in which voices may enter for the first time."""
        for voice in self.voices.values():
            voice.close_bar()
        self.part_start = max(voice.length() for voice in self.voices.values())
        for voice in self.voices.values():
            voice.rest_until(self.part_start)
            voice.bars[-1].label = self.label
        self.labels.add(self.label)
        self.label = ""

    def _writer(self) -> Voice:
        """The voice that the next music belongs to, with any new part started in it."""
        voice = self.voice = self.voice or self._voice_named(
            next(iter(self.declared), "1"), shown=False
        )
        if self.label:
            voice.close_bar()
            voice.bars[-1].label = self.label
            self.labels.add(self.label)
            self.label = ""
        return voice

    def _read_music(self, line: str) -> None:
        line = line.replace("!", " ") if self.breaks_at_bang else line
        line, remark = without_remark(line, filter(str.islower, self.symbols))
        voice = None
        for token in tokens.TOKEN.finditer(line):
            if not (kind := token.lastgroup):
                continue
            text = token[kind]
            if kind == "field":
                self._read_field(text[1], text[3:-1].strip())
                voice = None
                continue
            voice = voice or self._writer()
            if kind in ("note", "chord", "open_chord"):
                if not voice.last:
                    self._note_signature(voice)
                voice.add_chord(tokens.chord_of(text))
            elif kind == "bar":
                voice.add_bar_line(tokens.bar_line_of(text))
            elif kind == "symbol":
                write_mark(voice, "decoration", self.symbols.get(text, ""))
            else:
                if kind == "bar_rest":
                    self._count_rests(text)
                write_mark(voice, kind, text)
        if self.voice:
            write_mark(self.voice, "text", remark)
            self.voice.settle_signs()

    def _count_rests(self, token: str) -> None:
        self.resting_bars += int(token[1:10] or 1)
        if self.resting_bars > MAX_RESTING_BARS or len(token) > 9:
            raise GpualignError(f"the rests are over the limit of {MAX_RESTING_BARS:,} bars")

    def _note_signature(self, voice: Voice) -> None:
        _, tonic, minor = voice.style.key
        if tonic is not None:
            self.signatures.setdefault(voice.staff, Key(7 * (tonic + voice.fifths) % 12, minor))
