"""One self-contained HTML page: it loads nothing, and all users' text in it is escaped."""

from collections.abc import Sequence
from itertools import count, groupby
from operator import attrgetter
from typing import Any

from gpualign.display.page.entries import (
    hit_entry,
    motive_entries,
    occurrence_entries,
    pair_entry,
    passage_entry,
)
from gpualign.display.page.lists import Section, list_page
from gpualign.methods.trace import Trace
from gpualign.methods.tree.motive_search import Motive
from gpualign.support.errors import GpualignError
from gpualign.tasks.hit import Hit
from gpualign.tasks.occurrence import Occurrence


def page_of(result: Any, title: str, headings: Sequence[str] = ()) -> str:
    """`headings` name the queries of `search_many`."""
    if hasattr(result, "linkage"):
        from gpualign.display.page.clusters import cluster_page

        return cluster_page(result, title)
    return list_page(title, _sections(result, headings))


def _sections(result: Any, headings: Sequence[str]) -> list[Section]:
    if isinstance(result, Trace):
        return [Section(iter([pair_entry(result)]), 1)]
    if _is_list_of(Trace, result):
        return [Section(map(passage_entry, result, count(1)), len(result))]
    if _is_list_of(Motive, result):
        entries = (entry for motive in result for entry in motive_entries(motive))
        return [Section(entries, sum(len(motive.occurrences) for motive in result))]
    if _is_list_of(Occurrence, result):
        themes = [(name, list(found)) for name, found in groupby(result, attrgetter("query"))]
        return [Section(occurrence_entries(found), len(found), name) for name, found in themes]
    rankings = result if _is_list_of(list, result) else [result]
    if not all(_is_list_of(Hit, hits) for hits in rankings):
        raise GpualignError(
            "a page shows hits, occurrences, passages, motives, a pair or a clustering"
        )
    headings = headings or [hits[0].query if hits else "" for hits in rankings]
    if len(headings) != len(rankings):
        raise GpualignError(f"there are {len(headings):,} headings for {len(rankings):,} rankings")
    return [
        Section(map(hit_entry, hits, count(1)), len(hits), heading)
        for hits, heading in zip(rankings, headings, strict=True)
    ]


def _is_list_of(kind: type, result: object) -> bool:
    return isinstance(result, list) and all(isinstance(each, kind) for each in result)
