"""ABC tunes, through the abc2midi program that symusic ships.

`Score.from_abc` would let that program print to the terminal and run without a time limit, so it is
started from here, once for each tune: no tune can then affect another.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from symusic import Score

from gpualign.arrays import Floats, Ints
from gpualign.errors import GpualignError
from gpualign.io.abc_text import BAR_CONTROL, VOICE_CONTROL, PlainTune, split_tunes
from gpualign.io.bars import meter_marks
from gpualign.io.piece import Part, Piece, ReadOptions, TempoMark

MAX_SECONDS = 10


def read_abc(data: bytes, options: ReadOptions) -> Iterator[Piece | GpualignError]:
    """Each tune of a file, with its repeats played out unless `options.repeats` is False."""
    text = data.decode("utf-8-sig", errors="replace")
    tunes = list(split_tunes(text))
    if not tunes:
        raise GpualignError(
            "not UTF-8 text; save it as UTF-8" if "\0" in text else "no ABC tune: no X: or K: line"
        )
    with TemporaryDirectory(prefix="gpualign-") as folder:
        for lines in tunes:
            try:
                tune = PlainTune(lines, repeats=options.repeats is not False)
                yield _piece_of(tune, _perform(tune, Path(folder)))
            except GpualignError as error:
                yield error


def _perform(tune: PlainTune, folder: Path) -> Any:
    source, midi = folder / "tune.abc", folder / "tune.mid"
    source.write_text(tune.text, encoding="ascii", errors="ignore")
    midi.unlink(missing_ok=True)
    # Importing symusic sets this variable.
    command = [os.environ["SYMUSIC_ABC2MIDI"], source.name, "-silent", "-o", midi.name]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise GpualignError(f"the tune took over the limit of {MAX_SECONDS} s to read") from None
    if b"file runaway" in done.stdout:
        raise GpualignError("played out, the tune is over the limit of about 40,000 notes")
    try:
        return Score.from_midi(midi.read_bytes())
    except (OSError, RuntimeError, ValueError):
        raise GpualignError("the tune is not valid ABC") from None


def _piece_of(tune: PlainTune, score: Any) -> Piece:
    tracks = [track for track in score.tracks if track.note_num() and not track.is_drum]
    if not tracks:
        raise GpualignError("the tune has no notes")
    names = list(tune.voices.values())
    parts = []
    for track in tracks:
        notes = track.notes.numpy()
        _, voices = _controls(track, VOICE_CONTROL)
        # abc2midi strikes each note a tick late.
        onsets = np.maximum(notes["time"] - 1, 0) / score.tpq
        ends = (notes["time"] + notes["duration"]) / score.tpq
        parts.append(
            Part(onsets, ends, notes["pitch"], names[voices[0]] if names and len(voices) else "")
        )
    ticks, meters = _controls(tracks[0], BAR_CONTROL)
    lines = [*(ticks / score.tpq).tolist(), score.end() / score.tpq]
    return Piece(
        parts,
        meter_marks(lines, [tune.meters[index] for index in meters]),
        tuple(TempoMark(tempo.time / score.tpq, tempo.qpm) for tempo in score.tempos),
        tune.signature,
        tune.title,
        engraved=True,
    )


def _controls(track: Any, number: int) -> tuple[Floats, Ints]:
    controls = track.controls.numpy()
    chosen = controls["number"] == number
    return controls["time"][chosen], controls["value"][chosen]
