"""How well dedupe and split clean a data set.

    python -m bench.cleaning dedupe      pairs of one piece that are joined, and of two
    python -m bench.cleaning split       leaks between the sets, and passages that are found
    python -m bench.cleaning scale       time, memory and recall [--tunes 100000 1000000]

Data: ASAP (Foscarin et al. 2020), POP909 (Wang et al. 2020) and the Nottingham Music Database.
"""

import argparse
import csv
import resource
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import symusic

import gpualign as ga
from bench import pianist
from bench.datasets import DATA
from bench.duplicates import invented, nottingham
from bench.reading import read_melodies
from bench.workloads import command
from gpualign.core.notation import REST
from gpualign.core.packed import Packed
from gpualign.corpus.decoding import Reading
from gpualign.corpus.indexing import write_index
from gpualign.corpus.options import DEFAULTS

FOLDERS = {"performances": "midi", "pop": "songs"}
TUNES_AT_ONCE, PLANTED, FAMILY = 10_000, 100, 500


def labelled(name):
    """The files of a data set, and the piece that each is."""
    with (DATA / name / "labels.csv").open() as file:
        return {DATA / name / FOLDERS[name] / r["file"]: r["label"] for r in csv.DictReader(file)}


def read(files):
    return ga.Corpus(list(files)), list(files.values())


def with_pedal_in_lengths(files):
    takes = {path: pianist.sustained(symusic.Score(path)).dumps_midi() for path in files}
    return [read_melodies(p.name, data)[0] for p, data in takes.items()], list(files.values())


def with_simulated_takes(files, rng):
    """Each score, a rough take of it, and one that plays both of its halves twice."""
    melodies, labels = [], []
    for label, path in {v: k for k, v in files.items() if k.stem == "midi_score"}.items():
        tracks = symusic.Score(path).to("quarter").tracks
        notes = np.array([(n.time, n.end, n.pitch) for track in tracks for n in track.notes])
        takes = [pianist.played(each, rng) for each in (notes, pianist.with_repeats(notes))]
        melodies += [ga.load(path), *(read_melodies("take.mid", take)[0] for take in takes)]
        labels += 3 * [label]
    return melodies, labels


