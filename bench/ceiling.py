"""The most that the sequence kernel could do on an H100, from its machine code. It needs no GPU.

Instructions are counted in one step of the packed `global` kernel. A warp takes as many further
notes of a group as its neediest lane, which is simulated on real tunes.
"""

import re
import subprocess
import tempfile
from collections import Counter
from importlib.metadata import files

import numpy as np

from bench.datasets import SETS, tunes
from bench.figures import Figure
from gpualign.backends.cuda.device import KERNELS, source_of
from gpualign.backends.cuda.sequence import LANES, ROWS, SOURCE, WINDOW, kernel_name
from gpualign.core.packed import Packed
from gpualign.methods import method_for
from gpualign.methods.sequence.views import notes_of
from tests.emulator.nvrtc import compile_kernels

WARP = 32
CYCLES = 132 * 1.98e9
"""Of all the processors of an H100 SXM, in a second."""
STARTED = {"all": 128, "integer": 64}
"""Thread instructions that a processor starts in a cycle."""
INTEGER = re.compile(r"VI(MNMX|ADDMNMX)|IADD3|ISETP|LOP3|PLOP3|SHF|SEL|PRMT|LEA|IMNMX|MOV|P2R|R2P")
BLOCKS_SAMPLED = 150


def instructions():
    """Counts by (part, pipe), where the part is `fixed` or one further note of a kind of group."""
    cubin, _ = compile_kernels(
        source_of(SOURCE), [kernel_name("global", packed=True, shared=True)], 90, "-lineinfo"
    )
    tool = next(path.locate() for path in files("nvidia-cuda-nvdisasm") if path.stem == "nvdisasm")
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        listing = subprocess.check_output([tool, "-c", "-gi", file.name], text=True)

    source = (KERNELS / SOURCE).read_text().splitlines()

    def lines_from(opening, closing):
        first = next(n for n, line in enumerate(source, 1) if opening in line)
        return set(
            range(
                first, next(n for n, line in enumerate(source, 1) if n > first and closing in line)
            )
        )

    parts = {
        "fragment": lines_from("!SHARED || k < WINDOW", "too_deep |="),
        "consolidate": lines_from("k = 1; k < WINDOW", "shortest[WINDOW - 1]"),
    }
    counts, origin = Counter(), set()
    for comments, opcode in re.findall(
        r"((?:\s*//##.*\n)*)(?:\.L\S+\n)*\s*/\*\w+\*/\s+(?:@\S+ )?(\w+)", _step_loop(listing)
    ):
        origin = set(map(int, re.findall(r"line (\d+)", comments))) or origin
        part = next((name for name, lines in parts.items() if lines & origin), "fixed")
        for pipe in ("all", "integer")[: 1 + bool(INTEGER.fullmatch(opcode))]:
            counts[part, pipe] += 1 if part == "fixed" else 1 / (WINDOW - 1)
    return counts


def _step_loop(listing):
    """The innermost loop around the last barrier that votes."""
    barrier = listing.rindex("BAR.RED")
    loops = (
        (listing.index(f"{branch[1]}:"), branch.end())
        for branch in re.finditer(r"BRA `\((\S+)\)", listing)
    )
    return listing[slice(*max(loop for loop in loops if loop[0] < barrier < loop[1]))]


def usage(corpus, rng):
    """Warp steps, further fragments and consolidated notes, and useful cells, of sampled blocks."""
    encoded = method_for({}).encode(Packed.of(list(corpus)))
    lengths = [notes_of(encoded.notes(encoded.scaled), n).lengths for n in range(len(corpus))]
    totals = Counter()
    for query, like in rng.integers(len(corpus), size=(BLOCKS_SAMPLED, 2)):
        members = -(-len(lengths[query]) // ROWS)
        # In a large corpus, the targets of a block are of one size class, 6% wide on average.
        sizes = len(lengths[like]) * rng.uniform(1, 1.09, 2 * max(LANES // members, 1))
        near = np.argsort(abs(corpus.sizes - len(lengths[like])))[: 4 * len(sizes)]
        targets = [
            np.resize(lengths[n], int(size))
            for n, size in zip(rng.choice(near, len(sizes)), sizes, strict=True)
        ]
        further = np.full(
            (2, max(LANES, members + WARP) // WARP * WARP, members + int(sizes.max())), -1
        )
        for number, target in enumerate(targets):
            for member, needed in enumerate(_further_notes(lengths[query], target)):
                steps = further[:, number // 2 * members + member, member : member + len(target)]
                np.maximum(steps, needed, out=steps)
        warps = further.reshape(2, -1, WARP, further.shape[2]).max(axis=2)
        totals["fixed"] += (warps[0] >= 0).sum()
        totals["fragment"] += warps[0].clip(0).sum()
        totals["consolidate"] += warps[1].clip(0).sum()
        totals["cells"] += len(lengths[query]) * sum(map(len, targets))
    return totals


def _further_notes(query, target):
    """For each member, the further notes of its two kinds of group at each target note."""

    def spans(notes):
        """Of the 1 to 7 notes that end at each; infinite at the start."""
        ends, counts = np.append(0, notes.cumsum()), np.arange(1, WINDOW)[:, None]
        at = np.arange(1, len(notes) + 1)
        return np.where(at > counts, ends[at] - ends[(at - counts).clip(0)], np.inf)

    across, down = spans(target), spans(query)
    for first in range(0, len(query), ROWS):
        rows = slice(first, first + ROWS)
        yield (across < query[rows].max()).sum(0), (down[:, rows].min(1)[:, None] < target).sum(0)


def ceiling():
    """The static ceiling of the sequence kernel on an H100, under the default model"""
    counts, parts = instructions(), ("fixed", "fragment", "consolidate")
    for part in parts:
        note = f"{counts[part, 'integer']:.0f} integer"
        yield Figure(f"a step of 16 cells, {part}", counts[part, "all"], "instructions", note=note)
    for name in SETS:
        label, corpus = tunes(name)
        used = usage(corpus, np.random.default_rng(0))
        each = {
            pipe: WARP * sum(used[p] * counts[p, pipe] for p in parts) / used["cells"]
            for pipe in STARTED
        }
        gcups = min(CYCLES * STARTED[pipe] / each[pipe] for pipe in STARTED) / 1e9
        note = (
            f"{each['all']:.1f} instructions a cell, {each['integer']:.1f} integer; further notes "
            f"{used['fragment'] / used['fixed']:.1f} and "
            f"{used['consolidate'] / used['fixed']:.1f}; "
            f"{used['cells'] / (2 * ROWS * WARP * used['fixed']):.0%} useful"
        )
        yield Figure(label, gcups, "GCUPS", "1 GCUPS", gcups, 1500, note)
