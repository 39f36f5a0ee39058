"""A typed fragment against a large corpus, beside a plain fuzzy search of interval strings."""

from functools import partial

import numpy as np
from rapidfuzz import fuzz, process

import gpualign as ga
from bench.datasets import tunes
from bench.figures import Figure
from gpualign.benchmark.synthetic import synthetic_tunes
from gpualign.benchmark.throughput import fastest

NOTES, QUERIES = 16, 5


def fragments(count, seconds):
    """The best 10 for a 16-note fragment, in any key and tempo, warm, on one thread"""
    rng, (label, dances) = np.random.default_rng(0), tunes("Nottingham")
    corpora = {
        f"{count:,} made-up tunes": ga.Corpus(synthetic_tunes(count)),
        f"{count // 5:,} reworked from {label}": _reworked(dances, count // 5, rng),
    }
    for name, corpus in corpora.items():
        texts = [_intervals(s["pitches"][n]) for s in corpus.segments() for n in range(len(s))]
        sources = rng.choice(np.flatnonzero(corpus.sizes > 2 * NOTES), QUERIES).tolist()
        queries = [_damaged(corpus[source], rng) for source in sources]
        theirs = sum(
            fastest(
                partial(
                    process.extract,
                    _intervals(query.pitches),
                    texts,
                    scorer=fuzz.partial_ratio,
                    limit=10,
                ),
                seconds,
            )[0]
            for query in queries
        )
        for mode, target in [("auto", 1), ("within", None), ("local", None)]:
            ours = sum(_timed(corpus, query, mode, seconds) for query in queries)
            note = f"{1e3 * theirs / QUERIES:.0f} ms"
            yield Figure(
                f"{name}, {mode}",
                1e3 * ours / QUERIES,
                "ms",
                "RapidFuzz",
                theirs / ours,
                target,
                note,
            )


def _timed(corpus, query, mode, seconds):
    best, hits = fastest(
        partial(ga.search, corpus, query, mode=mode, backend="cpu", threads=1), seconds
    )
    assert hits[-1].distance == ga.distance(query, hits[-1].melody, mode=mode, backend="reference")
    return best


def _intervals(pitches):
    steps = np.diff(pitches[pitches >= 0].astype(int)).clip(-40, 40)
    return (steps + 80).astype(np.uint8).tobytes().decode()


def _damaged(tune, rng):
    """An excerpt with one wrong note, in another key and at twice the note values."""
    sounding = [note for note in tune.notes if note[0] is not None]
    start, wrong = rng.integers(max(len(sounding) - NOTES, 1)), rng.integers(NOTES)
    notes = enumerate(sounding[start : start + NOTES])
    return ga.Melody.from_notes([(p + 3 + 2 * (n == wrong), 2 * t) for n, (p, t) in notes])


def _reworked(corpus, count, rng):
    """Real tunes with a fifth of their notes moved, so that no two are alike."""

    def one(tune):
        moves = rng.choice([0, 1, -1, 2, -2], len(tune), p=[0.8, 0.05, 0.05, 0.05, 0.05])
        return ga.Melody((tune.pitches + moves * (tune.pitches >= 0)).astype(np.int8), tune.lengths)

    originals = list(corpus)
    return ga.Corpus([one(originals[number % len(originals)]) for number in range(count)])
