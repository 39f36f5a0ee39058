import numpy as np

from bench.arrangements import part_of
from gpualign.transcribe.pedal import without_pedal
from gpualign.transcribe.skyline import skyline
from tests.pianos import piano_piece

NOTES = piano_piece(0)


def pedalled(jitter):
    """Every note is held to the end of its bar."""
    onsets = NOTES[:, 0] + np.random.default_rng(0).normal(0, jitter, len(NOTES))
    return part_of(np.column_stack([onsets, NOTES[:, 0] // 4 * 4 + 4, NOTES[:, 2]]))


def test_notes_that_the_pedal_holds_do_not_hide_the_tune():
    line = skyline(pedalled(0.01), False, "")
    assert np.count_nonzero(line.pitches >= 60) >= 0.95 * np.count_nonzero(NOTES[:, 2] >= 60)


def test_written_notes_and_notes_held_by_hand_keep_their_lengths():
    by_hand = part_of(NOTES + np.random.default_rng(0).normal(0, 0.01, NOTES.shape) * [1, 1, 0])
    for part in pedalled(0), by_hand:
        assert without_pedal(part) is part
