"""The routes of the search page. Queries and results are kept under tokens, never under paths."""

import io
import logging
import secrets
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Generic, TypeVar

from anyio import Lock, to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from gpualign.display.page.entries import Entry, hit_entry, occurrence_entries
from gpualign.display.page.figures import melody_figure
from gpualign.display.page.search import SYMBOLS, result_lines, search_page
from gpualign.display.summaries import chance_hits
from gpualign.display.tables import rows
from gpualign.server.guards import SameOrigin, body_of
from gpualign.server.resident import MOST_HITS, Query, Resident, summary_of
from gpualign.support.errors import GpualignError, cause_of
from gpualign.support.table_writers import write_csv
from gpualign.support.text import printable
from gpualign.tasks.hit import Hit
from gpualign.tasks.occurrence import Occurrence
from gpualign.tasks.options import DEFAULT_TOP

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Found = list[Hit] | list[Occurrence]

MOST_UPLOAD_BYTES, MOST_TEXT_BYTES, MOST_NAME_LETTERS = 4 << 20, 20_000, 120
MOST_KEPT, MOST_LISTED = 256, 1_000


class _Recent(Generic[Item]):
    """Keeps the items last used, each under a token that cannot be guessed."""

    def __init__(self) -> None:
        self._items = OrderedDict[str, Item]()

    def add(self, item: Item) -> str:
        self._items[token := secrets.token_urlsafe(12)] = item
        if len(self._items) > MOST_KEPT:
            self._items.popitem(last=False)
        return token

    def get(self, token: str) -> Item:
        if token not in self._items:
            raise HTTPException(404, "this search has expired; press Search again")
        self._items.move_to_end(token)
        return self._items[token]


class _Lane:
    """Runs one job at a time, off the event loop, and drops those that nobody waits for."""

    def __init__(self) -> None:
        self._turn = Lock()

    async def run(self, request: Request, job: Callable[[], Item]) -> Item:
        async with self._turn:
            if await request.is_disconnected():
                raise ClientDisconnect
            try:
                return await to_thread.run_sync(job, abandon_on_cancel=True)
            except GpualignError:
                raise
            except Exception as error:
                log.warning("A request failed: %s", cause_of(error))
                raise HTTPException(500, f"the server failed: {cause_of(error)}") from None


class _Site:
    def __init__(self, resident: Resident) -> None:
        self._resident, self._queries, self._results = resident, _Recent[Query](), _Recent[Found]()
        # A search takes every core, and a query is engraved without waiting for one to end.
        self._searching, self._engraving = _Lane(), _Lane()

    async def page(self, request: Request) -> Response:
        return HTMLResponse(search_page(self._resident.name, len(self._resident.corpus)))

    async def query(self, request: Request) -> Response:
        """The body is typed notes or, with `?file=NAME`, a file."""
        if name := request.query_params.get("file", "")[-MOST_NAME_LETTERS:]:
            refusal = f"the file is over the limit of {MOST_UPLOAD_BYTES >> 20} MB"
            content: str | bytes = await body_of(request, MOST_UPLOAD_BYTES, refusal)
        else:
            refusal = f"the text is over the limit of {MOST_TEXT_BYTES:,} characters"
            content = (await body_of(request, MOST_TEXT_BYTES, refusal)).decode(errors="replace")
        return await self._engraved(request, lambda: Query.read(content, name))

    async def like(self, request: Request) -> Response:
        found = self._chosen(request)
        return await self._engraved(request, lambda: Query.like(found))

    async def search(self, request: Request) -> Response:
        query, asked = self._queries.get(request.path_params["token"]), request.query_params
        top = asked.get("top", str(DEFAULT_TOP))
        if top not in map(str, range(1, MOST_HITS + 1)):
            raise GpualignError(f"top must be from 1 to {MOST_HITS}")
        hits = await self._searching.run(
            request, lambda: self._resident.hits(query, asked.get("mode"), int(top))
        )
        has_more = len(hits) == int(top) < MOST_HITS
        entries = map(hit_entry, hits, count(1))
        return await self._listed(
            request, hits, entries, lambda: " ".join(chance_hits([hits])), has_more
        )

    async def find(self, request: Request) -> Response:
        query = self._queries.get(request.path_params["token"])
        found = await self._searching.run(
            request, lambda: self._resident.occurrences(query, "inversion" in request.query_params)
        )
        rest = f" The first {MOST_LISTED:,} are listed, and the table has all." * (
            len(found) > MOST_LISTED
        )
        entries = occurrence_entries(found[:MOST_LISTED])
        return await self._listed(request, found, entries, lambda: summary_of(found) + rest, False)

    async def figure(self, request: Request) -> Response:
        found = self._chosen(request)

        def engrave() -> str:
            entry = (
                hit_entry(found, 0) if isinstance(found, Hit) else next(occurrence_entries([found]))
            )
            return entry.figure(SYMBOLS).html

        return JSONResponse({"html": await self._engraving.run(request, engrave)})

    async def table(self, request: Request) -> Response:
        found, text = self._results.get(request.path_params["token"]), io.StringIO()
        table = await self._engraving.run(request, lambda: rows(found))
        write_csv(text, list(table[0]) if table else [], table)
        disposition = {"Content-Disposition": 'attachment; filename="matches.csv"'}
        return Response(text.getvalue(), media_type="text/csv", headers=disposition)

    def _chosen(self, request: Request) -> Hit | Occurrence:
        with suppress(IndexError):
            return self._results.get(request.path_params["token"])[request.path_params["number"]]  # type: ignore[no-any-return]
        raise HTTPException(404, "there is no such match")

    async def _engraved(self, request: Request, read: Callable[[], Query]) -> Response:
        def work() -> tuple[Query, str]:
            query = read()
            return query, melody_figure(query.melody, SYMBOLS, name="Query").html

        query, html = await self._engraving.run(request, work)
        return JSONResponse(
            {
                "address": query.is_searchable and f"queries/{self._queries.add(query)}",
                "name": printable(query.melody.title or query.melody.name),
                "remark": query.remark if query.is_searchable else "Add a note or two to search.",
                "html": html,
            }
        )

    async def _listed(
        self,
        request: Request,
        found: Found,
        entries: Iterable[Entry],
        summary: Callable[[], str],
        has_more: bool,
    ) -> Response:
        address = f"results/{self._results.add(found)}"
        html, remark = await self._engraving.run(
            request, lambda: (result_lines(entries, address), summary())
        )
        return JSONResponse({"address": address, "html": html, "remark": remark, "more": has_more})


def app_for(resident: Resident) -> Starlette:
    site = _Site(resident)
    routes = [
        Route("/", site.page),
        Route("/queries", site.query, methods=["POST"]),
        Route("/queries/{token}/search", site.search, methods=["POST"]),
        Route("/queries/{token}/find", site.find, methods=["POST"]),
        Route("/results/{token}/table", site.table),
        Route("/results/{token}/{number:int}", site.figure),
        Route("/results/{token}/{number:int}/like", site.like, methods=["POST"]),
    ]
    handlers = dict.fromkeys((HTTPException, GpualignError, ClientDisconnect), _refusal)
    return Starlette(
        routes=routes, middleware=[Middleware(SameOrigin)], exception_handlers=handlers
    )


async def _refusal(request: Request, error: Exception) -> Response:
    status, cause = (
        (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    )
    return JSONResponse({"error": printable(cause)[:400]}, status)
