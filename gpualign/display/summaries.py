"""What the rankings of a search amount to, in a few sentences."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

from gpualign.display.tables import rows
from gpualign.methods.trace import evalue_text, with_texts
from gpualign.support.text import counted
from gpualign.tasks.hit import Hit
from gpualign.tasks.occurrence import Occurrence

CHANCE = 0.05
"""A hit with a higher E-value may well be luck."""
MOST_NAMED = 5

Rankings = Sequence[Sequence[Hit]]


def chance_hits(rankings: Sequence[Sequence[Hit | Occurrence]]) -> Iterator[str]:
    """Say which queries found nothing better than an unrelated query would."""
    best = [min(hits, key=lambda hit: hit.evalue) for hits in rankings if hits]
    lucky = [hit for hit in best if hit.evalue > CHANCE]
    if lucky and len(rankings) == 1:
        yield (
            f"The best hit is no better than chance: an unrelated query would get about "
            f"{evalue_text(lucky[0].evalue)} as good in this corpus."
        )
    elif lucky:
        names = [hit.query for hit in lucky[:MOST_NAMED]] + ["…"] * (len(lucky) > MOST_NAMED)
        yield (
            f"For {len(lucky):,} of {len(rankings):,} queries, the best hit is no better than "
            f"chance: {', '.join(names)}"
        )


def overlap(rankings: Rankings, melodies: int, cut_off: str) -> str:
    matching, count = sum(map(bool, rankings)), len(rankings)
    matched = len({hit.index for hits in rankings for hit in hits})
    shares = f"{matching:,} of {count:,} queries match {matched:,} of {melodies:,} melodies"
    if count == 1:
        shares = f"the query matches {matched:,} of {melodies:,} melodies"
    return f"At {cut_off}, {shares}."


def copied_passages(rankings: Rankings, melodies: int, max_evalue: float) -> Iterator[str]:
    """The share of queries that have a significant passage, and the longest of those."""
    longest = [max(hits, key=_size) for hits in rankings if hits]
    share = len(longest) / len(rankings)
    yield (
        f"{len(longest):,} of {counted(len(rankings), 'piece')} ({share:.1%}) "
        f"share a passage with the corpus of {melodies:,}, at an E-value of {max_evalue:g} or less."
    )
    traced = nlargest(MOST_NAMED, filter(_size, longest), key=_size)
    if traced:
        yield "The longest:"
    for row in map(with_texts, rows(traced)):
        text = (
            "  {matched_notes} notes in bars {query_bars} of {query}, from bars {bars} of {match}"
        )
        yield text.format_map(row)


def _size(hit: Hit) -> int:
    return hit.matched_notes or 0
