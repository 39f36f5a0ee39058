"""Rizo & Iñesta (2002): edit distance between metric trees, strings, and forests of motives."""

from typing import Annotated, Literal, TypedDict

from gpualign.support.options import Option

Labels = Literal["interval", "pitch"]
Pruning = Literal["none", "full", "5", "6", "7"]


class TreeOptions(TypedDict, total=False):
    prune: Annotated[
        Pruning | int | None, Option("Trees: prune to none, full, 5, 6 or 7.", "5", metavar="LEVEL")
    ]
    labels: Annotated[Labels | None, Option("Trees: what labels a leaf.", "interval")]
    polyphonic: Annotated[bool, Option("Trees: leaves hold whole chords.", False)]
