"""Notes typed with no lengths are compared by pitch alone, unless a model or a method is named."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpualign.corpus.collection import Corpus
from gpualign.methods import AskedMode, method_for
from gpualign.methods.base import AnyMethod
from gpualign.model.weights import Model
from gpualign.support.arrays import Ints
from gpualign.support.errors import GpualignError

log = logging.getLogger(__name__)


def for_untimed(options: Mapping[str, Any], model: str | Model = "pitch") -> Mapping[str, Any]:
    """The options under which such notes are compared. A notice says how."""
    if _may_use_pitch(options):
        options = {"model": model, **options}
        if Model.load(options["model"]).tempo == "none":
            log.info("Notes typed with no lengths are compared by pitch; C4:1 gives a length.")
            return options
    log.info("Notes typed with no lengths count as quarter notes here; C4:2 gives a length.")
    return options


def are_untimed(corpus: Corpus, options: Mapping[str, Any]) -> bool:
    """Whether all were typed with no lengths. A mixture would need a model for each pair."""
    is_mixed = corpus.untimed.any() and not corpus.untimed.all()
    if is_mixed and _may_use_pitch(options) and "model" not in options:
        name = corpus.name_and_title(int(corpus.untimed.argmax()))[0]
        raise GpualignError(
            f"{name[:40]!r} has no lengths, unlike other melodies of its list; "
            'give it one, as in C4:1, or choose model="pitch"'
        )
    return bool(corpus.untimed.all())


def _may_use_pitch(options: Mapping[str, Any]) -> bool:
    return options.get("method", "sequence") == "sequence" and not options.get("equal_time")


def methods_by_query(
    queries: Corpus, targets: Corpus, options: Mapping[str, Any], mode: AskedMode = "global"
) -> list[tuple[AnyMethod, Ints]]:
    """Each method that is needed, with its queries."""
    untimed = queries.untimed
    if not untimed.all():
        untimed = untimed | are_untimed(targets, options)
    return [
        (method_for(for_untimed(options) if is_untimed else options, mode), chosen)
        for is_untimed in (False, True)
        if len(chosen := np.flatnonzero(untimed == is_untimed))
    ]
