"""Small corpora that are cut up like large ones."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from gpualign import Corpus, Melody
from gpualign.backends.base import TileSize
from gpualign.backends.cpu import CpuBackend
from gpualign.engine import shards
from tests.melodies import EXAMPLES, random_melody


def segmented(melodies, notes=400):
    with patch("gpualign.corpus.collection.SEGMENT_NOTES", notes):
        return Corpus(melodies)


def random_tunes(count, seed=0, sizes=(30, 60)):
    rng = np.random.default_rng(seed)
    return [random_melody(rng, rng.integers(*sizes), f"tune {n}") for n in range(count)]


def altered(melody, places, name):
    """With the notes at these places a semitone higher."""
    notes = [(p + (place in places), length) for place, (p, length) in enumerate(melody.notes)]
    return Melody.from_notes(notes, name=name)


@contextmanager
def small_tiles(cells=20_000, pairs=64, segments=1):
    size = TileSize(segments, cells, pairs)
    with (
        patch.multiple(CpuBackend, tile_size=size, remote_tile_size=size),
        patch.object(shards, "ITEMS_WORTH_SORTING", 8),
    ):
        yield


def example_index(folder):
    """The example corpus as an index, which spares each command the start of its readers."""
    Corpus(sorted((EXAMPLES / "corpus").rglob("*.mid"))).save(folder / "examples.index")
    return str(folder / "examples.index")
