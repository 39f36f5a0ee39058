"""Lists the music files in a folder or an archive, within limits on their size."""

import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

from xxhash import xxh3_64

from gpualign.io.formats import SUFFIXES, UNREAD_FORMATS, suffix_of
from gpualign.support.errors import GpualignError

MAX_FILE_BYTES = 64 << 20
# An archive may expand to the larger of these.
MAX_ARCHIVE_BYTES = 1 << 30
MAX_ARCHIVE_RATIO = 200

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
_TOO_LARGE = f"the file is over the limit of {MAX_FILE_BYTES >> 20} MB"
_LINK = "a link, which is not followed inside an archive"
_MADE_ON_UNIX, _UTF8_FLAG = 3, 1 << 11


class Source(NamedTuple):
    """One file. `content` is its path, its bytes, or the reason why it cannot be had."""

    name: str
    size: int
    version: int
    """The modification time, or the CRC in an archive. With `size`, it detects a changed file."""
    content: str | bytes | GpualignError
    stamp: int = 0
    """Changes when a file is renamed, copied or edited, even if its time is put back."""

    def read(self) -> bytes | GpualignError:
        if not isinstance(self.content, str):
            return self.content
        try:
            with open(self.content, "rb", buffering=0) as file:
                return file.readall()
        except OSError as error:
            return GpualignError(error.strerror)

    def checksum(self) -> int:
        return zlib.crc32(data) if isinstance(data := self.read(), bytes) else 0


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and os.path.isfile(path)


def file_source(name: str, path: str) -> Source:
    try:
        found = os.stat(path)
    except OSError as error:
        return Source(name, 0, 0, GpualignError(error.strerror))
    problem = _TOO_LARGE if found.st_size > MAX_FILE_BYTES else None
    if not stat.S_ISREG(found.st_mode):
        problem = "a folder, not a file" if stat.S_ISDIR(found.st_mode) else "not a regular file"
    content = GpualignError(problem) if problem else path
    stamp = zlib.crc32(b"%d %d" % (found.st_ino, found.st_ctime_ns))
    return Source(name, found.st_size, found.st_mtime_ns, content, stamp)


class Sources:
    """The files under a path, in a fixed order."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.unread = Counter[str]()
        """Once the files are listed, how many are in each notation program's own format."""
        self.listing: int | None = None
        """Once they are listed, a hash of their names, sizes, times and stamps."""

    def __iter__(self) -> Iterator[Source]:
        self.unread.clear()
        if not is_archive(self.root):
            yield from self._on_disk()
            return
        self.list_quickly()
        try:
            yield from self._zip() if self.root.suffix.lower() == ".zip" else self._tar()
        except _DAMAGE as error:
            cause = str(error).splitlines()[0].rstrip(":")
            raise GpualignError(f"{self.root}: not a readable archive ({cause})") from None

    def list_quickly(self) -> int | None:
        """Return `listing` without opening any file or archive."""
        deque(self._on_disk(), maxlen=0)
        return self.listing

    def _on_disk(self) -> Iterator[Source]:
        digest, root = xxh3_64(), self.root
        for file in self._walk() if root.is_dir() else [file_source(root.name, str(root))]:
            digest.update(os.fsencode(f"{file.name}\0{file.size} {file.version} {file.stamp}\0"))
            yield file
        self.listing = digest.intdigest()

    def count(self) -> int | None:
        """About how many files there are, where that is cheap to tell."""
        if not self.root.is_dir():
            return None
        return sum(sum(map(_is_music, names)) for _, _, names in os.walk(self.root))

    def _walk(self) -> Iterator[Source]:
        seen: set[str] = set()
        # Symbolic links go last, so that a folder reached in two ways keeps its real name.
        folders, links = [""], list[str]()
        while folders or links:
            prefix = (folders or links).pop()
            try:
                # Inode numbers would be quicker, but some network drives report 0 for all.
                if (place := os.path.realpath(self.root / prefix)) in seen:
                    continue
                seen.add(place)
                with os.scandir(self.root / prefix) as entries:
                    names = sorted((entry.name, _is_folder(entry)) for entry in entries)
            except OSError as error:
                yield Source(prefix or str(self.root), 0, 0, GpualignError(error.strerror))
                continue
            below, folder = list[str](), f"{self.root}/{prefix}"
            for name, is_folder in names:
                if not _is_visible(name):
                    continue
                if is_folder:
                    (links if Path(folder, name).is_symlink() else below).append(f"{prefix}{name}/")
                elif _is_music(name):
                    yield file_source(prefix + name, folder + name)
                elif program := UNREAD_FORMATS.get(suffix_of(name)):
                    self.unread[program] += 1
            folders += reversed(below)

    def _zip(self) -> Iterator[Source]:
        with zipfile.ZipFile(self.root) as archive:
            members = [each for each in archive.infolist() if self._wants(each.filename)]
            self._check_expansion(
                sum(m.file_size for m in members if m.file_size <= MAX_FILE_BYTES)
            )
            for member in sorted(members, key=_name_of):
                content: bytes | GpualignError = GpualignError(_TOO_LARGE)
                try:
                    if stat.S_ISLNK(member.external_attr >> 16):
                        content = GpualignError(_LINK)
                    elif member.file_size <= MAX_FILE_BYTES:
                        with archive.open(member) as file:
                            content = file.read(member.file_size)
                except (*_DAMAGE, RuntimeError) as error:  # RuntimeError: it is encrypted
                    content = GpualignError(str(error))
                yield Source(_name_of(member), member.file_size, member.CRC, content)

    def _tar(self) -> Iterator[Source]:
        with tarfile.open(self.root, tarinfo=_TarHeader) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                self._check_expansion(member.offset_data + member.size)
                if member.isdir() or not self._wants(name := member.name.removeprefix("./")):
                    continue
                if member.islnk() or member.issym():
                    yield Source(name, 0, 0, GpualignError(_LINK))
                elif member.isfile():
                    file = archive.extractfile(member)
                    if file and member.size <= MAX_FILE_BYTES:
                        yield Source(name, member.size, zlib.crc32(data := file.read()), data)
                    else:
                        yield Source(name, member.size, 0, GpualignError(_TOO_LARGE))

    def _wants(self, member: str) -> bool:
        if not all(map(_is_visible, PurePosixPath(member).parts)):
            return False
        if program := UNREAD_FORMATS.get(suffix_of(member)):
            self.unread[program] += 1
        return _is_music(member)

    def _check_expansion(self, size: int) -> None:
        limit = max(MAX_ARCHIVE_BYTES, MAX_ARCHIVE_RATIO * self.root.stat().st_size)
        if size > limit:
            raise GpualignError(f"{self.root}: expands to over the limit of {limit >> 20:,} MB")


class _TarHeader(tarfile.TarInfo):
    """Raises on a missing or damaged header, which `tarfile` takes for the archive's end."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError:
            if buf == bytes(tarfile.BLOCKSIZE):
                raise
            raise tarfile.ReadError("it is cut short or damaged") from None


def _name_of(member: zipfile.ZipInfo) -> str:
    """Decode a name as UTF-8 where Unix zip tools stored it so without setting the flag."""
    if member.create_system == _MADE_ON_UNIX and not member.flag_bits & _UTF8_FLAG:
        return member.filename.encode("cp437", "replace").decode("utf-8", "surrogateescape")
    return member.filename


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # A link to itself makes `is_dir` raise.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _is_music(name: str) -> bool:
    return suffix_of(name) in SUFFIXES
