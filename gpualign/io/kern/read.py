"""The scores in a Humdrum file, and their titles."""

import html
import re
from collections.abc import Iterator

from gpualign.core.score import Score
from gpualign.io.kern.score import KernScore
from gpualign.io.sheets import MAX_SCORE_NOTES, score_of
from gpualign.support.errors import GpualignError, attempt

MAX_KERN_TOKENS = 5_000_000
"""The limit with null tokens, of which a large score mostly consists."""

_Line = tuple[int, str]


def read_kern(data: bytes, repeats: bool | None) -> Iterator[Score | GpualignError]:
    """Each score in the file, with a part for each **kern spine."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    _check_size(data)
    scores, titles = _split(data.decode("utf-8-sig", errors="replace"))
    if not scores:
        raise GpualignError("not a Humdrum file with a **kern spine")
    for index, lines in enumerate(scores):
        # A title may also follow its score.
        yield attempt(_score_in, lines, titles.get(index) or titles.get(len(scores), ""), repeats)


def _check_size(data: bytes) -> None:
    """Count tokens by their separators, so that a large file is refused before it is parsed."""
    tokens = sum(map(data.count, (b"\n", b"\t", b" ", b",")))
    if tokens > MAX_KERN_TOKENS:
        raise GpualignError(f"the file is over the limit of {MAX_KERN_TOKENS:,} tokens")
    if tokens - data.count(b"\t.") - data.count(b"\n.") > MAX_SCORE_NOTES:
        raise GpualignError(f"the file is over the limit of {MAX_SCORE_NOTES:,} notes and marks")


def _split(text: str) -> tuple[list[list[_Line]], dict[int, str]]:
    """The numbered lines of each score, and the titles by the index of their score."""
    scores: list[list[_Line]] = []
    titles: dict[int, str] = {}
    is_open = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("!!"):
            if title := re.match(r"!!!OTL[^:]*:(.*)", line):
                titles.setdefault(len(scores) - is_open, html.unescape(title[1].strip()))
        elif line.startswith("**") and all(kind.startswith("**") for kind in line.split()):
            if is_open := "**kern" in line.split():
                scores.append([(number, line)])
        elif line and is_open:
            scores[-1].append((number, line))
            is_open = not line.startswith("*-") or set(line.split()) != {"*-"}
    return scores, titles


def _score_in(lines: list[_Line], title: str, repeats: bool | None) -> Score:
    number, header = lines[0]
    try:
        score = KernScore(header.split())
        for number, line in lines[1:]:  # noqa: B007
            score.read(list(filter(None, map(str.strip, line.split("\t")))))
        sheet = score.sheet(title)
    except GpualignError as error:
        raise GpualignError(f"line {number}: {error}") from None
    return score_of(sheet, repeats)
