"""The user's cache folder, and what keeps a file in it from outliving the code that wrote it."""

from functools import cache
from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_128


def cache_folder(purpose: str) -> Path:
    return user_cache_path("gpualign", appauthor=False) / purpose


@cache
def code_digest() -> bytes:
    """A hash of the source that scores depend on."""
    digest, package = xxh3_128(), Path(__file__).parents[1]
    for part in ("backends", "core", "engine", "methods", "model"):
        for source in sorted([*(package / part).rglob("*.py"), *(package / part).rglob("*.cu")]):
            digest.update(source.read_bytes())
    return digest.digest()
