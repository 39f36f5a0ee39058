"""The text of an ABC file: its tunes, their tokens, and the values of their fields."""

import re
import unicodedata
from collections.abc import Iterator

from gpualign.core.notation import Key, Meter, semitones_above_c
from gpualign.io.bars import checked_passes, meter_of
from gpualign.support.errors import GpualignError

MAX_PARTS = 1000

PITCH = r"(?:\^\^?|__?|=)?[A-Ga-g][,']{0,6}"
FIELD = re.compile(r"([A-Za-z+]):(?![|:])\s*(.*)")
TOKEN = re.compile(
    rf"""
    (?P<silent>                                     # chord symbols, grace notes and decorations
        "(?:[_^<>@][^"]*|[^"|]*)" | "[^\s"|]*       # the second form lacks its closing quote
        | \{{[^{{}}|]*\}}
        | ![^\s!|:\[]*! | !(?=[^!|"]*[h-t])[^!|"]*! # a lone ! breaks the line
        | \+(?:f+ | (?![A-Ga-g^_=,'\d/]+\+)[^\s+|]*)\+
    )
    | (?P<field> \[[A-Za-z]:[^\[\]]*\] )
    | (?P<bar> (?: \[?(?<!:):*\|[|:\]]* | ::+ | \[(?=\d) ) (?:[ ]?\d+(?:[-,]\d+)*)? )
    | (?P<note> (?:{PITCH}|[zx]) [\d/]* )
    | (?P<old_chord> \+[A-Ga-g^_=,'\d/]+\+ )
    | (?P<timing> [ZX]\d* | \(\d(?::\d*){{0,2}} | \[ | \][\d/]* | [-<>&] )
    """,
    re.VERBOSE,
)
_DIRECTIVE = re.compile(
    r"(?:%%|I: ?)(propagate-accidentals (not|octave|pitch)|MIDI (channel 10|r?transpose -?\d\d?))\b"
)
_AS_ASCII = str.maketrans("“”„\u2018\u2019–−♯♭♮", '"""\'\'--^_=')
_ACCENTS = dict(zip("`'^~\"", "\u0300\u0301\u0302\u0303\u0308", strict=True))


def split_tunes(text: str) -> Iterator[list[str]]:
    """The lines of each tune, preceded by the defaults from the file header.

    Comments and prose are left out, and so is every directive but the few that decide pitches.
    """
    text = re.sub(r"\r\n?", "\n", text)
    head, *tunes = re.split(r"(?m)^[ \t\ufeff]*X[ \t]*:(?![|:]).*", text)
    if not tunes and re.search(r"(?m)^[ \t]*K:", head):
        head, tunes = "", re.split(r"\n[ \t]*\n(?=T:)", head)
    defaults = {line[:2]: line for line in _lines(head) if line.startswith(("L:", "M:", "%%prop"))}
    for tune in tunes:
        yield [*defaults.values(), *_lines(tune)]


def _lines(text: str) -> Iterator[str]:
    """Yield field and music lines, reading on past blank lines that should have ended the tune."""
    in_body = after_gap = in_text = False
    for line in map(str.strip, text.split("\n")):
        if line.startswith(("%%begin", "%%end")):
            in_text = line.startswith("%%begin")
        elif directive := _DIRECTIVE.match(" ".join(line.split())):
            yield f"%%{directive[1]}"
        elif not line:
            after_gap = in_body
        elif not in_text and (code := re.split(r"(?<!\\)%", line)[0].strip()):
            in_body |= code.startswith("K:")
            has_words = after_gap and re.search("[h-t]", TOKEN.sub("", code))
            if FIELD.match(code):
                yield code
            elif not after_gap or ("|" in code and not has_words):
                yield _without_remark(code.translate(_AS_ASCII))


def _without_remark(line: str) -> str:
    """Strip words after the last bar line, such as `D.C. al Fine`, which would play as notes."""
    bars = [token.end() for token in TOKEN.finditer(line) if token.lastgroup == "bar"]
    end = bars[-1] if bars else 0
    tail = TOKEN.sub(lambda token: token[0] if token.lastgroup == "note" else " ", line[end:])
    is_remark = len(re.findall("[h-t]", tail.replace("tr", ""))) > 1
    return line[:end] if is_remark or re.fullmatch(r"\s*D\.[CS]\.?", tail) else line


def normalised_key(value: str) -> str:
    """Rewrite a key such as `b♭` or `B flat` as `Bb`."""
    value = re.sub(r"(?i)^([a-g])[ -]?(?:♭|flat)", r"\1b", value)
    value = re.sub(r"(?i)^([a-g])[ -]?(?:♯|sharp)", r"\1#", value)
    return re.sub(r"^(?!alto|bari|bass|clef|exp)[a-g]", lambda found: found[0].upper(), value)


def normalised_bar(text: str) -> str:
    """Rewrite a bar line, with any volta numbers, in a spelling that abc2midi accepts."""
    line = text.rstrip("0123456789,-")
    line, passes = line.strip(), text[len(line) :]
    for number in re.findall(r"\d{1,9}", passes):
        checked_passes(int(number))
    closes, opens = line.startswith(":"), line.endswith(":")
    if closes or opens:
        line = "::" if closes and opens else ":|" if closes else "|:"
    else:
        line = {"[": "", "|": "|"}.get(line, "||")
    return f" {line} [{passes[:30]} " if passes else f" {line} "


def expanded_form(form: str, labels: set[str]) -> str:
    """Expand an order of parts such as `A(BC)2`; return '' if it names a missing part."""
    form = re.sub(r"[.\s]", "", form)
    if not re.fullmatch(r"[A-Z\d()]+", form) or not set(re.findall("[A-Z]", form)) <= labels:
        return ""
    groups = [""]
    for item, count in re.findall(r"([A-Z()])(\d{0,9})", form):
        if item == "(":
            groups.append("")
            continue
        played = item if item != ")" else groups.pop() if len(groups) > 1 else ""
        groups[-1] += played * checked_passes(int(count or 1))
        if len(groups[-1]) > MAX_PARTS:
            raise GpualignError(f"the P: line is over the limit of {MAX_PARTS:,} parts")
    return groups[0]


def meter_in(value: str) -> Meter | None:
    """Read `6/8`, `C|` or `(2+2+3)/8`."""
    value = {"C": "4/4", "C|": "2/2"}.get(value.upper(), value)
    found = re.match(r"\(?(\d\d?(?:\+\d\d?)*)\)?/(\d\d?)", value.replace(" ", ""))
    return meter_of(sum(map(int, found[1].split("+"))), int(found[2])) if found else None


def key_in(value: str) -> Key | None:
    """Parse a K: field at sounding pitch. A mode counts as minor if its third is minor."""
    if not (found := re.match(r"([A-G][#b]?) *(?i:(m\b|min|aeo|dor|phr|loc))?", value)):
        return None
    shift = re.search(r"\btranspose=([-+]?\d+)", value)
    return Key((semitones_above_c(found[1]) + (int(shift[1]) if shift else 0)) % 12, bool(found[2]))


def unescaped(text: str) -> str:
    r"""Turn `Fr\`ere` into `Frère`."""
    text = re.sub(r"""\\([`'^~"])([A-Za-z])""", lambda found: found[2] + _ACCENTS[found[1]], text)
    return unicodedata.normalize("NFC", re.sub(r"\\([%&])", r"\1", text))
