"""Ranking quality: families, variations, repeats, quotations and damaged excerpts.

python -m bench.ranking [families] [variations] [repeats] [quotations] [excerpts]
    [--every N] [--seed N]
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


def families(options: argparse.Namespace) -> None:
    corpora = {name: ga.Corpus(DATA / name / folder) for name, folder in SETS.items()}
    print("| model |", " | ".join(f"{name} MAP | nearest neighbour" for name in SETS), "|")
    print("|---" * (1 + 2 * len(SETS)) + "|")
    for title, ranking in RANKINGS.items():
        found = (ga.evaluate(corpora[n], DATA / n / "labels.csv", **ranking) for n in SETS)
        cells = (f"{each.map:.3f} | {each.nearest_neighbour:.3f}" for each in found)
        print(f"| {title} |", " | ".join(cells), "|")


def variations(options: argparse.Namespace) -> None:
    """How often a variation's nearest theme phrase is from its own set."""
    themes, phrases = (
        ga.Corpus(DATA / "mozart-variations" / each) for each in ("themes", "variations")
    )
    for title, ranking in [("`paper`", {"model": "paper"}), ("`variants`", {})]:
        for mode in ("global", "auto"):
            found = ga.search_many(themes, phrases, top=1, mode=mode, **ranking)
            print(f"{title}, {mode}: {np.mean([h.match[:4] == h.query[:4] for (h,) in found]):.1%}")
    split = [ga.similarity(tune, in_halves(tune)) for tune in ga.Corpus(DATA / "folk" / "tunes")]
    print(f"folk tunes against themselves with each note split in two: at least {min(split):.3f}")


def in_halves(tune: Melody) -> Melody:
    return Melody.from_notes((pitch, length / 2) for pitch, length in tune.notes for _ in range(2))


def repeats(options: argparse.Namespace) -> None:
    """Each tune as written against itself played out, and among all the others played out."""
    written, played = (ga.Corpus(DATA / "nottingham" / "abc", repeats=r) for r in (False, True))
    both = [m for m in written if m.name in played and len(played[m.name]) > len(m)][
        :: options.every
    ]
    for model in ("variants", "copies"):
        close = np.mean([ga.similarity(m, played[m.name], model=model) >= 0.9 for m in both])
        print(f"{len(both)} tunes with repeats, `{model}`: {close:.1%} score 0.9 or more")
    own = np.mean([hit.match == hit.query for (hit,) in ga.search_many(played, both, top=1)])
    print(f"their own played-out form is first for {own:.1%}")


def quotation_of(source: Melody, rng: np.random.Generator) -> Melody:
    """8 to 80 notes, often the opening, in any key and tempo, with any last length."""
    sounding = np.flatnonzero(source.pitches != REST)
    size = min(int(rng.integers(8, 81)), len(sounding))
    first = int(rng.integers(len(sounding) - size + 1)) * (rng.random() > 0.25)
    *notes, (last, length) = source[sounding[first] : sounding[first + size - 1] + 1].notes
    notes.append((last, rng.choice([length, 0.5, 1, 4])))
    shift, ratio = (
        int(rng.integers(-12, 13)),
        rng.choice([1 / 4, 1 / 3, 1 / 2, 3 / 4, 1, 1.5, 2, 3, 4]),
    )
    return Melody.from_notes((p and p + shift, n * ratio) for p, n in notes)


def quotations(options: argparse.Namespace) -> None:
    from music21 import common

    rng, shipped = np.random.default_rng(options.seed), common.getCorpusFilePath()
    quartets = [
        f for c in ("haydn", "mozart", "beethoven") for f in sorted((shipped / c).rglob("*.mxl"))
    ]
    sources = {name: DATA / name for name in ("chorales", "k265", "fugues/scores")} | {
        "quartets": quartets
    }
    for name, source in sources.items():
        corpus = ga.Corpus(source)
        chosen = rng.integers(len(corpus), size=500 // options.every).tolist()
        found = ga.search_many(corpus, [quotation_of(corpus[i], rng) for i in chosen], threshold=1)
        exact = np.mean(
            [i in {h.index for h in hits} for i, hits in zip(chosen, found, strict=True)]
        )
        print(f"{name}: {exact:.1%} of {len(chosen)} quotations score 1 against their source")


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
    experiments = {
        each.__name__: each for each in (families, variations, repeats, quotations, excerpts)
    }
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
