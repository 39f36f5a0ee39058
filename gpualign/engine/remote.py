"""Computes tiles on the workers of a Dask cluster, which need gpualign but none of the files."""

import logging
import time
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple
from uuid import uuid4

from gpualign import __version__
from gpualign.backends import SMALL, Kernel, Workload, choose_backend
from gpualign.backends.base import Backend, TileSize
from gpualign.backends.selection import Selection
from gpualign.engine.shards import Shard
from gpualign.engine.tiles import Job, Outcome, Runner, Tile, compute
from gpualign.support.arrays import Floats
from gpualign.support.errors import GpualignError
from gpualign.support.parallel import thread_count

try:
    from distributed import Client, KilledWorker
    from distributed.comm.addressing import get_address_host_port
    from distributed.utils import silence_logging_cmgr
except ImportError:
    raise GpualignError(
        'Dask is not installed; run `pip install ".[dask]"` in the gpualign folder'
    ) from None

log = logging.getLogger(__name__)

SECONDS_TO_CONNECT = 10
SECONDS_BETWEEN_POLLS = 2
TILES_FOR_EACH_THREAD = 3


class _Request(NamedTuple):
    """What a worker chooses its back end by, once for each job."""

    backend: str | None
    kernels: tuple[Kernel, ...]
    work: Workload
    job_id: str


@contextmanager
def remote_workers(
    client: Any, job: Job, backend: str | None, work: Workload
) -> Iterator[tuple[TileSize, Runner]]:
    """The tile size of the slowest worker, and the means to run tiles."""
    request = _Request(backend, job.method.kernels, work, uuid4().hex)
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # It logs tracebacks.
            client = stack.enter_context(_connect(client))
        elif not isinstance(client, Client):
            raise GpualignError("client must be a Dask Client, or the address of a scheduler")
        try:
            yield _tile_size(client, request), partial(_run, client, job, request)
        except (CancelledError, KilledWorker, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise GpualignError(f"the Dask cluster failed: {cause}") from None


def _connect(address: str) -> Any:
    try:
        get_address_host_port(address)  # A Client with a malformed address hangs on closing.
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (NotImplementedError, OSError, ValueError) as error:
        raise GpualignError(f"no Dask scheduler at {address}: {error}") from None


def _tile_size(client: Any, request: _Request) -> TileSize:
    answers = []
    for worker, answer in client.run(_introduce, request, on_error="return").items():
        if isinstance(answer, OSError):  # It has just left.
            continue
        if isinstance(answer, Exception):
            raise GpualignError(f"the worker at {worker} cannot help: {answer}")
        if answer[0] != __version__:
            raise GpualignError(f"the worker at {worker} has another version, gpualign {answer[0]}")
        answers.append(answer)
    if not answers:
        return _introduce(request._replace(backend=None, work=SMALL))[2]
    _, names, sizes = zip(*answers, strict=True)
    log.info("Back end: %s. Dask workers: %d.", " and ".join(sorted(set(names))), len(names))
    smallest: TileSize = min(sizes)
    return smallest


def _run(
    client: Any, job: Job, request: _Request, tiles: Iterator[Tile]
) -> Iterator[tuple[Tile, Outcome]]:
    sent: dict[object, Any] = {}

    def on_cluster(key: object, value: object) -> Any:
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        if key is None or key not in sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                sent[key] = client.submit(partial(_itself, value), pure=False)
        return sent[key]

    running: deque[tuple[Tile, Any]] = deque()
    threads: list[str] = []
    next_poll = 0.0
    try:
        for number, tile in enumerate(tiles):
            if time.monotonic() > next_poll:
                threads = _threads_of(client)
                next_poll = time.monotonic() + SECONDS_BETWEEN_POLLS
            # Left alone, Dask would queue all tiles of a shard on the one worker that holds it.
            worker = [threads[number % len(threads)]] if threads else None
            future = client.submit(
                _compute,
                on_cluster("job", job),
                on_cluster(tile.queries.key, tile.queries),
                on_cluster(tile.targets.key, tile.targets),
                tile.selection,
                None if tile.floors is None else tile.floors.copy(),
                request,
                pure=False,
                workers=worker,
                allow_other_workers=bool(worker),
            )
            running.append((tile, future))
            while len(running) > TILES_FOR_EACH_THREAD * max(len(threads), 1):
                yield _finished(client, *running.popleft())
        while running:
            yield _finished(client, *running.popleft())
    finally:
        for future in [*sent.values(), *(future for _, future in running)]:
            future.release()


def _threads_of(client: Any) -> list[str]:
    """Each worker once for each of its threads, taking turns."""
    counts: dict[str, int] = client.nthreads()
    turns = ((turn / count, worker) for worker, count in counts.items() for turn in range(count))
    return [worker for _, worker in sorted(turns)]


def _finished(client: Any, tile: Tile, future: Any) -> tuple[Tile, Outcome]:
    """Wait for a tile, and say so if no worker is left to compute it."""
    warned = False
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=SECONDS_BETWEEN_POLLS)
        deserted = not future.done() and not client.nthreads()
        if deserted and not warned:
            log.warning("The Dask scheduler has no workers; waiting for one. Ctrl-C stops the run.")
        warned = deserted
    return tile, future.result()


# The rest runs on the workers.


@lru_cache(maxsize=8)
def _backend_for(request: _Request) -> Backend:
    work = request.work._replace(threads=thread_count(None))
    return choose_backend(request.backend, request.kernels, work)


def _introduce(request: _Request) -> tuple[str, str, TileSize]:
    backend = _backend_for(request)
    return __version__, backend.name, backend.remote_tile_size or backend.tile_size


def _itself(value: object) -> object:
    return value


def _compute(
    job: Job,
    queries: Shard,
    targets: Shard,
    selection: Selection,
    floors: Floats | None,
    request: _Request,
) -> Outcome:
    return compute(job, Tile(queries, targets, selection, 0, floors), _backend_for(request))
