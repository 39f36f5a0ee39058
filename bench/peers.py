"""Other people's aligners on our tunes. Each function gives GCUPS on one thread."""

import ctypes
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from gpualign.backends import choose_backend
from gpualign.backends.problems import LinkCosts, Pairs
from gpualign.benchmark.throughput import fastest
from gpualign.core.packed import Packed
from gpualign.methods.sequence.costs import pricing_of

AMINO_ACIDS = np.array(list("ARNDCQEGHILKM"))


@cache
def _scalar_library():
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder, "scalar.so"), Path(__file__).with_name("scalar.c")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        function = ctypes.CDLL(library).all_pairs
    function.restype = ctypes.c_long
    return function


def scalar_c(method, queries, targets, seconds):
    """`scalar.c` on the measure's lengths and weights. It is spared the choice of transposition.

    It compares the queries with a list that starts with them, so they count as targets too.
    """
    encoded, count = method.encode(Packed.of([*queries, *targets])), len(queries) + len(targets)
    notes = encoded.notes(encoded.scaled)
    notes = notes._replace(starts=notes.starts[: count + 1])
    costs = pricing_of(replace(method.model, leap=0), "global", 0).costs
    used, pitches = np.unique(notes.codes, return_inverse=True)
    # scalar.c has room for 128 codes. Which weights they hold does not change its speed.
    notes = notes._replace(codes=(pitches % 128).astype(np.int16))
    weights = np.zeros((128, 128), np.int32)
    weights[: len(used), : len(used)] = costs.weights[np.ix_(used[:128], used[:128])]
    arrays = [each.astype(np.int32) for each in (notes.starts, notes.codes, notes.lengths, weights)]
    table = np.empty((notes.sizes.max() + 1) ** 2, np.int32)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*arrays, table)]

    def run(rows, columns):
        return _scalar_library()(rows, columns, *pointers[:4], costs.k1, pointers[4])

    few = min(count, 4)
    pairs = Pairs(np.zeros(few, np.int32), np.arange(few, dtype=np.int32))
    plain = LinkCosts(weights, np.arange(128, dtype=np.int16)[None], costs.k1)
    expected = choose_backend("reference").sequence_scores(
        notes, notes, pairs, np.zeros(few, np.uint8), plain
    )
    assert run(1, few) == expected.sum(), "scalar.c and the reference disagree"
    best, _ = fastest(lambda: run(len(queries), count), seconds)
    return int(notes.starts[len(queries)]) * int(notes.starts[-1]) / best / 1e9


def _as_proteins(*corpora):
    def protein(melody):
        return "".join(AMINO_ACIDS[melody.pitches[melody.pitches >= 0] % 12])

    texts = [sorted(map(protein, corpus), key=len) for corpus in corpora]
    return *texts, np.prod([sum(map(len, each)) for each in texts]) / 1e9


def pyopal(queries, targets, seconds):
    """Needleman–Wunsch across targets, with no groups. Its global mode starts at 16 bits."""
    import pyopal

    queries, targets, cells = _as_proteins(queries, targets)
    aligner, database = pyopal.Aligner(), pyopal.Database(targets)
    best, _ = fastest(
        lambda: [aligner.align(q, database, algorithm="nw") for q in queries], seconds
    )
    return cells / best


def parasail(queries, targets, seconds):
    """Needleman–Wunsch within one pair at a time, at 16 bits, with no groups."""
    import parasail

    queries, targets, cells = _as_proteins(queries, targets)

    def run():
        profiles = (parasail.profile_create_16(query, parasail.blosum50) for query in queries)
        return [parasail.nw_scan_profile_16(p, t, 3, 1).score for p in profiles for t in targets]

    return cells / fastest(run, seconds)[0]
