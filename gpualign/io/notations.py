"""Tells which notation typed text is in, if it is music at all and not the name of a file."""

import re
from enum import Enum, auto
from itertools import pairwise

from gpualign.io.typed import is_typed, parse_notes
from gpualign.support.errors import GpualignError, attempt


class Notation(Enum):
    PLAIN = auto()
    ABC = auto()
    PLAINE_EASIE = auto()


def _words(word: str, gap: str = r"[\s|]+") -> str:
    return rf"(?:{word})(?:{gap}(?:{word}))+[\s|]*"


_LOOSE_GAP = r"[\s,|-]+"
_DEGREES = _words(r"[#b♯♭^]?[1-7][\^\u0302']*(?::[\d./]+)?", _LOOSE_GAP) + "|[1-7]{5,}"
_INTERVALS = r"(?=.*(?:(?<!\S)[-+]|[MmP]))" + _words(r"[-+]?[MmPAd]?\d\d?", r"[\s,]+")
_SYLLABLE = r"(?i:d[oó]h?|ut|r[eé]|ray|m[ie]|f[aá]h?|so[lh]?|l[aá]h?|[dfrlst]i|te)"
_SOLFEGE = (
    _words(_SYLLABLE + r"[#b♯♭'\d]*", _LOOSE_GAP)
    + rf"|{_SYLLABLE}{{3,}}|[ドレミファソラシ]{{3,}}|(?=.*[mlt])"
    + _words("[drmfslt]'?", r"[\s,|:-]+")
)
_PARSONS = r"(?i:\*[udrs\s]+|(?=.*[ur])(?:[udr]\s*){4,})"
_HUMDRUM = r"(?s:\*\*kern.*)|" + _words(
    r"[(\[{]*\d\d?\.*(?:[a-g]{1,4}|[A-G]|r)[-#n]*[LJ_;)\]}]*|=\d*"
)
_LILYPOND = (
    r"(?s:.*\\(?:relative|fixed|absolute|key|time|clef)[\s{].*)|\{\s*[a-g][a-girs',\d.\s|~]*\}|"
    + _words(r"[a-gr](?:is|es|s){0,2}[',]*(?:(?:1|2|4|8|16|32|64)\.*)?[~()]?")
)
_GERMAN = "(?i)(?=.*[hs])" + _words(r"[a-h](?:is|es|s){0,2}\d?(?::[\d./]+)?", _LOOSE_GAP)
_JOINED_OCTAVES = r"(?=.*\d[A-G/])(?:[A-G][#b]?[3-6](?:/\d)?[\s,|]*){2,}"
# ABC would take the C of GABC down a seventh, and words like Bad Egg are ABC by chance.
_JOINED_NAMES = r"(?:[A-G]#?){3,}|(?:[a-g]#?){5,}|(?=.*[A-G]{2})[A-G# ]+|(?=.*[a-g]{2})" + _words(
    "[A-G]|[A-G]?[a-g]+", " +"
)
_HYPHENATED = r"(?=.*-.*-)" + _words(r"[A-Ga-g][#b♯♭]?\d?|[4-9]\d", "-")

_AS_NAMES = "type names like 'C D E F#'"
_AS_LILYPOND = "looks like LilyPond; for c'4 d'8 type 'C4:1 D4:1/2', or begin with K:C for ABC"
_UNKNOWN = "is not a file, nor notes that can be read; type them like 'C4 D:1/2 F#' or '60 62 66'"
_UNREAD = {
    _INTERVALS: f"looks like intervals; {_AS_NAMES}",
    _DEGREES: f"looks like scale degrees; {_AS_NAMES}, or MIDI numbers like '60 62 64'",
    _SOLFEGE: f"looks like solfège; {_AS_NAMES}",
    _PARSONS: f"looks like Parsons code, which has no pitches; {_AS_NAMES}",
    _HUMDRUM: "looks like Humdrum; for 4c 8d type 'C4:1 D4:1/2', or save it as a .krn file",
    _LILYPOND: _AS_LILYPOND,
    _GERMAN: "looks like German note names; type B for H, Bb for B, F# for Fis and Eb for Es",
    _JOINED_OCTAVES: "has octaves or lengths; type 'C4 D4:1/2', or begin with K:C for ABC",
    _JOINED_NAMES: "is not a file, and unclear as notes; type 'G A B C', or 'K:C GABc' for ABC",
    _HYPHENATED: _UNKNOWN,
}
"""What to say of text that is wholly in a notation that is not read, or that two could share."""

