"""Starts and stops the server."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import uvicorn

from gpualign.corpus.collection import Corpus, CorpusLike
from gpualign.server.app import app_for
from gpualign.server.options import Browser, Port
from gpualign.server.resident import Resident
from gpualign.support.errors import GpualignError
from gpualign.support.options import public
from gpualign.support.text import counted
from gpualign.tasks.options import PairOptions

HOST = "127.0.0.1"
SECONDS_TO_FINISH = 1


@public
def serve(
    corpus: CorpusLike,
    *,
    port: Port = None,
    browser: Browser = None,
    **options: Unpack[PairOptions],
) -> None:
    """Serve a search page for a corpus, until interrupted, and print its address.

    The corpus stays in memory, on the GPU where there is one. The server listens on 127.0.0.1
    alone, and reads no file that a request names.

    Parameters
    ----------
    corpus : Corpus, or whatever it takes

    Examples
    --------
    >>> serve("examples/corpus", port=8765)  # doctest: +SKIP
    Serving 37 melodies at http://127.0.0.1:8765/ until Ctrl-C.
    """
    name = Path(corpus).resolve().name if isinstance(corpus, str | os.PathLike) else "the corpus"
    # The port is claimed first, so that a taken one is reported before a large corpus is read.
    with listening(port or 0) as listener:
        resident = Resident(Corpus.of(corpus, options), name, options)
        with running(resident, listener) as address:
            melodies = counted(len(resident.corpus), "melody", "melodies")
            print(f"Serving {melodies} at {address} until Ctrl-C.", flush=True)
            if sys.stdout.isatty() if browser is None else browser:
                webbrowser.open(address)
            while not threading.Event().wait(1):  # An endless wait ignores Ctrl-C on Windows.
                pass


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise GpualignError(f"cannot listen on port {port}: {cause}") from None


@contextmanager
def running(resident: Resident, listener: socket.socket) -> Iterator[str]:
    """Serve from a thread, since a notebook's own has an event loop already. Yields the address."""
    # Without this, the body of each answer would wait 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(
        uvicorn.Config(
            app_for(resident),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join(2 * SECONDS_TO_FINISH)
