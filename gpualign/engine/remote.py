"""Computes tiles on the workers of a Dask cluster, which need gpualign but none of the files."""

import logging
import time
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from gpualign.backends import BACKEND_NAMES, Backend, BackendName, choose_backend
from gpualign.engine.shards import Shard
from gpualign.engine.tiles import Block, Runner, Task, Tile, compute
from gpualign.errors import GpualignError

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
SECONDS_BETWEEN_ROLL_CALLS = 2
TILES_FOR_EACH_THREAD = 3


@contextmanager
def remote_workers(client: Any, backend: str, cells: float) -> Iterator[tuple[Backend, Runner]]:
    """The back end to plan for, which is that of the slowest worker, and the means to run tiles."""
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # it logs tracebacks
            client = stack.enter_context(_connect(client))
        elif not isinstance(client, Client):
            raise GpualignError("client must be a Dask Client, or the address of a scheduler")
        try:
            names = _backends(client, backend, cells)
            slowest = Backend(max(names, key=BACKEND_NAMES.index, default="cpu"))
            yield slowest, partial(_run, client, backend, cells)
        except (CancelledError, KilledWorker, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise GpualignError(f"the Dask cluster failed: {cause}") from None


def _connect(address: str) -> Any:
    try:
        get_address_host_port(address)  # a Client with a malformed one hangs as it closes
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (NotImplementedError, OSError, ValueError) as error:
        raise GpualignError(f"no Dask scheduler at {address}: {error}") from None


def _backends(client: Any, backend: str, cells: float) -> list[BackendName]:
    """What each worker will use."""
    names = []
    for worker, answer in client.run(_introduce, backend, cells, on_error="return").items():
        if isinstance(answer, OSError):  # it has just gone
            continue
        if isinstance(answer, Exception):
            raise GpualignError(f"the worker at {worker} cannot help: {answer}")
        if answer[0] != version("gpualign"):
            raise GpualignError(f"the worker at {worker} has another version, gpualign {answer[0]}")
        names.append(answer[1])
    if names:
        log.info("Back end: %s. Dask workers: %d.", " and ".join(sorted(set(names))), len(names))
    else:
        log.warning("The Dask scheduler has no workers yet; waiting for one.")
    return names


def _run(
    client: Any, backend: str, cells: float, task: Task, tiles: Iterator[Tile]
) -> Iterator[tuple[Tile, Block]]:
    sent: dict[object, Any] = {}

    def on_cluster(key: object, value: object) -> Any:
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        if key not in sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                sent[key] = client.submit(partial(_itself, value), pure=False)
        return sent[key]

    running: deque[tuple[Tile, Any]] = deque()
    threads: list[str] = []
    roll_call = 0.0
    try:
        for number, tile in enumerate(tiles):
            if time.monotonic() > roll_call:
                threads = _threads_of(client)
                roll_call = time.monotonic() + SECONDS_BETWEEN_ROLL_CALLS
            # Left alone, Dask would queue all tiles of a shard on the one worker that holds it.
            worker = [threads[number % len(threads)]] if threads else None
            future = client.submit(
                _compute,
                on_cluster("task", task),
                on_cluster(tile.queries.key, tile.queries),
                on_cluster(tile.targets.key, tile.targets),
                tile[2:],
                backend,
                cells,
                pure=False,
                workers=worker,
                allow_other_workers=bool(worker),
            )
            running.append((tile, future))
            while len(running) > TILES_FOR_EACH_THREAD * max(len(threads), 1):
                yield _finished(*running.popleft())
        while running:
            yield _finished(*running.popleft())
    finally:
        for future in [*sent.values(), *(future for _, future in running)]:
            future.release()


def _threads_of(client: Any) -> list[str]:
    """Each worker once for each of its threads, taking turns."""
    counts: dict[str, int] = client.nthreads()
    turns = ((turn / count, worker) for worker, count in counts.items() for turn in range(count))
    return [worker for _, worker in sorted(turns)]


def _finished(tile: Tile, future: Any) -> tuple[Tile, Block]:
    return tile, future.result()


# The rest runs on the workers.


def _introduce(backend: str, cells: float) -> tuple[str, BackendName]:
    return version("gpualign"), choose_backend(backend, cells).name


def _itself(value: object) -> object:
    return value


def _compute(
    task: Task, queries: Shard, targets: Shard, rest: tuple[Any, ...], backend: str, cells: float
) -> Block:
    task = replace(task, backend=choose_backend(backend, cells))
    return compute(task, Tile(queries, targets, *rest))
