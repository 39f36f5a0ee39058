"""Made-up tunes with the spread of lengths and rhythms that folk tunes have, for benchmarks."""

import numpy as np

from gpualign.core.notation import SCALES
from gpualign.core.packed import COLUMNS, NO_KEY, Packed, Ragged
from gpualign.support.arrays import starts_of

# Half a bar of 4/4 in ticks, with its chance in a slow song and in a quick dance.
RHYTHMS = [
    ((96, 0, 0, 0, 0, 0), 0.15, 0.05),
    ((48, 48, 0, 0, 0, 0), 0.35, 0.12),
    ((72, 24, 0, 0, 0, 0), 0.15, 0.05),
    ((48, 24, 24, 0, 0, 0), 0.15, 0.15),
    ((24, 24, 48, 0, 0, 0), 0.08, 0.08),
    ((24, 24, 24, 24, 0, 0), 0.08, 0.42),
    ((36, 12, 36, 12, 0, 0), 0.02, 0.06),
    ((16, 16, 16, 48, 0, 0), 0.01, 0.02),
    ((24, 12, 12, 24, 12, 12), 0.01, 0.05),
]
STEPS = np.array([-4, -3, -2, -2, -1, -1, -1, -1, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 4], np.int8)
RANGE = 11  # scale degrees


def synthetic_tunes(count: int, notes: int = 50, seed: int = 0) -> Packed:
    """`count` tunes of about `notes` notes, a few of them half or twice as long."""
    rng = np.random.default_rng(seed)
    rhythms = np.array([rhythm for rhythm, _, _ in RHYTHMS], np.int32)
    half_bars = np.maximum(rng.lognormal(np.log(notes / 2.9), 0.35, count), 1).astype(np.int64)
    songs, dances = (
        rng.choice(len(RHYTHMS), half_bars.sum(), p=[rhythm[style] for rhythm in RHYTHMS])
        for style in (1, 2)
    )
    lengths = rhythms[np.where((rng.random(count) < 0.5).repeat(half_bars), songs, dances)]
    starts = starts_of(np.count_nonzero(lengths, axis=1))[starts_of(half_bars)]

    walk = rng.choice(STEPS, starts[-1]).cumsum(dtype=np.int32)
    octave, degree = np.divmod(np.abs(walk % (2 * RANGE) - RANGE).astype(np.int8), 7)
    tonics = rng.integers(53, 65, count, dtype=np.int8).repeat(np.diff(starts))
    pitches = tonics + 12 * octave + np.array(SCALES[0], np.int8)[degree]

    def for_each(name: str, *rows: object) -> Ragged:
        dtype, shape = COLUMNS[name]
        values = np.array(rows, dtype).reshape(-1, *shape)
        return Ragged(np.tile(values, (count, *[1] * len(shape))), np.arange(count + 1) * len(rows))

    names = "".join(f"{seed}-{number:08}" for number in range(count)).encode()
    return Packed(
        {name: for_each(name) for name in COLUMNS}
        | {
            "pitches": Ragged(pitches, starts),
            "lengths": Ragged(lengths[lengths > 0], starts),
            "keys": for_each("keys", NO_KEY, NO_KEY),
            "meters": for_each("meters", (4, 4, 0, 1)),
            "tempos": for_each("tempos", (120, 0, 0)),
            "name": Ragged(
                np.frombuffer(names, np.uint8), np.arange(count + 1) * (len(names) // count)
            ),
        }
    )
