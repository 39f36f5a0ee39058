"""Whether a piano piece has one main line in any layout of tracks: `python -m bench.layouts`.

Data: ASAP (Foscarin et al. 2020) and TAVERN (Devaney et al. 2015).
"""

from dataclasses import replace

import numpy as np

import gpualign as ga
from bench.datasets import DATA
from gpualign.io.formats import read_scores
from gpualign.transcribe.notate import notate
from gpualign.transcribe.parts import voices_of
from gpualign.transcribe.separation import separated
from gpualign.transcribe.voice import merged, selected


def score_at(path):
    return read_scores([(path.name, path.read_bytes())])[0][0]


def split(part, tracks):
    return [selected(part, tracks == track) for track in np.unique(tracks)]


def by_section(score):
    """The right hand moves among three tracks and the left among two, as variations may."""
    end = max(part.ends.max() for part in score.parts)
    right, left = score.parts[0], merged(score.parts[1:])
    return split(right, right.onsets // (end / 7) % 3) + split(left, left.onsets // (end / 5) % 2)


def by_voice(score):
    whole = merged(score.parts)
    return split(whole, separated(whole, score.engraved) % 5)


LAYOUTS = {
    "one track": lambda score: [merged(score.parts)],
    "a track for each hand": lambda score: score.parts,
    "five tracks, by section": by_section,
    "five tracks, by voice": by_voice,
}


def main_line(score, parts):
    score = replace(score, parts=[replace(part, name="") for part in parts])
    return ga.Melody.of(notate(voices_of(score)[0], score))


def main():
    paths = [*DATA.glob("k265/whole/*"), *DATA.glob("performances/**/midi_score.mid")]
    scores = [score for score in map(score_at, paths) if len(score.parts) > 1]
    lines = {name: [main_line(s, layout(s)) for s in scores] for name, layout in LAYOUTS.items()}
    reference = lines.pop("one track")
    for name, found in lines.items():
        alike = np.array(list(map(ga.similarity, reference, found)))
        print(
            f"{name}: of {len(alike)}, {sum(alike == 1)} have the main line of one track, "
            f"{sum(alike >= 0.95)} a similarity of 0.95 or more; the least is {alike.min():.2f}"
        )


if __name__ == "__main__":
    main()
