"""An aligned pair as two voices, so that the ear can check the trace."""

from gpualign.engine.alignment import Alignment
from gpualign.errors import GpualignError
from gpualign.melody import Melody, Note


def duet(alignment: Alignment) -> tuple[Melody, Melody]:
    """The aligned notes on one clock: `a` moves to the key of `b`, and waits or hurries for it.

    Linked notes start and end together, and each voice rests while the other has a note alone.
    """
    notes_a, notes_b = alignment.a.notes, alignment.b.notes
    upper: list[Note] = []
    lower: list[Note] = []
    for step in alignment.steps:
        own, other = notes_a[step.a.start : step.a.stop], notes_b[step.b.start : step.b.stop]
        written, time = (sum(length for _, length in notes) for notes in (own, other))
        time = time or written * alignment.tempo_ratio
        upper += [(_moved(p, alignment.transposition), n * time / written) for p, n in own] or [
            (None, time)
        ]
        lower += other or [(None, time)]
    if not all(any(pitch is not None for pitch, _ in voice) for voice in (upper, lower)):
        raise GpualignError("the melodies share no passage, so there is no aligned pair to play")
    return Melody.from_notes(upper, name=alignment.a.name), Melody.from_notes(
        lower, name=alignment.b.name
    )


def _moved(pitch: int | None, semitones: int) -> int | None:
    """Past either end of MIDI's range, a note folds back by octaves."""
    if pitch is None:
        return None
    pitch += semitones
    return pitch % 12 if pitch < 0 else pitch if pitch < 128 else 116 + (pitch - 116) % 12
