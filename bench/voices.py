"""How many themes lie whole in some line of their piece: `python -m bench.voices`.

A theme is twelve notes of one voice as music21 reads it, without grace notes and with the top note
of each chord. Data: music21's string quartets, and ASAP's fugues (Foscarin et al. 2020).
"""

from pathlib import Path

import music21
import numpy as np

import gpualign as ga
from bench.datasets import DATA
from gpualign.core.notation import REST

THEME = 12
THEMES_A_VOICE = 10
QUARTETS = ("mozart/k80", "mozart/k155", "mozart/k458", "haydn/opus74no1", "beethoven/opus18no1")


def voices_by_music21(path):
    for part in music21.converter.parse(path).parts:
        for voice in part.stripTies().voicesToParts().parts:
            notes = (note for note in voice.flatten().notes if note.quarterLength and note.pitches)
            yield bytes(max(pitch.midi for pitch in note.pitches) for note in notes)


def themes_found(path, rng):
    lines = [line.pitches[line.pitches != REST].tobytes() for line in ga.load(path).lines]
    for voice in voices_by_music21(path):
        if len(voice) >= THEME * THEMES_A_VOICE:
            for first in rng.integers(len(voice) - THEME, size=THEMES_A_VOICE):
                yield [voice[first : first + THEME] in line for line in lines]


def main():
    corpus, rng = Path(music21.__file__).parent / "corpus", np.random.default_rng(0)
    collections = {
        "quartets": [path for name in QUARTETS for path in sorted(corpus.glob(f"{name}/*.mxl"))],
        "fugues": sorted(DATA.glob("fugues/scores/*")),
    }
    for name, paths in collections.items():
        themes = [found for path in paths for found in themes_found(path, rng)]
        print(
            f"{name}: of {len(themes)} themes, {sum(map(any, themes))} lie in some line "
            f"and {sum(found[0] for found in themes)} in the main line"
        )


if __name__ == "__main__":
    main()
