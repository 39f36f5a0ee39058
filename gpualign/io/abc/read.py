"""ABC tunes, through the abc2midi program that symusic ships.

symusic would let that program print to the terminal and run without a time limit, so it is started
from here, once for each tune: no tune can then affect another.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import symusic

from gpualign.core.score import MeterMark, Part, Score, TempoMark
from gpualign.io.abc.plain import VOICE_CONTROL, PlainTune
from gpualign.io.abc.text import split_tunes
from gpualign.io.bars import meter_marks
from gpualign.support.errors import GpualignError

MAX_SECONDS = 10


def read_abc(data: bytes, repeats: bool | None) -> Iterator[Score | GpualignError]:
    """Each tune of a file, with its repeats played out unless `repeats` is False."""
    text = data.decode("utf-8-sig", errors="replace")
    tunes = list(split_tunes(text))
    if not tunes:
        raise GpualignError(
            "not UTF-8 text; save it as UTF-8" if "\0" in text else "no ABC tune: no X: or K: line"
        )
    with TemporaryDirectory(prefix="gpualign-") as folder:
        for lines in tunes:
            try:
                tune = PlainTune(lines, repeats=repeats is not False)
                yield _score_of(tune, *_run_abc2midi(tune, Path(folder)))
            except GpualignError as error:
                yield error


def _run_abc2midi(tune: PlainTune, folder: Path) -> list[Any]:
    """Convert the ruler and the tune to MIDI, and return both as symusic scores."""
    (folder / "t.abc").write_text(tune.text, encoding="ascii", errors="ignore")
    outputs = [folder / "t1.mid", folder / "t2.mid"]
    for path in outputs:
        path.unlink(missing_ok=True)
    # Importing symusic sets this variable.
    command = [os.environ["SYMUSIC_ABC2MIDI"], "t.abc", "-silent"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise GpualignError(f"the tune took over the limit of {MAX_SECONDS} s to read") from None
    if b"file runaway" in done.stdout:
        raise GpualignError("played out, the tune is over the limit of about 50,000 notes")
    try:
        return [symusic.Score.from_midi(path.read_bytes()) for path in outputs]
    except (OSError, RuntimeError, ValueError):
        raise GpualignError("the tune is not valid ABC") from None


def _score_of(tune: PlainTune, ruler: Any, score: Any) -> Score:
    names = dict(enumerate(tune.voices.values(), 1))
    parts = [_part_of(track, score.tpq, names) for track in score.tracks if not track.is_drum]
    if not (parts := [part for part in parts if len(part.pitches)]):
        raise GpualignError("the tune has no notes")
    tempos = tuple(TempoMark(tempo.time / score.tpq, tempo.qpm) for tempo in score.tempos)
    return Score(parts, _meters_of(tune, ruler), tempos, tune.signature, tune.title, engraved=True)


def _part_of(track: Any, tpq: int, names: dict[int, str]) -> Part:
    notes = track.notes.numpy()
    voice = next((sent.value for sent in track.controls if sent.number == VOICE_CONTROL), 0)
    # abc2midi starts each note one tick late.
    onsets = np.maximum(notes["time"] - 1, 0)
    ends = notes["time"] + notes["duration"]
    return Part(onsets / tpq, ends / tpq, notes["pitch"], names.get(voice, ""))


def _meters_of(tune: PlainTune, ruler: Any) -> tuple[MeterMark, ...]:
    if not (ruler.tracks and ruler.tracks[0].note_num()):
        return ()
    notes = _part_of(ruler.tracks[0], ruler.tpq, {})
    opens_bar = np.isin(notes.pitches, list(tune.meters))
    lines = [*notes.onsets[opens_bar].tolist(), float(notes.ends.max())]
    return meter_marks(lines, [tune.meters[pitch] for pitch in notes.pitches[opens_bar].tolist()])
