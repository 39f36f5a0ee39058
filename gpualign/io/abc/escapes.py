"""The escapes by which ABC text spells accented letters in ASCII."""

import html
import re
import unicodedata

_MARKS = "\u0300\u0301\u0302\u0303\u0308\u0327\u030c\u0306\u030b\u0304\u0307"
_ACCENTS = dict(zip("`'^~\"cvuH=.", _MARKS, strict=True))
_ESCAPES = {"ss": "ß", "AE": "Æ", "ae": "æ", "OE": "Œ", "oe": "œ", "AA": "Å", "aa": "å"}
_ESCAPES |= {"/O": "Ø", "/o": "ø", "/L": "Ł", "/l": "ł", "DH": "Ð", "dh": "ð", "TH": "Þ", "th": "þ"}
_ESCAPES |= {"oA": "Å", "oa": "å", "oU": "Ů", "ou": "ů", "\\": "\\", "%": "%", "&": "&"}
_ESCAPE = re.compile(
    rf"\\u(?P<code>(?![dD][89a-fA-F])[0-9a-fA-F]{{4}})"
    rf"|\\(?P<name>{'|'.join(map(re.escape, _ESCAPES))})"
    rf"|\\(?P<accent>[{re.escape(''.join(_ACCENTS))}])(?P<letter>[A-Za-z])|&#?\w{{1,9}};"
)


def unescaped(text: str) -> str:
    r"""Turn `Fr\`ere`, `Fr&egrave;re` and `Fr\u00e8re` into `Frère`."""
    return unicodedata.normalize("NFC", _ESCAPE.sub(_character_of, text))


def _character_of(found: re.Match[str]) -> str:
    if found["code"]:
        return chr(int(found["code"], 16))
    if found["accent"]:
        return found["letter"] + _ACCENTS[found["accent"]]
    return _ESCAPES[found["name"]] if found["name"] else html.unescape(found[0])
