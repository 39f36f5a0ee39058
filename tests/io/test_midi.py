from pathlib import Path

import numpy as np
import pytest
import symusic
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.reading import read_melodies
from gpualign.core.notation import TICKS, Key
from gpualign.corpus.decoding import Skipped
from gpualign.io.midi import chunks
from gpualign.io.midi import events as decoder
from gpualign.support.errors import GpualignError
from tests.io.midi_files import (
    END,
    ONSETS,
    PITCHES,
    TUNE,
    chunk,
    events,
    midi,
    read,
    timeline,
    track,
)

ODD = Path(__file__).parents[1] / "data" / "odd-midi"
READABLE = sorted(ODD.glob("*.mid"))
PLAIN = timeline()
BODY = events(PLAIN) + END
CONDUCTOR = events([(0, b"\xff\x51\x03\x07\xa1\x20")]) + END
AT_100_QPM = b"\xff\x51\3\x09\x27\xc0"
HIGHER = [pitch + 12 for pitch in PITCHES]


def with_events(*extra):
    return midi(track([*extra, *PLAIN]))


def running_status(between):
    """Only the first note has a status byte, and `between` stands before each later one."""
    timed = [(0, bytes([0x90, 1, 0]))]
    for tick, (status, pitch, velocity) in PLAIN:
        timed += [(tick, between), (tick, bytes([pitch, velocity * (status == 0x90)]))]
    return midi(track(timed))


def drums_on(channel, setup):
    return midi(track([(0, message) for message in setup] + timeline(480, channel, HIGHER) + PLAIN))


