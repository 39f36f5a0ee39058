"""Ties that start in one spine and end in another, as between the hands of a pianist."""

from collections import defaultdict

from gpualign.io.bars import WrittenNote
from gpualign.io.kern.tokens import Event

_Place = tuple[list[WrittenNote], int]


class Ties:
    """The two ends of each tie, by the time at which they meet and their pitch."""

    def __init__(self) -> None:
        self._starts = defaultdict[tuple[int, int], list[_Place]](list)
        self._stops = defaultdict[tuple[int, int], list[_Place]](list)

    def add(self, events: list[Event], now: int, notes: list[WrittenNote], first: int) -> None:
        """`events` are one token's, and those with a pitch are in `notes` from `first` on."""
        for at, event in enumerate((each for each in events if each.pitch is not None), first):
            if event.tied:
                self._starts[now + event.length, notes[at].pitch].append((notes, at))
            if event.continues:
                self._stops[now, notes[at].pitch].append((notes, at))

    def bring_to_one_staff(self) -> None:
        """Move each stop with no start on its own staff to the voice of a start with no stop."""
        for meeting, stops in self._stops.items():
            starts = {notes[at].staff: notes[at] for notes, at in self._starts.get(meeting, ())}
            stopped = {notes[at].staff for notes, at in stops}
            loose_starts = (note for staff, note in starts.items() if staff not in stopped)
            loose_stops = [(notes, at) for notes, at in stops if notes[at].staff not in starts]
            for start, (notes, at) in zip(loose_starts, loose_stops, strict=False):
                notes[at] = notes[at]._replace(staff=start.staff, voice=start.voice)
