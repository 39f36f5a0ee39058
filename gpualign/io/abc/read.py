"""Reads the tunes of an ABC file, all or one, and ABC that is typed without a header."""

from collections.abc import Iterator

from gpualign.core.score import Score
from gpualign.io.abc.text import Passage, lines_of, split_file
from gpualign.io.abc.tune import Tune
from gpualign.io.abc.typed import laid_out
from gpualign.io.sheets import score_of
from gpualign.support.errors import GpualignError

SPARE_NOTES, NOTES_PER_CHARACTER = 2_000_000, 4
"""The limit on a file's notes, which keeps repeats from making a small file fill the memory."""


def read_abc(data: bytes, repeats: bool | None) -> Iterator[Score | GpualignError]:
    """Each tune of a file, with its repeats played out unless `repeats` is False."""
    header, tunes = split_file(data)
    defaults = _defaults_in(header)
    room = SPARE_NOTES
    for passage in tunes:
        try:
            score = _score_in(passage, defaults, repeats)
        except GpualignError as error:
            # A fresh error has no traceback, which would keep the tune in memory.
            yield GpualignError(str(error))
            continue
        room += NOTES_PER_CHARACTER * len(passage.text)
        if (room := room - sum(len(part.pitches) for part in score.parts)) < 0:
            raise GpualignError(
                f"line {passage.first_line + 1}: played out, the file is over the limit of "
                f"{SPARE_NOTES:,} notes and {NOTES_PER_CHARACTER} more for each character"
            )
        yield score


def read_abc_tune(data: bytes, number: int, repeats: bool | None) -> Score:
    """The tune at this position in the file, counted from 1. No other tune is parsed."""
    header, tunes = split_file(data)
    if not 1 <= number <= len(tunes):
        raise GpualignError(f"there is no tune {number}; the file holds {len(tunes):,}")
    return _score_in(tunes[number - 1], _defaults_in(header), repeats)


def count_abc_tunes(data: bytes) -> int:
    return len(split_file(data)[1])


def parse_abc_fragment(text: str, repeats: bool | None = None) -> Score:
    """Read typed ABC. Without a K: line it is in C major, and its unit is an eighth note.

    >>> parse_abc_fragment("[K:G] GA B2 | f4").parts[0].pitches.tolist()
    [67, 69, 71, 78]
    """
    passage = Passage(1, laid_out(text))
    tune = Tune()
    if not any(name == "K" for _, name, _ in lines_of(passage)):
        tune.read([(0, "K", "none")])
    return _finished(tune, passage, repeats)


def _defaults_in(header: Passage) -> Tune:
    defaults = Tune()
    defaults.read(line for line in lines_of(header) if line[1] in ("I", "L", "M", "U", "m"))
    return defaults


def _score_in(passage: Passage, defaults: Tune, repeats: bool | None) -> Score:
    return _finished(defaults.with_same_defaults(), passage, repeats)


def _finished(tune: Tune, passage: Passage, repeats: bool | None) -> Score:
    tune.read(lines_of(passage))
    try:
        return score_of(tune.sheet(), repeats is not False)
    except GpualignError as error:
        raise GpualignError(f"line {passage.first_line + 1}: {error}") from None
