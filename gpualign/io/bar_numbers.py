"""Numbers the bars of formats that do not number their own."""

from collections.abc import Sequence

from gpualign.core.notation import TICKS
from gpualign.io.bars import HALF_TICK, Bar


def number_bars(bars: Sequence[Bar]) -> None:
    """Count as an engraver does: a pickup is bar 0, and a bar split by a repeat sign is one bar."""
    number, room = 0, 0.0
    for at, bar in enumerate(bars):
        if bar.length < room + HALF_TICK:
            room -= bar.length
            continue
        room = bar.meter.bar_ticks / TICKS - bar.length if bar.meter else 0.0
        if at == 0 and room > HALF_TICK and len(bars) > 1:
            bar.number, room = 0, 0.0
        else:
            bar.number = number = number + 1
