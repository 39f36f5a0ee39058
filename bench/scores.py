"""How well the score readers agree with MIDI files of the same music: `python -m bench.scores`."""

import re
from itertools import combinations
from pathlib import Path

import gpualign as ga
from bench.datasets import DATA


def midi_names(folder: Path) -> dict[str, str]:
    """Each ABC tune's name in a corpus, and its MIDI file, which is named after its X: number."""
    return {
        f"{path.name}#{place}": f"{path.stem}{number}.mid"
        for path in folder.glob("*.abc")
        for place, number in enumerate(re.findall(r"(?m)^X: *(\d+)", path.read_text()), 1)
    }


def report_found(what: str, corpus: ga.Corpus, queries: ga.Corpus, wanted: dict[str, str]) -> None:
    """A tune that could not be read counts as a miss."""
    found = ga.search_many(corpus, queries, top=1)
    first = sum(hit.match == wanted[hit.query] for [hit] in found)
    print(f"{what}: {first} of {len(wanted)} first ({first / len(wanted):.1%})")


def main() -> None:
    folder = DATA / "nottingham"
    own_midi = midi_names(folder / "abc")
    itself = {name: name for name in own_midi}
    midi, played = ga.Corpus(folder / "melody"), ga.Corpus(folder / "abc")
    written = ga.Corpus(folder / "abc", repeats=False)
    report_found("ABC finds its MIDI", midi, played, own_midi)
    report_found("ABC as written finds it played out", played, written, itself)
    report_found("ABC played out finds it as written", written, played, itself)

    for a, b in combinations(sorted((DATA / "k265/whole").iterdir()), 2):
        print(f"{a.name} and {b.name}: similarity {ga.similarity(ga.load(a), ga.load(b)):.3f}")
    phrases = DATA / "k265/phrases"
    print(f"K. 265 phrases: {len(ga.Corpus(phrases))} of {len(list(phrases.iterdir()))} read")


if __name__ == "__main__":
    main()
