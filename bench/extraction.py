"""How well the melody is found in arrangements: `python -m bench.extraction`.

Track names are removed and tracks shuffled. Data: POP909 (Wang et al. 2020), the Nottingham Music
Database, MTC-ANN (Meertens Institute) and TAVERN (Devaney et al. 2015).
"""

from dataclasses import replace

import numpy as np
import symusic

import gpualign as ga
from bench.arrangements import band, merged, piano, with_rests
from bench.datasets import DATA
from bench.reading import read_melodies
from gpualign.core.score import Score
from gpualign.io.formats import read_scores
from gpualign.transcribe.parts import voices_of
from gpualign.transcribe.skyline import layers_of


def read(data, track=None):
    return read_melodies("song.mid", data, track=track)[0]


def parts_of(path):
    return read_scores([(path.name, path.read_bytes())])[0][0].parts


def anonymous(path, rng):
    """The file with no track names, and its tracks in a random order."""
    score = symusic.Score(path)
    tracks = [score.tracks[index].copy() for index in rng.permutation(len(score.tracks))]
    for track in tracks:
        track.name = ""
    score.tracks = tracks
    return score.dumps_midi()


def pop_pairs(data, rng):
    """Each song as read with no hints, beside its MELODY track."""
    for path in sorted(data.glob("pop/songs/???.mid")):
        yield read(anonymous(path, rng)), read(path.read_bytes(), "MELODY")


def chord_pairs(data, rng):
    """Each dance tune as read with its chords, beside the tune alone."""
    for path in sorted(data.glob("nottingham/with-chords/*.mid")):
        alone = data / "nottingham/melody" / path.name
        yield read(anonymous(path, rng)), read(alone.read_bytes())


def f_measure(found, tune):
    """Notes match by onset and pitch."""
    a, b = (set(zip(x.onsets.tolist(), x.pitches.tolist(), strict=True)) for x in (found, tune))
    return 2 * len(a & b) / (len(a) + len(b))


def highest_notes(part):
    """The usual baseline: the highest note at each onset, unless a higher one is held."""
    tops, _, depths = layers_of(part, engraved=False)
    notes = tops[depths == 0]
    return replace(part, onsets=part.onsets[notes], pitches=part.pitches[notes])


def main():
    rng = np.random.default_rng(1)
    for name, pairs in (("pop", pop_pairs), ("Nottingham with chords", chord_pairs)):
        scores = np.array([ga.similarity(*pair, backend="cpu") for pair in pairs(DATA, rng)])
        print(f"{name}: {sum(scores >= 0.9)} of {len(scores)} at similarity 0.9 or more, ", end="")
        print(f"{sum(scores == 1)} identical")

    tunes = [with_rests(parts_of(path)[0]) for path in sorted(DATA.glob("folk/tunes/*.mid"))]
    found = [f_measure(voices_of(Score([*band(tune, rng), tune]))[0], tune) > 0.9 for tune in tunes]
    print(f"folk tunes in a generated band: {sum(found)} of {len(found)} found")

    songs = map(parts_of, sorted(DATA.glob("pop/songs/???.mid")))
    textures = {
        "folk tunes and a generated left hand": [[tune, *piano(tune, rng)] for tune in tunes],
        "pop MELODY and PIANO": [[parts[0], parts[-1]] for parts in songs],
        "both hands of K. 265": [parts_of(DATA / "k265/whole/K265.mid")],
    }
    for name, pieces in textures.items():
        cases = [(merged(parts), highest_notes(parts[0])) for parts in pieces]
        ours = np.mean([f_measure(voices_of(Score([part]))[0], tune) for part, tune in cases])
        plain = np.mean([f_measure(highest_notes(part), tune) for part, tune in cases])
        print(f"{name}, in one track: note F-measure {ours:.3f} (skyline {plain:.3f})")


if __name__ == "__main__":
    main()
