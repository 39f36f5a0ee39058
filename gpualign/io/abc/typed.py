"""Lays out ABC that was typed on one line, such as `M:3/4 K:G GA B2`, as a file has it."""

import re

from gpualign.io.abc.tokens import NOT_NOTES
from gpualign.support.errors import GpualignError

_FIELD = re.compile(
    r"""
    \s*( K:[ ]?(?:none|H[Pp]|[A-G][#b♯♭]?)
        (?i:[ ]?(?:maj|min|ion|dor|phr|lyd|mix|aeo|loc)[a-z]*|[ ]?m\b)?
        (?:[ ]exp(?:[ ][\^_=]+[A-Ga-g])*)?
        (?:[ ](?:(?:clef|octave|transpose|middle)=\S+|(?:treble|bass|alto|tenor)\S*))*
    | [LM]:[ ]?(?:[\d+]+/\d+|C\|?|none) | X:[ ]?\d+ | Q:[ ]?[\d/=]+
    | [CNORSTZ]:.*?(?=\s[A-Z]:) )
    (?:[,;]?\s|$|(?=[|\[]))
    """,
    re.VERBOSE,
)
_SIGN_AFTER = re.compile(
    rf"{NOT_NOTES.pattern} | ([A-Ga-g][,']*) ([#♯♭♮]) (?=([A-Ga-g])?)", re.VERBOSE
)
_ACCIDENTALS = {"#": "^", "♯": "^", "♭": "_", "♮": "="}


def laid_out(text: str) -> str:
    """Each field on its own line, and each accidental before its note. `\\n` breaks a line too."""
    lines = re.sub(r"\\n", "\n", text.strip()).splitlines()
    if sum(line.lstrip().startswith("X:") for line in lines) > 1:
        raise GpualignError("type one tune at a time, or save them as an .abc file")
    return "\n".join(_line_laid_out(line.strip(), len(lines) == 1) for line in lines)


def _line_laid_out(line: str, is_alone: bool) -> str:
    fields, at = [], 0
    while found := _FIELD.match(line, at):
        fields.append(found[1].replace("♯", "#").replace("♭", "b"))
        at = found.end()
    rest = line[at:]
    if re.match(r"[A-Za-z]:(?![|:])|%", rest) or (fields and not is_alone and "|" not in rest):
        return " ".join([*fields, rest])
    return "\n".join([*fields, _SIGN_AFTER.sub(_sign_first, rest)])


def _sign_first(found: re.Match[str]) -> str:
    note, sign, following = found.groups()
    if sign and sign != "#" and following:
        raise GpualignError(f"{note + sign + following!r} is unclear; write ^F, _B or =C in ABC")
    return _ACCIDENTALS[sign] + note if sign else found[0]