KINDS = {
    "MacBinary wrapper": b"\0\4tune" + bytes(122) + with_events() + bytes(90),
    "long header": chunk(b"\0\1\0\1\1\xe0\0\0", kind=b"MThd") + track(PLAIN),
    "unknown format": midi(track(PLAIN), layout=7),
    "too few tracks counted": midi(chunk(CONDUCTOR), track(PLAIN), count=1),
    "too many tracks counted": midi(track(PLAIN), count=9),
    "length too short": midi(chunk(BODY, 40)),
    "length zero and no end": midi(chunk(events(PLAIN), 0)),
    "length of 4 GB": midi(chunk(BODY, 2**32 - 1)),
    "first length too long": midi(chunk(CONDUCTOR, 14), track(PLAIN)),
    "first length covers all": midi(chunk(CONDUCTOR, len(CONDUCTOR + BODY) + 8), track(PLAIN)),
    "padding between tracks": midi(chunk(CONDUCTOR) + b"\0", track(PLAIN)),
    "padding inside the track": midi(chunk(BODY + b"\x1a" * 9)),
    "padding and no end": midi(chunk(events(PLAIN))) + b"\x1a" * 30,
    "cut in the last event": with_events()[:-2],
    "early end of track": with_events((960, END[1:])),
    "chunk name in a text": with_events((0, b"\xff\x01\x04MTrk")),
    "escaped sysex": with_events((0, b"\xf7\x02\x43\xf7")),
    "real-time bytes": with_events((5, b"\xf8"), (6, b"\xf2\1\2"), (7, b"\xf4"), (8, b"\xfd")),
    "running status over meta": running_status(b"\xff\x05\x02la"),
    "running status over sysex": running_status(b"\xf0\x02\x43\xf7"),
    "pitch over 127": with_events((0, b"\x90\xc8\x50"), (9, b"\x80\xc8\0")),
    "velocity over 127": midi(track([(tick, message[:2] + b"\xc8") for tick, message in PLAIN])),
    "tempo zero": with_events((0, b"\xff\x51\x03\0\0\0")),
    "short metas": with_events((0, b"\xff\x51\x01\7"), (0, b"\xff\x58\0"), (0, b"\xff\x59\0")),
    "meter 0/4 and 4/512": with_events((0, b"\xff\x58\2\0\2"), (0, b"\xff\x58\2\4\x09")),
    "ticks past 32 bits": midi(chunk(events(PLAIN) + b"\xff\xff\xff\x7f\xff\6\0" * 20 + END)),
    "Shift JIS name": with_events((0, b"\xff\x03\x04" + "旋律".encode("shift_jis"))),
    "instrument changes": with_events((1920, b"\xc0\x28"), (3840, b"\xc0\x49")),
    "a lost release": midi(track(PLAIN[:5] + PLAIN[6:])),
    "releases on a wrong channel": midi(track(PLAIN[::2] + timeline(channel=1)[1::2])),
    "all notes off": midi(track([(tick, b"\xb0\x7b\0") for tick, _ in PLAIN[1::2]] + PLAIN[::2])),
    "stray releases": midi(track([(t, b"\x80" + m[1:]) for t, m in PLAIN[::2]] + PLAIN)),
    "each note twice": midi(track(PLAIN + PLAIN)),
    "doubled on a second track": midi(track(PLAIN), track(timeline(channel=1))),
    "a channel to a note": midi(
        track([(t, bytes([m[0] | i // 2 % 5]) + m[1:]) for i, (t, m) in enumerate(PLAIN)])
    ),
    "split over two tracks": midi(track(PLAIN[14:]), track(PLAIN[:14])),
    "handed over on one note": midi(track(PLAIN[12:]), track(PLAIN[:14])),
    "format 0 with drums": midi(track(timeline(480, 9, HIGHER) + PLAIN), layout=0),
    "format 2 with a conductor": midi(chunk(CONDUCTOR), track(PLAIN), layout=2),
    "GM2 drums": drums_on(3, [b"\xb3\x00\x78"]),
    "XG drums": drums_on(3, [b"\xf0\x08\x43\x10\x4c\0\0\x7e\0\xf7", b"\xb3\x00\x7f"]),
    "GS drums": drums_on(10, [b"\xf0\x0a\x41\x10\x42\x12\x40\x1a\x15\x02\x0f\xf7"]),
    "SMPTE at 100 qpm": midi(track([(0, AT_100_QPM), *timeline(600)]), division=0xE728),
    "SMPTE at 30 frames": midi(track(timeline(1200)), division=0xE250),
    **{f"{tpq} ticks": midi(track(timeline(tpq)), division=tpq) for tpq in (1, 25, 1000, 32767)},
}


@pytest.mark.parametrize("path", READABLE, ids=lambda path: path.stem)
def test_odd_files_hold_the_same_tune(path):
    melody = read(path.read_bytes())
    assert melody.pitches.tolist() == PITCHES
    assert (melody.onsets[:-1] / TICKS).tolist() == ONSETS


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_oddity_reads_as_the_clean_file(kind):
    assert read(KINDS[kind]).notes == TUNE


def test_empty_notes_whose_release_was_sorted_first():
    timed = [(tick, bytes([status]) + m[1:]) for tick, m in PLAIN[::2] for status in (0x80, 0x90)]
    assert read(midi(track(timed))).notes[:-1] == TUNE[:-1]


def test_an_unreleased_last_note_does_not_last_to_a_distant_end():
    assert read(midi(track([*PLAIN[:-1], (10**8, b"\xff\6\0")]))).notes[-1] == (60, 4)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("drums_only", "only drums"),
        ("empty", "empty"),
        ("no_notes", "no notes"),
        ("text", "not a MIDI file"),
        ("truncated_header", "ends inside"),
    ],
)
def test_files_with_no_melody_name_the_cause(name, cause):
    with pytest.raises(GpualignError, match=cause):
        read((ODD / "refuse" / f"{name}.mid").read_bytes())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(midi(), "no tracks", id="header"),
        pytest.param(midi(track(PLAIN), division=0), "no unit of time", id="division"),
        pytest.param(midi(*[track([])] * (chunks.MAX_TRACKS + 1)), "limit", id="tracks"),
        pytest.param(midi(chunk((b"\1" + AT_100_QPM) * 100_001)), "tempos", id="marks"),
    ],
)
def test_impossible_files_are_refused(data, cause):
    with pytest.raises(GpualignError, match=cause):
        read(data)


def test_a_file_over_the_note_limit_is_refused_before_it_is_parsed():
    notes = b"\0\x90\x3c\x40" + b"\1\x3c\x40" * 3 * chunks.MAX_FILE_NOTES
    with pytest.raises(GpualignError, match="limit of 1,000,000"):
        read(midi(chunk(notes)))


def test_marks_are_read():
    marks = [b"\xff\x59\2\xfd\1", b"\xff\x58\4\6\3\x18\x08", AT_100_QPM]
    melody = read(with_events(*((0, mark) for mark in marks)), key=Key.parse("G"))
    assert (str(melody.signature), str(melody.key)) == ("C minor", "G major")
    assert (str(melody.meters[0]), melody.tempos[0].qpm) == ("6/8", 100)


def test_sequences_of_format_2_are_tunes_and_a_bad_one_costs_no_other():
    named = [(0, b"\xff\x03\x04oboe"), *PLAIN]
    data = midi(track(timeline(pitches=HIGHER)), track(named), layout=2)
    assert [tune.pitches[0] for tune in read_melodies("a.mid", data)] == [72, 60]
    skipped, tune = read_melodies("a.mid", data, track="oboe")
    assert skipped == Skipped("a.mid#1", "no part 'oboe'; there is part 1")
    assert tune.name == "a.mid#2"


@pytest.mark.parametrize("name", ["a.MID", "a b.midi", "歌.kar", "v1.2/a.Rmi"])
def test_every_midi_suffix(name):
    (melody,) = read_melodies(name, with_events())
    assert (melody.name, melody.notes) == (name, TUNE)


def test_an_unknown_suffix_lists_the_known_ones():
    with pytest.raises(GpualignError, match=r"\.mid, "):
        read_melodies("tune.wav", with_events())


def test_plain_python_decodes_the_same_events(monkeypatch):
    def decoded():
        tracks = [each for data in KINDS.values() for each in chunks.midi_file(data).tracks]
        return [each._replace(notes=[column.tolist() for column in each.notes]) for each in tracks]

    compiled = decoded()
    for name in ("_decode", "_read_vlq", "_list"):
        function = getattr(decoder, name)
        monkeypatch.setattr(decoder, name, getattr(function, "py_func", function))
    assert decoded() == compiled


@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 2, st.integers(0, 9), st.integers(1, 9)), min_size=1)
)
def test_notes_are_paired_as_symusic_pairs_them(notes):
    timed = [
        (tick, bytes([status | channel, 60 + key, 64]))
        for channel, key, onset, length in notes
        for tick, status in ((onset, 0x90), (onset + length, 0x80))
    ]
    data = midi(track(sorted(timed)))
    ((spans, pitches, _),) = (each.notes for each in chunks.midi_file(data).tracks)
    theirs = [note for each in symusic.Score.from_midi(data).tracks for note in each.notes]
    assert sorted(zip(*spans, pitches, strict=True)) == sorted(
        (note.time, note.end, note.pitch) for note in theirs
    )


@settings(max_examples=500)
@given(
    st.sampled_from([*(path.read_bytes() for path in READABLE), *KINDS.values()]),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), st.binary(max_size=4)), max_size=8),
)
def test_a_mutated_file_gives_a_melody_or_a_clear_error(data, edits):
    for place, removed, added in edits:
        at = place % len(data)
        data = data[:at] + added + data[at + removed :]
    try:
        found = read_melodies("a.mid", data)
    except GpualignError as error:
        found = [Skipped("a.mid", str(error))]
    for melody in found:
        if isinstance(melody, Skipped):
            assert melody.cause.isprintable()
        else:
            assert len(melody) < len(data)
            assert melody.lengths.min() > 0
            assert np.isfinite(melody.seconds()).all()
            assert melody.origin.isprintable()
