"""Escapes text from input files against terminal control codes and CSV formula injection."""

import re

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Some locales' spreadsheets also start a cell after a semicolon.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@])")


def printable(text: str) -> str:
    """Escape control characters and undecodable bytes, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(text: str) -> str:
    """Escape as `printable` does, and put an apostrophe before what would start a formula."""
    return _FORMULA.sub(r"\1'", printable(text))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
