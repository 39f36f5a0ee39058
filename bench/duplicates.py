"""How well dedupe and the prefilter do, on the Nottingham tunes and on copies made from them.

    python -m bench.duplicates copies       copies recovered, and tunes joined
    python -m bench.duplicates borrowing    borrowed passages traced to their source
    python -m bench.duplicates prefilter    recall among many tunes [--tunes 100000]

Large corpora are filled with tunes from a Markov chain that is trained on the real ones, so that
they share the real tunes' common n-grams.
"""

import argparse
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

import gpualign as ga
from bench.datasets import DATA
from bench.performance import perform
from bench.reading import read_melodies
from gpualign.backends.selection import Keep
from gpualign.core.notation import REST, Tempo
from gpualign.engine.prefilter import candidates
from gpualign.engine.tiles import Job
from gpualign.io.midi.write import midi_bytes
from gpualign.methods import method_for
from gpualign.tasks.dedupe import DEFAULT_MODEL

KINDS = ("transposed", "re-timed", "performed", "free time")


def nottingham(step=1):
    return ga.Corpus(DATA / "nottingham" / "melody")[::step]


def copy_of(tune, kind, rng):
    """In another key, written as a MIDI file and read back. Its name is `kind/tune`."""
    moved = tune.transposed(int(rng.choice([*range(-6, 0), *range(1, 7)])))
    if kind == "re-timed":
        tempo = Tempo(float(rng.uniform(60, 200)))
        moved = replace(moved, lengths=2 * moved.lengths, tempos=(tempo,), meters=())
    if kind in ("performed", "free time"):
        data = perform(moved, rng, free_time=kind == "free time")
    else:
        data = midi_bytes([moved])
    return read_melodies(f"{kind}/{tune.name}", data)[0]


def copies_recovered(tunes, rng, **options):
    """The share of each kind of copy in its tune's group, and the pairs of tunes in one group."""
    copies = [copy_of(tune, kind, rng) for tune in tunes for kind in KINDS]
    recovered, joined = Counter(), set()
    for group in ga.dedupe([*tunes, *copies], **options):
        members = [name.rpartition("/") for name in group.names]
        recovered.update(kind for kind, _, tune in members if kind and tune in group.names)
        joined.update(combinations(sorted({tune for _, _, tune in members}), 2))
    return {kind: recovered[kind] / len(tunes) for kind in KINDS}, sorted(joined)


def invented(tunes, count, notes, rng):
    """Each note follows the last two as it does somewhere in the real tunes, put in one key."""
    pitches, lengths = [], []
    for tune in tunes:
        sounding = tune.pitches != REST
        pitches.append(tune.pitches[sounding] - tune.pitches[sounding][-1] % 12)
        lengths.append(tune.lengths[sounding])
    pitches, lengths = np.concatenate(pitches), np.concatenate(lengths)
    contexts = 128 * np.roll(pitches, 1).astype(int) + pitches
    order = np.argsort(contexts)
    low, high = (contexts[order].searchsorted(contexts, side) for side in ("left", "right"))
    walks = [rng.integers(len(pitches), size=count)]
    while len(walks) < notes:
        walks.append((order[rng.integers(low[walks[-1]], high[walks[-1]])] + 1) % len(pitches))
    sizes = rng.integers(notes // 2, notes + 1, count)
    return [
        ga.Melody(pitches[walk[:size]], lengths[walk[:size]], name=f"invented {number}")
        for number, (walk, size) in enumerate(zip(np.transpose(walks), sizes, strict=True))
    ]


def borrower(source, size, rng):
    """`size` notes of the source in another key, with 60 random notes on either side."""
    start = rng.integers(max(len(source) - size, 1))
    passage = source.transposed(int(rng.integers(-5, 7))).notes[start : start + size]
    pitches = rng.choice([60, 62, 64, 65, 67, 69, 71, 72], 120)
    own = list(zip(pitches, rng.choice([0.5, 0.5, 1], 120), strict=True))
    return ga.Melody.from_notes([*own[:60], *passage, *own[60:]], name=source.name)


def report_copies(rng, _):
    tunes = {tune.name: tune for tune in nottingham()}
    shares, joined = copies_recovered(list(tunes.values()), rng)
    for kind, share in (shares | {"all": np.mean(list(shares.values()))}).items():
        print(f"{kind:12}{share:7.1%}")
    arranged = ga.Corpus(DATA / "nottingham" / "with-chords")
    both = [*(replace(each, name=f"+{each.name}") for each in arranged), *tunes.values()]
    found = sum(f"+{name}" in group.names for group in ga.dedupe(both) for name in group.names)
    print(f"with chords: {found} of {len(arranged)}")
    print(f"{len(joined)} pairs of different files were joined:")
    for a, b in joined:
        print(f"  {ga.similarity(tunes[a], tunes[b], model=DEFAULT_MODEL):.3f}  {a}  {b}")


def report_borrowing(rng, _):
    train = ga.Corpus(nottingham(4))
    for size in (16, 24, 32, 64):
        queries = [borrower(source, size, rng) for source in train[::5]]
        found = ga.search_many(train, queries, mode="local", top=1)
        traced = sum(hit.match == hit.query for (hit,) in found)
        print(f"{size} notes: the source is the first of {len(train)} for {traced} of {len(found)}")


def report_prefilter(rng, count):
    tunes, count = nottingham(), count or 100_000
    real = [*tunes, *(copy_of(tune, kind, rng) for tune in tunes for kind in KINDS[2:])]
    corpus = ga.Corpus([*real, *invented(tunes, count - len(real), 200, rng)])

    def recall(title, exhaustive, filtered):
        print(f"{title}: {len(exhaustive & filtered):,} of {len(exhaustive):,}", flush=True)

    def pairs(corpus, prefilter):
        groups = (sorted(group.indices) for group in ga.dedupe(corpus, prefilter=prefilter))
        return {pair for group in groups for pair in combinations(group, 2)}

    # The real tunes come last, so that all invented ones compete with each.
    filtered = pairs([*corpus[len(real) :], *real], True)
    filler = len(corpus) - len(real)
    recall("duplicate pairs", pairs(real, False), {(a - filler, b - filler) for a, b in filtered})

    def hits(corpus, queries, **options):
        found = ga.search_many(corpus, queries, **options)
        return {(hit.query, hit.index) for each in found for hit in each if hit.index < len(real)}

    queries, options = real[len(tunes) + 1 :: 4], {"top": None, "threshold": 0.8, "mode": "global"}
    filtered = hits(corpus, queries, prefilter=True, **options)
    recall("hits at 0.8 or more", hits(real, queries, **options), filtered)

    queries = ga.Corpus([borrower(source, 32, rng) for source in tunes])
    job = Job(method_for({"mode": "local"}), Keep(), triangle=False)
    lists = candidates(job, queries, corpus, None)
    shortlisted = {pair for each, _ in lists for pair in zip(*each, strict=True)}
    recall("sources of 32 borrowed notes", {(n, n) for n in range(len(tunes))}, shortlisted)


REPORTS = {
    "copies": report_copies,
    "borrowing": report_borrowing,
    "prefilter": report_prefilter,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("report", choices=REPORTS)
    parser.add_argument("--tunes", type=int)
    arguments = parser.parse_args()
    REPORTS[arguments.report](np.random.default_rng(0), arguments.tunes)
