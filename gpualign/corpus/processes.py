"""Child processes that answer requests on their standard input and output."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

owns_process = False
"""Set by the command line. A library must not fork a program whose locks it does not know."""


class Child(NamedTuple):
    requests: IO[bytes]
    replies: IO[bytes]
    end: Callable[[], object]

    def stop(self) -> None:
        for step in (self.end, self.requests.close, self.replies.close):
            with suppress(OSError):
                step()


def can_fork() -> bool:
    return owns_process and sys.platform == "linux" and threading.active_count() == 1


def spawn(command: Sequence[str]) -> Child:
    """A fresh interpreter that finds the same modules. It takes most of a second to start."""
    inherited = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    child = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=nowhere, env=os.environ | inherited
    )
    assert child.stdin
    assert child.stdout

    def end() -> None:
        child.kill()
        child.wait()

    return Child(child.stdin, child.stdout, end)


def fork(main: Callable[[], None]) -> Child:
    """A copy of this process, which is ready at once."""
    (its_input, requests), (replies, its_output) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            for number, file in enumerate(
                [its_input, its_output, os.open(os.devnull, os.O_WRONLY)]
            ):
                os.dup2(file, number)
            # A sibling's pipe must close when the parent dies.
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))
            main()
        finally:
            os._exit(1)
    os.close(its_input)
    os.close(its_output)

    def end() -> None:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)

    return Child(os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), end)
