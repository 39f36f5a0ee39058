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
for leaf, row in zip(found.order, found, strict=True):
    mean, height = found.distances[leaf].sum() / (len(pieces) - 1), row["joins_at"]
    joins = f", joins at {height:.1f}" if height else ""
    print(f"{row['match']:8} mean distance {mean:5.1f}{joins}")
print(found.summary())
