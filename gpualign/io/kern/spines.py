"""The spines of a Humdrum score, and how they split, join and change places."""

from dataclasses import dataclass, replace
from itertools import count

from gpualign.support.errors import GpualignError

MAX_SPINES = 500


@dataclass(slots=True)
class Spine:
    staff: int | None
    """None for a spine that holds no notes, such as lyrics or dynamics."""
    voice: int = 0
    busy_until: int = 0
    """When its last note ends, if that note starts with the others on its line."""
    elapsed: int = 0
    """When its last note ends, going by its own durations alone."""
    unpitched_instrument: bool = False
    percussion_clef: bool = False


def rearranged(spines: list[Spine], tokens: list[str], now: int) -> list[Spine]:
    """The spines that follow a line of interpretations."""
    old, new = spines.copy(), list[Spine]()
    if len(swapped := [at for at, token in enumerate(tokens) if token == "*x"]) == 2:
        left, right = swapped
        old[left], old[right] = old[right], old[left]
    used = {(spine.staff, spine.voice) for spine in old}
    for spine, token, before in zip(old, tokens, ["", *tokens], strict=False):
        if token == before == "*v":
            # The joined spine goes on as soon as either of its voices is free.
            first = min(new[-1], spine, key=lambda each: (each.busy_until < now, each.busy_until))
            new[-1] = replace(first, staff=new[-1].staff, voice=min(new[-1].voice, spine.voice))
        elif token != "*-":
            new.append(spine)
        if token == "*^":
            voice = next(voice for voice in count() if (spine.staff, voice) not in used)
            used.add((spine.staff, voice))
            new.append(replace(spine, voice=voice))
        elif token == "*+":
            new.append(Spine(None))
    return checked(new)


def checked(spines: list[Spine]) -> list[Spine]:
    if len(spines) > MAX_SPINES:
        raise GpualignError(f"the score is over the limit of {MAX_SPINES} spines")
    return spines
