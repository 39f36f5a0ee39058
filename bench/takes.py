"""How well simulated performances of the Nottingham tunes are written down, and found again.

python -m bench.takes [--every N] [--seed N]
"""

import argparse
from typing import Any

import numpy as np

import gpualign as ga
from bench.datasets import DATA
from bench.performance import Take, midi_of, play
from bench.reading import read_melodies
from gpualign.core.notation import REST
from gpualign.core.score import MeterMark, Score, TempoMark
from gpualign.melody import Melody
from gpualign.transcribe.notate import notate
from gpualign.transcribe.voice import Voice

MANNERS: dict[str, dict[str, Any]] = {
    "to a click": {},
    "to a click, jitter 40 ms": {"jitter": 0.04},
    "free time": {"free_time": True},
    "free time, jitter 40 ms": {"free_time": True, "jitter": 0.04},
    "free time, drift 20%": {"free_time": True, "drift": 0.2},
}
METHODS = ("sequence", "tree")


def written(take: Take) -> Melody:
    """The take as `notate` writes it, with every note kept."""
    line = Voice(take.onsets, take.ends, take.pitches, np.empty((0, 2), np.int32))
    meters = tuple(MeterMark(*mark) for mark in take.meters)
    return Melody.of(notate(line, Score([], meters, (TempoMark(0, take.qpm),))))


def recovered(source: Melody, take: Take, heard: Melody) -> float:
    """The share of the score's intervals between onsets that came back, up to a power of two."""
    scored = take.sources >= 0
    wanted = np.diff(source.onsets[take.sources[scored]])
    found = np.diff(heard.onsets[:-1][heard.pitches != REST][scored])
    return max(float(np.mean(found * scale == wanted)) for scale in (0.25, 0.5, 1, 2, 4))


def _is_first(source: Melody, hits: list[ga.Hit]) -> bool:
    """The set holds a few tunes twice, so a tie for first place counts."""
    return any(hit.match == source.name and hit.similarity == hits[0].similarity for hit in hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="play only every Nth tune")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    corpus = ga.Corpus(DATA / "nottingham" / "melody")
    sources = list(corpus)[:: options.every]

    print("| takes | intervals recovered |", " | ".join(f"first by {m}" for m in METHODS), "|")
    print("|---" * (2 + len(METHODS)) + "|")
    for label, manner in MANNERS.items():
        rng = np.random.default_rng(options.seed)
        takes = [play(source, rng, **manner) for source in sources]
        pairs = zip(sources, takes, strict=True)
        shares = [np.mean([recovered(source, take, written(take)) for source, take in pairs])]
        queries = [
            read_melodies(f"{number:05}.mid", midi_of(take))[0] for number, take in enumerate(takes)
        ]
        for method in METHODS:
            found = zip(sources, ga.search_many(corpus, queries, top=3, method=method), strict=True)
            shares.append(np.mean([_is_first(source, hits) for source, hits in found]))
        print(f"| {label} |", " | ".join(f"{share:.1%}" for share in shares), "|")


if __name__ == "__main__":
    main()
