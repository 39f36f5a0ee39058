"""Whether E-values mean what they say: `python -m bench.significance`. It draws a chart.

Data: Bach's chorales as encoded by Craig Sapp, and the Nottingham Music Database.
"""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import gpualign as ga
from bench.datasets import DATA
from bench.themes import excerpt, with_wrong_note

LEVEL, QUERIES, COPIED = 0.01, 200, 24
CHART = Path(__file__).with_name("significance.png")


def excerpts(corpus, sizes, rng):
    """Each with its source, from main lines."""
    long_enough = np.flatnonzero(corpus.sizes > 1.5 * max(sizes))
    sources = rng.choice(long_enough, len(sizes)).tolist()
    return sources, [excerpt(corpus[i], size, rng) for i, size in zip(sources, sizes, strict=True)]


def best_evalues(corpus, queries, **options):
    return np.array([hits[0].evalue for hits in ga.search_many(corpus, queries, top=1, **options)])


def flagged(corpus, queries, sources, **options):
    """The shares of queries with any significant hit, and with their source among those."""
    rankings = ga.search_many(corpus, queries, max_evalue=LEVEL, **options)
    pairs = zip(sources, rankings, strict=True)
    right = [index in [hit.index for hit in hits] for index, hits in pairs]
    return np.mean([bool(hits) for hits in rankings]), np.mean(right)


def markov_chain(corpus, order):
    """What follows each run of notes in the corpus."""
    followers = defaultdict(list)
    for notes in (melody.notes for melody in corpus):
        for place in range(order, len(notes)):
            followers[tuple(notes[place - order : place])].append(notes[place])
    return followers


def generated(followers, size, rng):
    starts, notes = list(followers), []
    while len(notes) < size:
        if choices := followers.get(tuple(notes[-len(starts[0]) :])):
            notes.append(choices[rng.integers(len(choices))])
        else:
            notes += starts[rng.integers(len(starts))]
    return notes[:size]


def copy_check(corpus, followers, size, rng):
    clean = [generated(followers, size, rng) for _ in range(QUERIES)]
    sources, passages = excerpts(corpus, [COPIED] * QUERIES, rng)
    copying = []
    for notes, passage in zip(clean, passages, strict=True):
        at = rng.integers(size - COPIED + 1)
        copying.append(notes[:at] + passage.transposed(2).notes + notes[at + COPIED :])
    (false, _), (_, right) = (
        flagged(corpus, list(map(ga.Melody.from_notes, pieces)), sources, mode="local")
        for pieces in (clean, copying)
    )
    return f"{right:.1%} of those that copy, and {false:.1%} of the clean"


def draw(curves):
    figure, levels = Figure(figsize=(6.5, 4.5), layout="constrained"), np.logspace(-3, 1, 60)
    axes = figure.subplots()
    axes.loglog(levels, -np.expm1(-levels), "k:", label="if exact")
    for label, evalues in curves.items():
        axes.loglog(levels, (evalues[:, None] <= levels).mean(axis=0), label=label)
    axes.set(xlabel="E-value", ylabel="share of unrelated queries whose best hit reaches it")
    axes.legend(fontsize=8)
    figure.savefig(CHART, dpi=100)


def main():
    logging.disable()
    rng, curves = np.random.default_rng(0), {}
    sets = {"chorales": DATA / "chorales", "dance tunes": DATA / "nottingham/melody"}
    sets = {name: ga.Corpus(folder) for name, folder in sets.items()}
    for (name, own), (other, corpus) in zip(sets.items(), reversed(sets.items()), strict=True):
        _, queries = excerpts(own, rng.integers(6, 25, 5 * QUERIES), rng)
        for label, options in {
            "auto": {},
            "local": {"mode": "local"},
            "pitch": {"model": "pitch"},
        }.items():
            case = f"{name} in {other}, {label}"
            curves[case] = best_evalues(corpus, queries, **options)
            print(f"{case}: {np.mean(curves[case] <= LEVEL):.1%} reach {LEVEL}")
        tunes = [melody[:] for melody in own[:QUERIES]]
        for method in ("sequence", "tree"):
            share = np.mean(best_evalues(corpus, tunes, method=method) <= LEVEL)
            print(f"whole {name} in {other}, {method}: {share:.1%} reach {LEVEL}")
        sources, queries = excerpts(own, [20] * QUERIES, rng)
        damaged = [ga.Melody.from_notes(with_wrong_note(each.notes, rng)) for each in queries]
        print(f"{name}, 20 notes with one wrong: {flagged(own, damaged, sources)[1]:.1%}")
    draw(curves)
    for name, corpus in sets.items():
        for order in (1, 2):
            followers = markov_chain(corpus, order)
            for size in (32, 128, 400):
                print(
                    f"{name}, order {order}, {size} notes:",
                    copy_check(corpus, followers, size, rng),
                )


if __name__ == "__main__":
    main()
