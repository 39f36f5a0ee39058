"""Repeats Mongeau and Sankoff's study on your own copy of Mozart's variations, K. 265.

    python examples/mozart/study.py FOLDER

FOLDER holds the theme and each variation as one file, or as phrases named as in the TAVERN data
set (`M265_03_02_score.krn` is variation 3, phrase 2).
"""

import re
import sys
from collections import defaultdict

import gpualign as ga

notes = defaultdict(list)
for phrase in ga.Corpus(sys.argv[1]):
    tavern = re.match(r"M265_(\d\d)_", phrase.name)
    name = phrase.name if not tavern else f"Var{int(tavern[1])}".replace("Var0", "Theme")
    notes[name] += phrase.notes
pieces = [ga.Melody.from_notes(each, name=name) for name, each in notes.items()]

found = ga.cluster(pieces, model="paper", equal_time=True, raw=True)
for leaf, height in zip(found.order, found.joins(), strict=True):
    mean = found.distances[leaf].sum() / (len(pieces) - 1)
    print(
        f"{found.names[leaf]:8} mean distance {mean:5.1f}"
        + (f", joins at {height:.1f}" if height else "")
    )
print(
    f"Two axes keep {found.shares[1]:.1%} of the variation, and three keep {found.shares[2]:.1%}."
)
