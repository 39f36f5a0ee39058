"""Every part of music21's MusicXML corpus, read here and by music21: `python -m bench.musicxml`."""

import gc
import pickle
import time
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path

import click
import music21

from bench.music21_notes import PeerReading, music21_reading
from gpualign.core.notation import TICKS
from gpualign.io.bars import WrittenNote
from gpualign.io.musicxml.read import parse_musicxml
from gpualign.io.sheets import score_of
from gpualign.support.errors import GpualignError

CORPUS = Path(music21.__file__).parent / "corpus"


def corpus_paths() -> list[Path]:
    folders = (path for path in CORPUS.iterdir() if path.name != "essenFolksong")
    found = (path for folder in folders for path in folder.rglob("*"))
    return sorted(path for path in found if path.suffix in (".xml", ".mxl", ".musicxml"))


def peer_reading(path: Path, cache: Path | None) -> PeerReading:
    if cache is None:
        return music21_reading(path)
    saved = cache / f"{'_'.join(path.relative_to(CORPUS).parts)}.pickle"
    if not saved.exists():
        cache.mkdir(parents=True, exist_ok=True)
        saved.write_bytes(pickle.dumps(music21_reading(path)))
    return pickle.loads(saved.read_bytes())


def ticks(quarters: float) -> int:
    # The nudge keeps a time of exactly half a tick from rounding both ways.
    return round(quarters * TICKS + 1e-4)


def differences(part, written, lines, theirs, drifts: bool) -> list[str]:
    """The kinds of difference in one staff. `written` holds our notes before ties are joined."""
    ours = {(at, ticks(n.onset), n.pitch, n.spelling, ticks(n.length)): n for at, n in written}
    peer = {(n.bar, ticks(n.offset), n.pitch, n.spelling, ticks(n.length)): n for n in theirs}
    starts, peer_starts = ({place[:4] for place in notes} for notes in (ours, peer))
    missing = [note for place, note in peer.items() if place[:4] not in starts]
    resized = [
        note for place, note in ours.items() if place not in peer and place[:4] in peer_starts
    ]
    struck = set(zip(map(ticks, part.onsets.tolist()), part.pitches.tolist(), strict=True))
    shared = [note for place, note in peer.items() if place[:4] in starts]
    attacks, stops = (
        {
            (ticks(lines[note.bar] + note.offset), note.pitch)
            for note in shared
            if (note.tie in ("stop", "continue")) == is_stop
        }
        for is_stop in (False, True)
    )
    moved = any(abs(lines[note.bar] - note.bar_start) > 0.5 / TICKS for note in theirs)
    found = {
        "hidden notes are left out here": any(note.hidden for note in missing),
        "other notes differ in onset, pitch or staff": starts - peer_starts
        or not all(note.hidden for note in missing),
        "a tied note has another length": any(note.tied for note in resized),
        "an untied note has another length": not all(note.tied for note in resized),
        "bar lines differ, and music21's parts drift apart": moved and drifts,
        "bar lines differ, and music21's parts stay together": moved and not drifts,
        "a tie with no stop is joined here": attacks - struck,
        "a tie's stop with no start before it is struck here": (stops - attacks) & struck,
    }
    return [kind for kind, applies in found.items() if applies]


def compare(sheet, score, peer: PeerReading) -> list[list[str]]:
    """The differences in each staff that has notes."""
    written = defaultdict(list)
    for at, bar in enumerate(sheet.bars):
        for note in map(WrittenNote._make, bar.notes):
            written[note.staff] += [(at, note)] * (note.length > 0)
    theirs = [staff for staff in peer.staves if staff]
    if not len(theirs) == len(written) == len(score.parts):
        return [["the number of staves"]] * len(theirs)
    lines = [0.0, *accumulate(bar.length for bar in sheet.bars)]
    starts = {(note.bar, ticks(note.bar_start)) for staff in theirs for note in staff}
    drifts = len(starts) > len(dict(starts))
    return [
        differences(part, written[staff], lines, notes, drifts)
        for part, staff, notes in zip(score.parts, sorted(written), theirs, strict=True)
    ]


@click.command(help=__doc__)
@click.option("--every", default=1, help="Read only every Nth file.")
@click.option("--cache", type=Path, help="Keep music21's answers here, and print no speed ratio.")
def main(every, cache):
    paths, staves, agreeing, seconds, peer_seconds = corpus_paths()[::every], 0, 0, 0.0, 0.0
    files_by_kind = defaultdict(Counter)
    for path in paths:
        name, peer = str(path.relative_to(CORPUS)), peer_reading(path, cache)
        # Neither reader is charged for freeing its result, which for music21 takes a collection.
        sheet = score = None
        gc.collect(generation=2 if cache is None else 0)
        try:
            start = time.process_time()
            score = score_of(sheet := parse_musicxml(path.read_bytes()), repeats=False)
            seconds, peer_seconds = (
                seconds + time.process_time() - start,
                peer_seconds + peer.seconds,
            )
        except GpualignError as error:
            print(f"{name}: {error} (music21 has {sum(map(len, peer.staves))} pitched notes)")
            continue
        for kinds in compare(sheet, score, peer):
            staves, agreeing = staves + 1, agreeing + (not kinds)
            for kind in kinds:
                files_by_kind[kind][name] += 1
    print(f"{len(paths)} files; {agreeing:,} of {staves:,} staves agree in every note")
    for kind, files in sorted(files_by_kind.items()):
        print(f"{kind}: {files.total()} staves of {len(files)} files")
        print(*(f"  {name}" for name in list(files)[:12]), sep="\n")
    if cache is None:
        print(
            f"{seconds:.1f} s against music21's {peer_seconds:.1f} s: {peer_seconds / seconds:.1f}×"
        )


if __name__ == "__main__":
    main()