_ABC_FIELD = re.compile(r"(?:^|\s|\[|\\n)(?:K: ?(?:[A-G]|none|H[Pp])|[LM]: ?(?:\d+/\d|C)|X: ?\d)")
_ABC_ASIDE = re.compile(r'"[^"]*"|![^!\s]*!|:*\|[:\]]*|::|(?m:\\$)')
_ABC_SIGNS = re.compile(r"(?:[A-Ga-gz\d\s,'\u2019^_=#♯♭♮/|\[\]()<>~.{}-]|[HTuv](?=[A-Ga-g]))+")
_ABC_ONLY = re.compile(r"[A-Ga-gz][,\d]*[A-Ga-gz/<>'\u2019]|[\^_=][A-Ga-g]|z\d")
_NAME = re.compile(r"(?<![^\s|])[A-Ga-g][#♯b♭]{0,2}\d?(?![^\s|])")
_INCIPIT = re.compile(
    r"%[CFGg][-+*:][1-5]|\$[xbn][A-G\[]|@(?:\d+/\d|[co][\s/.'])"
    r"|(?:=\d*/|[-\d.{(\s])*+(?:['\u2018\u2019]+|,+)[\d.{(gqxbn]*[-A-G]"
    r"|(?=(?:[^A-G]*+[A-G]){3})[{(]?\d\.*[{(xbn]*[-A-G]"
    r"[-A-G\d.,'\u2018\u2019xbngqrt{}()/:;+^=!fi\s]*$"
)
_PATH = re.compile(
    r"[^\s.]\.(?:[a-z]{2,8}|[a-z]+\d|MIDI?|ABC|XML|MXL|KRN|CSV)(?:#\d+)?(?:@\d+)?$"
    r"|^[~.]*/\w|^[a-z _-]+(?:/[a-z][a-z _-]*)+$"
)
_LISTS_AND_CONTOURS = re.compile(r"[\[(].*,.*[\])]|[-/\\]{4,}")
_LONG_WORD = re.compile(r"[^\W\d]{3}")
_LONGEST_GUESS = 2_000
"""The characters that decide a notation, which bounds the cost of the patterns."""


def notation_of(text: str) -> Notation | GpualignError | None:
    """The notation, or what to type instead. None means that the text would name a file.

    >>> [notation_of(text) for text in ("G2 A2", "GA B2", "'4GA", "Abba")]
    [<Notation.PLAIN: 1>, <Notation.ABC: 2>, <Notation.PLAINE_EASIE: 3>, None]
    """
    leap = _widest_leap(text)
    text = text.strip()[:_LONGEST_GUESS]
    if leap is not None:
        if leap > 12 and re.search(r"[12]\b", text) and re.fullmatch(_LILYPOND, text):
            return _advice(text, _AS_LILYPOND)
        is_abc = _has_both_cases(text) and re.search("[A-Ga-g]B", text) and _is_in_abc_signs(text)
        return Notation.ABC if is_abc else Notation.PLAIN
    if _ABC_FIELD.search(text):
        return Notation.ABC
    if _PATH.search(text) and "|" not in text:
        return None
    for pattern, advice in _UNREAD.items():
        if re.fullmatch(pattern, text):
            return _advice(text, advice)
    if _INCIPIT.match(text):
        return Notation.PLAINE_EASIE
    if _is_bare_abc(text):
        return Notation.ABC
    # Any notation is a run of short symbols, where a name is mostly words.
    words = text.split()
    is_name = 2 * sum(bool(_LONG_WORD.search(word)) for word in words) >= len(words)
    if is_typed(text) and not is_name:
        return Notation.PLAIN
    is_music = (len(words) > 1 and not is_name) or _LISTS_AND_CONTOURS.fullmatch(text)
    return _advice(text, _UNKNOWN) if is_music else None


def resembles_abc(text: str) -> bool:
    """Whether plain notes have what ABC would mean otherwise: AB, both cases, or odd octaves."""
    if not _is_in_abc_signs(text):
        return False
    has_odd_octaves = "2" in text and ("|" in text or (_widest_leap(text) or 0) > 12)
    return has_odd_octaves or _has_both_cases(text) or bool(re.search("[A-Ga-g]B", text))


def _widest_leap(text: str) -> int | None:
    """In semitones, or None if the text is not plain notes."""
    if not is_typed(text) or isinstance(notes := attempt(parse_notes, text), GpualignError):
        return None
    pitches = [pitch for pitch, _ in notes if pitch is not None]
    return max((abs(a - b) for a, b in pairwise(pitches)), default=0)


def _advice(text: str, advice: str) -> GpualignError:
    return GpualignError(f"{' '.join(text.split())[:40]!r} {advice}")


def _has_both_cases(text: str) -> bool:
    return bool(re.search(r"\b[A-G]", text) and re.search(r"\b[a-g]", text))


def _is_in_abc_signs(plain_notes: str) -> bool:
    return bool(_ABC_SIGNS.fullmatch(plain_notes)) and not re.search(r"[#♯♭]|\b\d", plain_notes)


def _is_bare_abc(text: str) -> bool:
    """Whether text holds only ABC's signs, and some that the plain grammar has no use for."""
    bare = _ABC_ASIDE.sub("|", text)
    has_own_signs = _ABC_ONLY.search(_NAME.sub("", bare)) or (bare != text and _NAME.search(bare))
    if not (has_own_signs and _ABC_SIGNS.fullmatch(bare)):
        return False
    # A lone word, such as Abba or a/b2, is a name unless it has case or digits as only music does.
    is_mixed = re.search(r"[A-Ga-g]\d?[A-G]", bare) and re.search(r"[a-g]|.\d[A-G]{2}", bare)
    return bool(re.search(r"[\s|^>]", bare) or is_mixed)
