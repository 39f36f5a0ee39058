"""Reads the lines of one kern score into bars. Kern is always written at sounding pitch."""

import html
import re

from gpualign.core.notation import Key, Meter, semitones_above_c
from gpualign.io.bars import SLACK, Bar, Sheet, WrittenNote, key_of, meter_of
from gpualign.io.kern.spines import Spine, checked, rearranged
from gpualign.io.kern.ties import Ties
from gpualign.io.kern.tokens import QUARTER, events_in
from gpualign.support.errors import GpualignError

_UNPITCHED = re.compile(
    r"\*I(.?drum|perc|bongo|casts|cbell|clave|conga|crshc|fingc|gong|guiro|marac|piatt|ratch|ridec"
    r"|spshc|tabla|tambn|tamtm|tom|trngl|wblok)"
)
_NULL = re.compile(r"\.+|\*|!.*")
"""A null token, also as it is miswritten among tokens of another kind."""


class KernScore:
    def __init__(self, kinds: list[str]) -> None:
        self.staves = [""] * kinds.count("**kern")
        # The top staff is on the right.
        staff = reversed(range(len(self.staves)))
        self.spines = checked([Spine(next(staff) if kind == "**kern" else None) for kind in kinds])
        self.now = self.bar_start = 0
        self.bars = [Bar()]
        self.meter: Meter | None = None
        self.key: Key | None = None
        self.signature: Key | None = None
        self.sections: dict[str, list[Bar]] = {}
        self.section: list[Bar] = []
        self.form: list[str] = []
        self.remark = ""
        self.ties = Ties()
        self.misplaced: list[tuple[range, int]] = []
        """This bar's notes whose line disagrees with their spine, and the onset by the spine."""

    def sheet(self, title: str) -> Sheet:
        self._close_bar()
        self.ties.bring_to_one_staff()
        bars, form = self.bars[:-1], None
        if len(bars) > 1 and bars[0].number is None and bars[1].number:
            bars[0].number = bars[1].number - 1
        if self.form and all(name in self.sections for name in self.form):
            form = (bar for name in self.form for bar in self.sections[name])
        remark = (
            "the score has no closing *-, so it may be cut short" if self.spines else self.remark
        )
        return Sheet(self.staves, bars, self.key or self.signature, title, form, remark=remark)

    def read(self, tokens: list[str]) -> None:
        kinds = {token[0] for token in tokens}
        if kinds <= {"!", "."}:
            return
        if "=" in kinds and all(token[0] == "=" or _NULL.fullmatch(token) for token in tokens):
            self._read_bar_line(" ".join(tokens))
        elif len(tokens) != len(self.spines):
            raise GpualignError(
                f"{len(tokens)} tab-separated columns, where {len(self.spines)} are due"
            )
        elif kinds <= {"*", "!", "."}:
            for spine, token in zip(self.spines, tokens, strict=True):
                if token == "**kern":
                    spine.staff, spine.elapsed = len(self.staves), self.now
                    self.staves.append("")
                elif spine.staff is not None and token != "*":
                    self._interpret(token, spine, spine.staff)
            if tokens.count("*-") == len(tokens):
                self._close_bar()
            self.spines = rearranged(self.spines, tokens, self.now)
        else:
            self._read_notes(tokens)

    def _read_notes(self, tokens: list[str]) -> None:
        lengths, notes = [], self.bars[-1].notes
        onset = (self.now - self.bar_start) / QUARTER
        for spine, token in zip(self.spines, tokens, strict=True):
            if token == "." or spine.staff is None or _NULL.fullmatch(token):
                continue
            if token[0] in "*=":
                raise GpualignError(f"{token[:40]!r} stands on a line of notes")
            events, first = events_in(token), len(notes)
            if not (spine.percussion_clef or spine.unpitched_instrument):
                notes += [
                    WrittenNote(
                        spine.staff, onset, length / QUARTER, pitch, tied, spine.voice, name
                    )
                    for length, pitch, name, tied, _, _ in events
                    if pitch is not None
                ]
                if "[" in token or "]" in token or "_" in token:
                    self.ties.add(events, self.now, notes, first)
                if events[0].lacks_pitch:
                    self.remark = f"{token[:40]!r} has no pitch, and is read as a rest"
            lengths.append(length := events[0].length)
            if length:
                if spine.elapsed != self.now:
                    self.misplaced.append((range(first, len(notes)), spine.elapsed))
                spine.busy_until, spine.elapsed = self.now + length, spine.elapsed + length
        if lengths and all(lengths):
            self.now = min(spine.busy_until for spine in self.spines if spine.busy_until > self.now)

    def _read_bar_line(self, text: str) -> None:
        self._close_bar()
        if found := re.search(r"=(\d{1,9})(?![\d]|[b-z])", text):
            self.bars[-1].number = int(found[1])
        if re.search(r":[|!]", text) and len(self.bars) > 1:
            self.bars[-2].passes = 2
        if re.search(r"[|!]:", text):
            self.bars[-1].opens_repeat = True

    def _close_bar(self) -> None:
        if self.now > self.bar_start:
            bar = self.bars[-1]
            bar.meter = self.meter
            if self.misplaced:
                self._realign(bar)
            for spine in self.spines:
                spine.elapsed = max(spine.busy_until, self.now)
            bar.length = (self.now - self.bar_start) / QUARTER
            self.section.append(bar)
            self.bars.append(Bar())
            self.bar_start = self.now

    def _realign(self, bar: Bar) -> None:
        """Trust the spines' own durations if they agree, or else the lines if they fill the bar."""
        ends = [spine.elapsed for spine in self.spines if spine.staff is not None]
        if ends and (max(ends) - min(ends)) / QUARTER < SLACK and min(ends) > self.bar_start:
            for places, start in self.misplaced:
                for at in places:
                    bar.notes[at] = bar.notes[at]._replace(onset=(start - self.bar_start) / QUARTER)
            self.now = max(ends)
        elif abs((self.now - self.bar_start) / QUARTER - bar.full_length) > SLACK:
            raise GpualignError("the spines' durations do not add up in the bar that ends here")
        for spine in self.spines:
            spine.busy_until = self.now
        self.misplaced.clear()

    def _interpret(self, token: str, spine: Spine, staff: int) -> None:
        if found := re.match(r"\*M(\d\d?)/(\d\d?)", token):
            self._close_bar()
            self.meter = meter_of(int(found[1]), int(found[2]))
        elif found := re.match(r"\*MM(\d{1,3}(\.\d+)?)", token):
            self.bars[-1].qpm = float(found[1])
        elif found := re.match(r"\*([a-gA-G])([#-]?):", token):
            tonic = semitones_above_c(found[1] + found[2]) % 12
            self.key = self.key or (None if self.now else Key(tonic, found[1].islower()))
        elif token.startswith("*k["):
            self.signature = self.signature or key_of(token.count("#") - token.count("-"))
        elif token.startswith("*clef"):
            spine.percussion_clef = token.startswith("*clefX")
        elif found := re.fullmatch(r"\*>\[(.*)\]", token):
            self.form = [name.strip() for name in found[1].split(",")]
        elif token.startswith("*>") and "[" not in token:
            self._close_bar()
            self.section = self.sections[token[2:]] = []
        elif token.startswith('*I"'):
            self.staves[staff] = html.unescape(token[3:])
        elif re.match(r"\*I[a-z]", token):
            self.staves[staff] = self.staves[staff] or token[2:]
            spine.unpitched_instrument = bool(_UNPITCHED.fullmatch(token))
