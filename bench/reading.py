"""Reads bytes as if they were a file."""

from gpualign import GpualignError, Melody
from gpualign.corpus.decoding import lines_in, tunes_in
from gpualign.corpus.options import read_options
from gpualign.corpus.sources import Source


def read_melodies(name, data, **options):
    """Each tune in order, as a melody or as `Skipped`. A file that fails as a whole raises."""
    options = read_options(options)
    (tunes,) = tunes_in([Source(name, len(data), 0, data)], options)
    found = []
    for lines, skipped in lines_in([{tune: score} for tune, score in tunes.items()], options):
        if skipped and len(tunes) == 1:
            raise GpualignError(skipped[0].cause)
        found += [*map(Melody.of, lines), *skipped]
    return found