def pairs_joined(melodies, labels):
    """The pairs of one piece that dedupe joins, all such pairs, and the others that it joins."""
    pairs = [pair for group in ga.dedupe(melodies) for pair in combinations(group.indices, 2)]
    right = sum(labels[a] == labels[b] for a, b in pairs)
    return right, sum(n * (n - 1) // 2 for n in Counter(labels).values()), len(pairs) - right


def leaked(found, labels):
    """The share of the files outside train whose piece is also in it."""
    trained = {label for label, own in zip(labels, found.sets, strict=True) if own == "train"}
    outside = [label for label, own in zip(labels, found.sets, strict=True) if own != "train"]
    return np.mean([label in trained for label in outside])


def edited(tune, share, rng, name):
    """In another key, with this share of its notes wrong, missing or added."""
    pitches, copies = tune.pitches + rng.integers(-5, 7), np.ones(len(tune), int)
    places = rng.choice(len(tune), round(share * len(tune)), replace=False)
    copies[places] = rng.choice([0, 1, 1, 2], len(places))
    changed = copies.cumsum()[places[copies[places] > 0]] - 1
    pitches = pitches.repeat(copies)
    pitches[changed] += rng.choice([-2, -1, 1, 2], len(changed))
    return ga.Melody(pitches, tune.lengths.repeat(copies), name=name)


def report_dedupe(rng, _):
    files = labelled("performances")
    sets = {
        "performances": read(files),
        "with the pedal in the note lengths": with_pedal_in_lengths(files),
        "scores and simulated takes": with_simulated_takes(files, rng),
        "pop": read(labelled("pop")),
    }
    for name, each in sets.items():
        print("{}: {} of {} true pairs, and {} others".format(name, *pairs_joined(*each)))


def report_split(rng, _):
    for name in FOLDERS:
        corpus, labels = read(labelled(name))
        found = [ga.split(corpus, seed=seed) for seed in range(5)]
        leak = max(leaked(each, labels) for each in found)
        off = max(abs(np.subtract(each.sizes, (0.8, 0.1, 0.1))).max() for each in found)
        print(f"{name}, worst of 5 seeds: {leak:.1%} leak, sizes {100 * off:.1f} points off")
    tunes = [tune for tune in nottingham() if len(tune) > 100 and REST not in tune.pitches]
    for size in (16, 24, 32, 48, 64):
        quoting = []
        for tune, own in zip(tunes[::4], invented(tunes, len(tunes[::4]), 200, rng), strict=True):
            start = rng.integers(len(tune) - size)
            passage = tune.transposed(int(rng.integers(-5, 7))).notes[start : start + size]
            quoting.append(ga.Melody.from_notes([*own.notes[:50], *passage, *own.notes[50:]]))
        groups = np.array(ga.split([*tunes, *quoting]).groups)
        share = np.mean(groups[: len(tunes) : 4] == groups[len(tunes) :])
        largest = np.bincount(groups).max()
        print(f"a passage of {size} notes: {share:.0%} joined; the largest group has {largest}")


def write_generated(path, count, rng):
    """Tunes of 64 to 128 notes. One in 100 copies a tune from far away, and 500 are one family."""
    tunes, batches = nottingham(), count // TUNES_AT_ONCE
    sources = invented(tunes, PLANTED * batches + 1, 128, rng)
    ancestor = sources.pop()

    def readings():
        for batch in range(batches):
            melodies = [
                *(replace(t, name=f"source {t.name}") for t in sources[batch::batches]),
                *(
                    edited(t, rng.uniform(0, 0.1), rng, f"copy {t.name}")
                    for t in sources[(batch + batches // 2) % batches :: batches]
                ),
                *(
                    edited(ancestor, 0.03, rng, f"family {number}")
                    for number in range(batch, FAMILY, batches)
                ),
            ]
            filler = invented(tunes, TUNES_AT_ONCE - len(melodies), 128, rng)
            melodies += (replace(t, name=f"{batch} {t.name}") for t in filler)
            yield Reading([], Packed.of([melodies[i] for i in rng.permutation(len(melodies))]))

    write_index(readings(), path, DEFAULTS, None)


def measure(task, index, count):
    """In a process of its own, on one thread."""
    before, output = resource.getrusage(resource.RUSAGE_CHILDREN), index.with_suffix(".csv")
    _, peak, _ = command(task, index, "--threads", 1, "-o", output, runs=1)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    with output.open() as file:
        groups = {row["match"]: row["group"] for row in csv.DictReader(file)}
    copies = (name for name in groups if name.startswith("copy"))
    found = sum(groups[name] == groups.get(name.replace("copy", "source")) for name in copies)
    family = {groups.get(f"family {number}", number) for number in range(FAMILY)}
    sizes = Counter(groups.values())
    others = sum(sizes[groups[name]] > 1 for name in groups if name[0].isdigit())
    print(
        f"{task} of {count:,}: {seconds:.0f} s of CPU, {peak:,.0f} MB, {found:,} of "
        f"{count * PLANTED // TUNES_AT_ONCE:,} copies, the family in {len(family)} groups, "
        f"{others:,} other tunes grouped",
        flush=True,
    )


def report_scale(rng, counts):
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            write_generated(index := Path(folder) / "tunes.index", count, rng)
            for task in ("dedupe", "split"):
                measure(task, index, count)


REPORTS = {"dedupe": report_dedupe, "split": report_split, "scale": report_scale}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("report", choices=REPORTS)
    parser.add_argument("--tunes", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    REPORTS[arguments.report](np.random.default_rng(0), arguments.tunes)
