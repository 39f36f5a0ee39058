"""Where the public data sets lie. They belong to others and are not shipped."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gpualign import Corpus
from gpualign.benchmark.synthetic import synthetic_tunes

DATA = Path(os.environ.get("GPUALIGN_DATA", Path(__file__).parents[2] / "shared" / "data"))
SETS = {"folk": ("folk/tunes", 173, 50), "Nottingham": ("nottingham/melody", 1034, 190)}


@cache
def tunes(name):
    """A name for the figures and its corpus: real tunes, or made-up ones of the same size."""
    folder, count, notes = SETS[name]
    if (DATA / folder).is_dir():
        return name, Corpus(DATA / folder)
    return f"made-up {name}", Corpus(synthetic_tunes(count, notes))


def spread(corpus, count):
    """`count` melodies from all over the corpus."""
    return Corpus([corpus[i] for i in np.linspace(0, len(corpus) - 1, count, dtype=int).tolist()])


def music21_files(*patterns):
    """From the corpus that comes with music21."""
    corpus = Path(find_spec("music21").origin).parent / "corpus"
    return [path for pattern in patterns for path in sorted(corpus.glob(pattern))]


@cache
def tune_books():
    """O'Neill's Music of Ireland, Ryan's Mammoth Collection and Aird's Airs."""
    return Corpus(music21_files("oneills1850", "ryansMammoth", "airdsAirs"))


def quartet_files():
    names = ("mozart/k80", "mozart/k155", "mozart/k458", "haydn/opus74no1", "beethoven/opus18no1")
    return music21_files(*(f"{name}/*.mxl" for name in names))
