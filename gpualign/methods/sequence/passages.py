"""The placements in which all the passages of one pair are sought, when the tempo is free."""

import numpy as np

from gpualign.backends.base import Backend
from gpualign.backends.portable import lowest_bit
from gpualign.backends.problems import Pairs, Sequences
from gpualign.methods.sequence.encoding import EncodedMelodies
from gpualign.methods.sequence.excerpts import ExcerptView, lines_in
from gpualign.methods.sequence.placement import nearest_octaves
from gpualign.methods.sequence.tempos import rescale
from gpualign.methods.sequence.traceback import Notes
from gpualign.methods.sequence.views import Place, Placement, notes_of

USUAL_TEMPOS = (1, 2, 1 / 2)


def everywhere(
    view: ExcerptView,
    query: EncodedMelodies,
    target: EncodedMelodies,
    anchored: list[float],
    backend: Backend,
) -> list[Placement]:
    """The whole target in every transposition, at the usual tempos and at those of its anchors."""
    scaled, tempos = (
        view.scaled(lines_in(query), view.model.longest),
        list(
            dict.fromkeys(
                [*USUAL_TEMPOS[: None if view.model.tempo == "relative" else 1], *anchored]
            )
        ),
    )
    own, (codes, ticks) = notes_of(scaled.notes, 0), notes_of(lines_in(target).written, 0)
    lengths = np.empty((len(tempos), len(ticks)), np.int32)
    for tempo, row in zip(tempos, lengths, strict=True):
        rescale(ticks, len(ticks), scaled.scales[0] / tempo, scaled.caps[0], row)
    starts = np.arange(len(tempos) + 1) * len(ticks)
    retimed = Sequences.of(starts, np.tile(codes, len(tempos)), lengths.ravel())

    shifts = np.arange(view.shifts_tried)
    if view.model.pitch == "tonic":
        shifts += lowest_bit(
            nearest_octaves(*(x.summaries.mean_pitches[0] for x in (query, target)))
        )
    which, shifts = (
        np.arange(len(tempos), dtype=np.int32).repeat(len(shifts)),
        np.tile(shifts, len(tempos)),
    )
    costs, unit = view.pricing.costs, view.pricing.scale * float(own.lengths.mean())
    scores = backend.sequence_scores(scaled.notes, retimed, Pairs(0 * which, which), shifts, costs)
    return [
        Placement(
            own,
            Notes(costs.shifted[shift, codes], lengths[n]),
            view.pricing,
            score,
            unit,
            Place(tempos[n]),
        )
        for n, shift, score in zip(which, shifts, scores.tolist(), strict=True)
    ]
