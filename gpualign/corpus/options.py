"""How files become melodies."""

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from gpualign.core.notation import Key
from gpualign.support.options import Option, WorkOptions, picked


class ReadOptions(TypedDict, total=False):
    track: Annotated[
        int | str | None,
        Option("The part to read: its number from 1, its name, or all.", metavar="N|NAME|all"),
    ]
    key: Annotated[str | Key | None, Option("The key to assume, as in 'G minor'.", metavar="KEY")]
    repeats: Annotated[
        bool | None, Option("Whether to play out a score's repeats; by default, only in ABC.")
    ]


class CorpusOptions(ReadOptions, WorkOptions, total=False):
    pass


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    """Just the reading options, all present, in the one form that compares equal and is stored."""
    track, key, repeats = picked(ReadOptions, options).values()
    return ReadOptions(
        track=track if track is None or isinstance(track, str) else int(track),
        key=Key(*key) if isinstance(key, list) else Key.parse(str(key)) if key else None,
        repeats=None if repeats is None else bool(repeats),
    )


DEFAULTS = read_options({})
