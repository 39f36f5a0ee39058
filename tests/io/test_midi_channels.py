"""Settings that belong to a MIDI channel: drums, tuning, sounds and MPE zones."""

import pytest

from gpualign.io.formats import read_scores
from tests.io.midi_files import PITCHES, midi, timeline, track

XG_ON = b"\xf0\x08\x43\x10\x4c\0\0\x7e\0\xf7"


def parts(*tracks):
    [[score]] = read_scores([("a.mid", midi(*map(track, tracks)))])
    return score.parts


def at(tick, *messages):
    return [(tick, message) for message in messages]


def parameter(number, value, channel=0):
    pairs = ((101, 0), (100, number), (6, value))
    return [bytes([0xB0 | channel, *pair]) for pair in pairs]


def sysex(body):
    return bytes([0xF0, len(body) + 1, *body, 0xF7])


@pytest.mark.parametrize(
    "setup",
    [
        [b"\xb3\0\x78"],
        [XG_ON, b"\xb3\0\x7f"],
        [XG_ON, b"\xb3\0\x7e"],
        [sysex(b"\x43\x10\x4c\x08\x03\x07\x01")],
        [sysex(b"\x41\x10\x42\x12\x40\x14\x15\x01\x16")],
    ],
)
def test_drums_may_be_set_up_in_another_track(setup):
    [part] = parts(timeline(channel=3, pitches=[40] * 14), timeline(), at(0, *setup))
    assert part.pitches.tolist() == PITCHES


def test_a_setting_stays_on_its_port():
    assert len(parts(at(0, b"\xff\x21\1\1", b"\xb0\0\x78"), timeline())) == 1


@pytest.mark.parametrize(
    "setup",
    [
        [b"\xb9\0\x79"],
        [XG_ON, b"\xb9\0\0", b"\xc9\x49"],
        [sysex(b"\x43\x10\x4c\x08\x09\x07\0")],
        [sysex(b"\x41\x10\x42\x12\x40\x10\x15\0\x1b")],
    ],
)
def test_channel_10_may_play_a_melody(setup):
    [part] = parts(at(0, *setup), timeline(channel=9))
    assert part.pitches.tolist() == PITCHES


def test_bank_0_and_a_kit_leave_channel_10_with_the_drums():
    assert len(parts(at(0, XG_ON, b"\xb9\0\0", b"\xc9\x10"), timeline(channel=9), timeline())) == 1


@pytest.mark.parametrize(
    ("setup", "shift"),
    [
        (parameter(2, 66), 2),
        (parameter(2, 66, channel=1), 0),
        ([*parameter(2, 64), b"\xb0\x63\1", b"\xb0\6\x50"], 0),
        ([sysex(b"\x7f\x7f\4\4\0\x3d"), *parameter(2, 66)], -1),
        ([sysex(b"\x41\x10\x42\x12\x40\x11\x16\x4c\x4d")], 12),
    ],
)
def test_coarse_tuning_moves_the_notes_after_it(setup, shift):
    [part] = parts(at(2 * 480, *setup), timeline())
    assert (part.pitches - PITCHES).tolist() == [0, 0] + [shift] * 12


def spread(channels):
    """The tune played legato, with each note on the next of these channels."""
    return [
        (
            tick + 100 * (place % 2),
            bytes([message[0] | channels[place // 2 % len(channels)]]) + message[1:],
        )
        for place, (tick, message) in enumerate(timeline())
    ]


@pytest.mark.parametrize(
    ("setup", "channels"),
    [
        (parameter(6, 15), [9, 1, 4]),
        (parameter(6, 3, channel=15), [14, 12]),
        ([message for channel in (1, 2, 3) for message in parameter(0, 48, channel)], [3, 2, 1]),
        ([], range(1, 13)),
    ],
)
def test_an_mpe_zone_is_one_part(setup, channels):
    [part] = parts(at(0, *setup) + spread(channels))
    assert part.pitches.tolist() == PITCHES


def test_the_voices_of_a_hymn_stay_apart_and_keep_their_sounds():
    hymn = [event for channel in range(4) for event in timeline(channel=channel)]
    assert [part.program for part in parts(hymn, at(0, b"\xc2\x34"))] == [0, 0, 52, 0]
