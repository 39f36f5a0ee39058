"""Writes the MIDI files and labels.csv from tunes.abc: `python examples/build.py`."""

import re
from pathlib import Path

from gpualign import Corpus
from gpualign.io.midi.write import midi_bytes

HERE = Path(__file__).parent


def example_files() -> dict[str, bytes]:
    """The content of each file, by its path below this folder."""
    source = HERE / "tunes.abc"
    places = re.findall(r"(?m)^G:(.+)\nF:(.+)$", source.read_text(encoding="utf-8"))
    files, labels = {}, []
    for melody, (family, path) in zip(Corpus(source), places, strict=True):
        files[path] = midi_bytes([melody])
        if path.startswith("corpus/"):
            labels.append(f"{path.removeprefix('corpus/')},{family}\n")
    return files | {"labels.csv": "".join(["file,label\n", *sorted(labels)]).encode()}


if __name__ == "__main__":
    for path, content in example_files().items():
        (HERE / path).parent.mkdir(parents=True, exist_ok=True)
        (HERE / path).write_bytes(content)
