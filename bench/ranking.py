"""Ranking quality: labelled families, played-out repeats, and damaged excerpts.

python -m bench.ranking [families] [repeats] [excerpts] [--every N] [--seed N]
"""

import argparse
from typing import Any

import numpy as np

import gpualign as ga
from bench.datasets import DATA
from gpualign.core.notation import REST
from gpualign.melody import Melody

SETS = {"folk": "tunes", "pop": "songs"}
RANKINGS: dict[str, dict[str, Any]] = {
    "`paper`": {"model": "paper"},
    "`atonal`": {"model": "atonal"},
    "`rhythm`": {"model": "rhythm"},
    "`copies`": {"model": "copies"},
    "`variants`": {},
    "`variants --expand`": {"expand": True},
}
RATIOS = (0.5, 0.75, 1, 1.5, 2)
SAME_TUNE = 0.8  # Nottingham holds some tunes twice


def families(options: argparse.Namespace) -> None:
    corpora = {name: ga.Corpus(DATA / name / folder) for name, folder in SETS.items()}
    print("| model |", " | ".join(f"{name} MAP | nearest neighbour" for name in SETS), "|")
    print("|---" * (1 + 2 * len(SETS)) + "|")
    for title, ranking in RANKINGS.items():
        found = (ga.evaluate(corpora[n], DATA / n / "labels.csv", **ranking) for n in SETS)
        cells = (f"{each.map:.3f} | {each.nearest_neighbour:.3f}" for each in found)
        print(f"| {title} |", " | ".join(cells), "|")


def repeats(options: argparse.Namespace) -> None:
    """Each tune as written is sought among all as played out, and the other way round."""
    written, played = (ga.Corpus(DATA / "nottingham" / "abc", repeats=r) for r in (False, True))
    both = [m.name for m in written if m.name in played.names and len(played[m.name]) > len(m)]
    for title, source, corpus in [("written", written, played), ("played out", played, written)]:
        queries = [source[name] for name in both[:: options.every]]
        best = [hits[0] for hits in ga.search_many(corpus, queries, top=1)]
        own = np.mean([hit.match == hit.query for hit in best])
        same = np.mean([_is_same_tune(corpus[hit.query], hit.melody) for hit in best])
        print(f"{len(best)} tunes {title}: own form first {own:.1%}, it or a copy {same:.1%}")


def _is_same_tune(a: Melody, b: Melody) -> bool:
    return max(ga.similarity(*pair, mode="within") for pair in [(a, b), (b, a)]) >= SAME_TUNE


def excerpt_of(source: Melody, ratio: float, rng: np.random.Generator) -> Melody:
    """14 to 22 notes, transposed and rescaled, with one inner note wrong and one missing."""
    sounding = np.flatnonzero(source.pitches != REST)
    size = min(int(rng.integers(14, 23)), len(sounding))
    chosen = sounding[rng.integers(len(sounding) - size + 1) :][:size].tolist()
    wrong, missing = rng.choice(chosen[1:-1], 2, replace=False)
    shift, slip = int(rng.integers(-6, 7)), int(rng.choice([-2, -1, 1, 2]))
    return Melody.from_notes(
        (pitch and pitch + shift + slip * (place == wrong), length * ratio)
        for place, (pitch, length) in enumerate(source.notes)
        if chosen[0] <= place <= chosen[-1] and place != missing
    )


def excerpts(options: argparse.Namespace) -> None:
    corpus = ga.Corpus(DATA / "nottingham" / "melody")
    rng, sources = np.random.default_rng(options.seed), range(0, len(corpus), options.every)
    for ratio in RATIOS:
        queries = [excerpt_of(corpus[source], ratio, rng) for source in sources]
        found = ga.cdist(queries, corpus, mode="within", similarity=True)
        first = np.mean(found[np.arange(len(queries)), sources] == found.max(axis=1))
        print(f"{len(queries)} excerpts with note values ×{ratio}: first or tied {first:.1%}")


def main() -> None:
    experiments = {each.__name__: each for each in (families, repeats, excerpts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(experiments))
    parser.add_argument("--every", type=int, default=1, help="query with only every Nth tune")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not experiments.keys() >= set(options.names):
        parser.error(f"choose from {', '.join(experiments)}")
    for name in options.names or experiments:
        experiments[name](options)


if __name__ == "__main__":
    main()
