"""How well themes are found: `python -m bench.themes`.

Data: the quartets and tune books of music21's corpus, and four fugues with scores from ASAP
(Foscarin et al. 2020) and entries from Algomus (Giraud, Groult and Levé).
"""

import csv
import logging
import warnings
from collections import defaultdict
from itertools import pairwise

import music21
import numpy as np

import gpualign as ga
from bench.datasets import DATA, quartet_files, tune_books
from gpualign.core.notation import REST
from gpualign.tasks.find import cut_off

THEME, THEMES_A_VOICE = 12, 5
BARS_APART = 1
"""An entry is found if an occurrence of its form starts this near to it."""


def voices_by_music21(path):
    """Without grace notes, and with the top note of each chord. Each note lasts until the next."""
    for part in music21.converter.parse(path).parts:
        voices = defaultdict(list)
        for bar in part.stripTies().getElementsByClass("Measure"):
            for voice in bar.voices or [bar]:
                voices[voice.id if bar.voices else "1"] += (
                    (float(bar.offset + note.offset), max(pitch.midi for pitch in note.pitches))
                    for note in voice.notes
                    if is_printed(note)
                )
        for notes in voices.values():
            yield [
                (pitch, end - onset) for (onset, pitch), (end, _) in pairwise(notes) if end > onset
            ]


def is_printed(note):
    """Some scores spell out their trills in hidden notes."""
    return note.quarterLength and note.pitches and not note.style.hideObjectOnPrint


def themes_of(path, rng):
    for voice in voices_by_music21(path):
        if len(voice) >= THEME * 10:
            for first in rng.integers(len(voice) - THEME, size=THEMES_A_VOICE):
                theme = ga.Melody.from_notes(voice[first : first + THEME])
                yield theme.transposed(int(rng.integers(-6, 7)))


def pieces_found(paths, corpus, rng):
    """The shares of themes whose piece is first, and first or tied."""
    themes = [(path, theme) for path in paths for theme in themes_of(path, rng)]
    rankings = ga.search_many(corpus, [theme for _, theme in themes])
    first, tied = [], []
    for (path, _), hits in zip(themes, rankings, strict=True):
        best = [corpus.path_of(hit.index) for hit in hits if hit.similarity == hits[0].similarity]
        first.append(best[0] == path)
        tied.append(path in best)
    return (
        f"of {len(themes)} themes, first for {np.mean(first):.1%}, or tied for {np.mean(tied):.1%}"
    )


def entries_found():
    with (DATA / "fugues/entries.csv").open() as table:
        entries = list(csv.DictReader(table))
    found = listed = 0
    for score in sorted(DATA.glob("fugues/scores/*")):
        left = ga.find(score, DATA / f"fugues/subjects/{score.stem}.mid", inversion=True)
        listed += len(left)
        for entry in (entry for entry in entries if entry["fugue"] == score.stem):
            start, form = float(entry["start_bar"]), entry["form"]
            near = [o for o in left if o.form == form and abs(o.first_bar - start) <= BARS_APART]
            if near:
                found += 1
                left.remove(near[0])
    return f"{found} of {len(entries)} entries, and {listed - found} other hits"


def unrelated_found(quartets, notes, rng):
    """The share of movements that reach the cut-off for a theme from another quartet."""
    reached = []
    for _ in range(100):
        index = int(rng.integers(len(quartets)))
        theme = excerpt(quartets[index].lines[0], notes, rng)
        work = quartets.path_of(index).parent
        others = [quartets.path_of(each).parent != work for each in range(len(quartets))]
        scores = ga.cdist([theme], quartets, similarity=True, model="themes", mode="within")[0]
        reached += list(scores[others] >= cut_off(theme))
    return np.mean(reached)


def excerpt(line, notes, rng):
    sounding = np.flatnonzero(line.pitches != REST)
    first = rng.integers(len(sounding) - notes + 1)
    return line[int(sounding[first]) : int(sounding[first + notes - 1]) + 1]


def with_wrong_note(notes, rng):
    """One of the notes is a semitone to a major third off."""
    wrong = rng.choice([place for place, (pitch, _) in enumerate(notes) if pitch is not None])
    error = int(rng.choice([-4, -3, -2, -1, 1, 2, 3, 4]))
    return [(p + error if place == wrong else p, n) for place, (p, n) in enumerate(notes)]


def openings_found(books, mode, rng):
    """The share of tunes in the first ten for their opening pitches, one of which is wrong."""
    sources, typed = rng.choice(len(books), 300, replace=False).tolist(), []
    for index in sources:
        opening = [note for note in books[index].notes if note[0] is not None][:THEME]
        typed.append(" ".join(str(pitch) for pitch, _ in with_wrong_note(opening, rng)))
    rankings = ga.search_many(books, typed, mode=mode)
    pairs = zip(sources, rankings, strict=True)
    return np.mean([index in [hit.index for hit in hits] for index, hits in pairs])


def main():
    logging.disable()
    warnings.simplefilter("ignore")
    rng, fugues = np.random.default_rng(0), sorted(DATA.glob("fugues/scores/*"))
    corpus, quartets = ga.Corpus(quartet_files() + fugues), ga.Corpus(quartet_files())
    print("quartets:", pieces_found(quartet_files(), corpus, rng))
    print("fugues:", pieces_found(fugues, corpus, rng))
    print("find:", entries_found())
    for notes in (6, 8, 12, 16, 24, 32):
        share = unrelated_found(quartets, notes, rng)
        print(f"unrelated movements over the cut-off for {notes} notes: {share:.1%}")
    for mode in ("start", "auto"):
        print(f"openings, mode {mode}: {openings_found(tune_books(), mode, rng):.1%}")


if __name__ == "__main__":
    main()
