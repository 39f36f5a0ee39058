"""Writes files so that an interruption leaves the old one whole."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from gpualign.support.errors import GpualignError

StrPath = str | os.PathLike[str]


def path_of(name: StrPath) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise GpualignError(f"expected a path, not {type(name).__name__}")
    if name == "":  # An unset variable gives this, which `Path` would read as the current folder.
        raise GpualignError("the name of a file or folder is empty")
    return Path(name)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once the block has ended well."""
    try:
        if path_of(path).exists() and not Path(path).is_file():  # a pipe or a device
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".gpualign-{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GpualignError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def replacing_text(path: StrPath) -> Iterator[TextIO]:
    with replacing(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        yield text
        text.detach()
