"""The experiment of Rizo and Iñesta: is a melody's nearest neighbour a version of it?

    python -m bench.recognition [--takes 300] [--seed 0] [--threads 1] [--chart FILE]

A folk tune is recognised if the nearest other tune is of its family. A simulated performance of a
Nottingham tune is recognised if its source ranks first among all those tunes, with a similarity
above 0. Takes are played to the file's click, or in free time with no usable time signature.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

import gpualign
from bench.datasets import DATA
from bench.performance import perform
from bench.reading import read_melodies
from gpualign.core.notation import Meter
from gpualign.model.tree.meter import barred

REPRESENTATIONS = {
    "ST": {"method": "string"},
    "NR": {"method": "tree", "prune": "none"},
    "FR": {"method": "tree", "prune": "full"},
    **{f"L{level}": {"method": "tree", "prune": level} for level in "567"},
    "motives": {"method": "motives"},
}
CHART = Path(__file__).parents[1] / "docs" / "images" / "recognition.png"


def families_recognised(tunes, families, **options):
    similarities = gpualign.cdist(tunes, tunes, similarity=True, **options)
    np.fill_diagonal(similarities, -1)
    nearest = families[similarities.argmax(axis=1)]
    return np.mean((nearest == families) & (similarities.max(axis=1) > 0))


def takes_of(sources, rng, **manner):
    """Each take is named after its source."""
    files = [(source.name, perform(source, rng, **manner)) for source in sources]
    return [read_melodies(name, data)[0] for name, data in files]


def sources_recognised(corpus, takes, **options):
    firsts = [hits[0] for hits in gpualign.search_many(corpus, takes, top=1, **options)]
    pairs = zip(firsts, takes, strict=True)
    return np.mean([hit.match == take.name and hit.similarity > 0 for hit, take in pairs])


def bar_lines_found(tunes, claim):
    """The share of tunes that get their own bar lines back, given the meters of `claim(tune)`."""
    found = (barred(replace(tune, meters=claim(tune))) for tune in tunes)
    pairs = zip(found, tunes, strict=True)
    return np.mean([np.array_equal(a.bar_lines(), b.bar_lines()) for a, b in pairs])


def draw(rates, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(REPRESENTATIONS))
    for offset, (task, row) in zip((-0.28, 0, 0.28), rates.items(), strict=True):
        bars = axes.bar(places + offset, 100 * np.array(row), 0.26, label=task)
        axes.bar_label(bars, fmt="%.1f", fontsize=7, padding=1)
    axes.set(xticks=places, xticklabels=REPRESENTATIONS, ylim=(0, 106), ylabel="recognised (%)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(rates), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--takes", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--chart", type=Path, default=CHART)
    arguments = parser.parse_args()

    folk = list(gpualign.Corpus(DATA / "folk" / "tunes"))
    with (DATA / "folk" / "labels.csv").open(newline="") as file:
        labels = dict(csv.reader(file))
    families = np.array([labels[tune.name] for tune in folk])
    corpus = gpualign.Corpus(DATA / "nottingham" / "melody")
    tunes, rng = list(corpus), np.random.default_rng(arguments.seed)
    sources = [tunes[i] for i in rng.permutation(len(tunes))[: arguments.takes]]
    clicked, free = takes_of(sources, rng), takes_of(sources, rng, free_time=True)
    tasks = {
        "folk tune families": (families_recognised, folk, families),
        "takes to a click": (sources_recognised, corpus, clicked),
        "takes in free time": (sources_recognised, corpus, free),
    }

    print("| |", " | ".join(REPRESENTATIONS), "|\n|---|" + "---:|" * len(REPRESENTATIONS))
    rates = {}
    for task, (rate, *data) in tasks.items():
        rates[task] = [
            rate(*data, threads=arguments.threads, **options)
            for options in REPRESENTATIONS.values()
        ]
        print(f"| {task} |", " | ".join(f"{each:.1%}" for each in rates[task]), "|", flush=True)
    draw(rates, arguments.chart)

    print("\n| the file says | bar lines exactly right |\n|---|---:|")
    steady = [tune for tune in tunes if len(tune.meters) == 1]
    for what, claim in {
        "the true meter": lambda tune: tune.meters,
        "the true meter, with the pickup at time 0": lambda tune: (Meter(*tune.meters[0][:2]),),
        "4/4 from the first note": lambda tune: (Meter(4, 4),),
        "nothing": lambda tune: (),
    }.items():
        print(f"| {what} | {bar_lines_found(steady, claim):.1%} |")


if __name__ == "__main__":
    main()
