"""The index format of docs/corpora.md: segments of packed columns, then a directory."""

import json
import mmap
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from gpualign.core.packed import COLUMNS, Packed, Ragged
from gpualign.corpus.decoding import FileRecord, Reading, Skipped
from gpualign.support.arrays import Ints, ranks_of, starts_of
from gpualign.support.errors import GpualignError

MAGIC = b"GPUALIGN"
VERSION = 2
HEADER = struct.Struct("<8sQ")  # magic, version
TRAILER = struct.Struct("<QQ")  # the directory's length and hash
ALIGNMENT = 8
OTHERS = "others."

Block = dict[str, Any]


def is_index(path: Path) -> bool:
    try:
        if not path.is_file():  # reading a pipe would block
            return False
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


class IndexWriter:
    """Writes segments as they come, so that memory does not grow with the corpus."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offset = file.write(HEADER.pack(MAGIC, VERSION))
        self._segments: list[Block] = []
        self._names: list[bytes] = []
        self._sizes: list[Ints] = [np.empty(0, np.int64)]
        self.skipped: list[Skipped] = []
        self.files = 0

    def add(self, reading: Reading) -> None:
        files, melodies = reading
        records = json.dumps(files, separators=(",", ":")).encode()
        arrays = {"files": np.frombuffer(records, np.uint8), **_arrays_of(melodies)}
        if melodies.others:
            arrays |= _arrays_of(melodies.others, OTHERS)
            arrays[f"{OTHERS}starts"] = melodies.other_starts.astype("<i8")
        self._segments.append(self._write(arrays) | {"melodies": len(melodies)})
        self._names += melodies.encoded_names()
        self._sizes.append(melodies["pitches"].sizes)
        self.skipped += (each for file in files for each in file.skipped)
        self.files += len(files)

    @property
    def melodies(self) -> int:
        return len(self._names)

    def finish(self, provenance: dict[str, Any]) -> None:
        summary = {"ranks": ranks_of(self._names), "sizes": np.concatenate(self._sizes)}
        directory = provenance | {
            "segments": self._segments,
            "summary": self._write({name: array.astype("<i4") for name, array in summary.items()}),
            "files": self.files,
            "skipped": self.skipped,
        }
        text = json.dumps(directory).encode()
        self._file.write(text + TRAILER.pack(len(text), xxh3_64_intdigest(text)))

    def _write(self, arrays: dict[str, NDArray[Any]]) -> Block:
        """Equal arrays, such as the starts of all empty columns, are stored once."""
        content, extents, offsets = bytearray(), {}, dict[bytes, int]()
        for name, array in arrays.items():
            if (data := array.tobytes()) not in offsets:
                offsets[data] = len(content)
                content += data + bytes(-len(data) % ALIGNMENT)
            extents[name] = offsets[data], len(data)
        block = {"offset": self._offset, "size": len(content), "arrays": extents}
        self._offset += self._file.write(content)
        return block | {"hash": xxh3_64_intdigest(content)}


class IndexFile:
    """An open, memory-mapped index. Each segment is checked against its hash on first use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._check(len(self._map) >= HEADER.size + TRAILER.size)
        self.version = version = HEADER.unpack_from(self._map)[1]
        self._check(version > 0)
        if version > VERSION:
            raise GpualignError(
                f"{path}: index version {version} is newer than this gpualign reads ({VERSION}); "
                "upgrade gpualign"
            )
        length, checksum = TRAILER.unpack(self._map[-TRAILER.size :])
        self._check(length < len(self._map))
        text = self._map[-TRAILER.size - length : -TRAILER.size]
        self._check(xxh3_64_intdigest(text) == checksum)
        self.directory: dict[str, Any] = json.loads(text)
        self._check((version > 1) == ("lines" in self.directory))
        self._opened: dict[int, Packed] = {}

    @property
    def has_lines(self) -> bool:
        """False where the melodies were read for version 1, which kept only main lines."""
        return bool(self.directory.get("lines"))

    @property
    def counts(self) -> list[int]:
        """The number of melodies in each segment."""
        return [segment["melodies"] for segment in self.directory["segments"]]

    def summary(self, name: str) -> Ints:
        """For each melody, its rank in name order (`ranks`) or its number of notes (`sizes`)."""
        return self._arrays(self.directory["summary"])[name].view("<i4")

    def melodies(self, segment: int) -> Packed:
        if segment not in self._opened:
            arrays = self._arrays(self.directory["segments"][segment])
            others = None
            if (starts := arrays.get(f"{OTHERS}starts")) is not None:
                others = Packed(_columns_in(arrays, OTHERS)), starts.view("<i8")
            self._opened[segment] = Packed(_columns_in(arrays), (), others)
        return self._opened[segment]

    def readings(self) -> Iterator[Reading]:
        for number, segment in enumerate(self.directory["segments"]):
            rows: Iterable[Any] = json.loads(self._arrays(segment)["files"].tobytes())
            files = [
                FileRecord(name, size, version, count, [Skipped(*each) for each in skipped], *more)
                for name, size, version, count, skipped, *more in rows
            ]
            yield Reading(files, self.melodies(number))

    def release(self, segment: int) -> None:
        """Let go of a segment's pages, which the system brings back if they are needed again."""
        if hasattr(mmap, "MADV_DONTNEED"):
            block = self.directory["segments"][segment]
            slack = block["offset"] % mmap.PAGESIZE
            self._map.madvise(mmap.MADV_DONTNEED, block["offset"] - slack, block["size"] + slack)

    def _arrays(self, block: Block) -> dict[str, NDArray[Any]]:
        content = np.frombuffer(self._map, np.uint8)[block["offset"] :][: block["size"]]
        self._check(xxh3_64_intdigest(content.data) == block["hash"])
        return {name: content[at : at + size] for name, (at, size) in block["arrays"].items()}

    def _check(self, intact: bool) -> None:
        if not intact:
            raise GpualignError(f"{self.path}: the index is damaged; run `gpualign index` again")


def _arrays_of(lines: Packed, prefix: str = "") -> dict[str, NDArray[Any]]:
    arrays = {}
    for name in COLUMNS:
        arrays[prefix + name] = lines[name].used
        arrays[f"{prefix}{name}.starts"] = starts_of(lines[name].sizes).astype("<i8")
    return arrays


def _columns_in(arrays: dict[str, NDArray[Any]], prefix: str = "") -> dict[str, Ragged]:
    """A column that version 1 lacks is empty."""
    no_values, no_starts = np.empty(0, np.uint8), np.zeros(len(arrays["name.starts"]), np.uint8)
    return {
        name: Ragged(
            arrays.get(prefix + name, no_values).view(dtype).reshape(-1, *row),
            arrays.get(f"{prefix}{name}.starts", no_starts).view("<i8"),
        )
        for name, (dtype, row) in COLUMNS.items()
    }
