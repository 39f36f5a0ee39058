"""Mongeau & Sankoff (1990): alignment in which one note may be linked to several."""

from typing import Annotated, TypedDict

from gpualign.support.options import Option

DEFAULT_K2 = 0.05


class SequenceOptions(TypedDict, total=False):
    k2: Annotated[
        float | None,
        Option("Local mode: the reward for length; more gives longer passages.", DEFAULT_K2),
    ]
    max_group: Annotated[int | None, Option("Link a note to at most this many notes.", least=1)]
    equal_time: Annotated[bool, Option("Scale both melodies to the same total length.", False)]
