"""Chooses the settings of `variants` from a grid, and tests it on unseen families and sets.

python -m bench.tuning
"""

import csv
from dataclasses import replace
from itertools import product

import numpy as np

import gpualign as ga
from bench.datasets import DATA

FOLDS = 5
VARIATIONS_WEIGHT = 0.25
"""The share of right themes moves about four times as far as MAP does, so it counts a quarter."""
GRID = {
    "semitones": [(0, *[weight] * 6) for weight in (0.2, 0.3)],
    "rising": (0, 0.1),
    "contour": (0, 0.1),
    "long": (0.1, 0.2),
    "high": (0, 0.1),
    "accent": (0, 0.1),
    "ornaments": (0, 1.6, 1.7, 1.8, 1.9),
}


def main():
    folk = ga.Corpus(DATA / "folk" / "tunes")
    themes, phrases = (ga.Corpus(DATA / "mozart-variations" / d) for d in ("themes", "variations"))
    with (DATA / "folk" / "labels.csv").open() as file:
        labels = {row["file"].rpartition("/")[2]: row["label"] for row in csv.DictReader(file)}
    sets, theme_sets = (np.array([name[:4] for name in c.names]) for c in (phrases, themes))

    def precisions(model, expand=False):
        """Of each query, as the mean of its family."""
        families = ga.evaluate(folk, labels, model=model, expand=expand).by_label.values()
        return np.repeat([each.map for each in families], [each.queries for each in families])

    def right_themes(model):
        return theme_sets[ga.cdist(phrases, themes, model=model, similarity=True).argmax(1)] == sets

    default = ga.Model.load("variants")
    models = [
        replace(default, **dict(zip(GRID, row, strict=True))) for row in product(*GRID.values())
    ]
    maps, rights = (
        np.array([score(model) for model in models]) for score in (precisions, right_themes)
    )

    def best(queries, variations):
        return (
            maps[:, queries].mean(1) + VARIATIONS_WEIGHT * rights[:, variations].mean(1)
        ).argmax()

    families = np.unique(sorted(labels.values()), return_inverse=True)[1] % FOLDS
    folds = np.unique(sets, return_inverse=True)[1] % FOLDS
    plain, expanded, right = np.empty(len(folk)), np.empty(len(folk)), np.empty(len(phrases))
    for fold in range(FOLDS):
        chosen, tested = best(families != fold, folds != fold), families == fold
        plain[tested], right[folds == fold] = maps[chosen, tested], rights[chosen, folds == fold]
        expanded[tested] = precisions(models[chosen], expand=True)[tested]
    rows = {
        "the default": (precisions(default), precisions(default, True), right_themes(default)),
        "cross-validated": (plain, expanded, right),
    }
    for title, figures in rows.items():
        print(
            "{}: MAP {:.3f}, with --expand {:.3f}; right theme {:.1%}".format(
                title, *map(np.mean, figures)
            )
        )
    winner = models[best(families >= 0, folds >= 0)]
    print("best on all the data:", {name: getattr(winner, name) for name in GRID})


if __name__ == "__main__":
    main()
