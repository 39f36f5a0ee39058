"""Whole jobs through the command line and the API, and where their time goes."""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pretty_midi

import gpualign as ga
from bench.datasets import DATA, SETS, tunes
from bench.figures import Figure
from gpualign.backends.base import Backend
from gpualign.backends.cuda.device import Device
from gpualign.benchmark.synthetic import synthetic_tunes
from gpualign.benchmark.throughput import fastest
from gpualign.engine.shards import Shard
from gpualign.io.midi.write import midi_bytes
from gpualign.support.parallel import thread_count

STAGES = [
    ("reading", ga.Corpus, "__init__"),
    ("encoding", Shard, "encoded"),
    ("transfer", Device, "copy"),
    ("search", Backend, "search"),
]
# A child's peak memory would start from that of this process, so a small process launches it.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(*words, runs=3, **environment):
    """The least seconds, the peak MB, and the output of a whole `gpualign` process."""

    def once():
        line = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "gpualign", *map(str, words)]
        done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
        assert done.returncode == 0, done.stderr
        *output, usage = done.stdout.splitlines()
        seconds, peak = map(float, usage.split())
        return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), "\n".join(output)

    return min(once() for _ in range(runs))


def stages(work):
    """Seconds in each stage of one call on one thread. The rest is planning and ranking."""
    spent = Counter()

    def timed(stage, function):
        def wrapper(*arguments, **keywords):
            start = time.perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                spent[stage] += time.perf_counter() - start

        return wrapper

    with ExitStack() as patches:
        for stage, owner, name in STAGES:
            patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        timed("all", work)()
    spent["search"] -= spent["transfer"]
    spent["ranking"] = spent.pop("all") - spent.total()
    return +spent


def searches(count, jobs):
    """One query against an index of made-up 50-note tunes, as a whole process"""
    backend = "cuda" if ga.info()[0]["works"] else "cpu"
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):
        small, index, query = (Path(folder, name) for name in ("small", "index", "query.mid"))
        ga.Corpus(synthetic_tunes(1000)).save(small)
        ga.Corpus(synthetic_tunes(count)).save(index)
        tune = min(ga.Corpus(synthetic_tunes(50, seed=1)), key=lambda melody: abs(len(melody) - 50))
        whole = None
        for job in jobs:
            options = {"backend": backend} | job
            query.write_bytes(midi_bytes([tune[8:24] if options.pop("fragment", False) else tune]))
            words = [word for name, value in options.items() for word in (f"--{name}", value)]
            start_up = command("batch", small, query, *words, runs=2)[0]
            shutil.rmtree(Path(folder, "gpualign"), ignore_errors=True)
            first = command("batch", index, query, *words, runs=1)[0]
            seconds, peak, output = command(
                "batch", index, query, *words, "--format", "json", runs=2
            )

            best, checked = (
                json.loads(output)[0],
                {"mode": "auto"} | options | {"backend": "reference"},
            )
            expected = ga.distance(query, ga.Corpus(index)[int(best["match"][2:])], **checked)
            assert abs(best["distance"] - expected) < 1e-9
            spent = stages(partial(ga.search, index, query, threads=1, **options))
            note = (
                f"start-up {start_up:.1f} s, first run {first:.1f} s, {peak:.0f} MB; one thread: "
            )
            note += ", ".join(f"{stage} {took:.2f}" for stage, took in spent.items())
            case = " ".join(name if value is True else value for name, value in job.items())
            whole, most = whole or seconds, {"fragment": 1.5, "tree": 3}.get(case)
            case = f"{count:,} tunes, {case or 'default'}"
            yield Figure(
                case, seconds, "s", "the first row", whole / seconds, most and 1 / most, note
            )


def reading(count):
    """Reading MIDI files"""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        label, corpus = tunes("Nottingham")
        folder, query = DATA / SETS["Nottingham"][0], Path(scratch, "query.mid")
        if not folder.is_dir():
            folder = _fill(
                Path(scratch, "tunes"), [midi_bytes([each]) for each in corpus], len(corpus)
            )
        files = [path.read_bytes() for path in sorted(folder.rglob("*.mid"))]
        sample = files[::10]
        parse = fastest(lambda: [pretty_midi.PrettyMIDI(io.BytesIO(each)) for each in sample], 0)[0]
        parse *= sum(map(len, files)) / sum(map(len, sample))

        query.write_bytes(midi_bytes([corpus[0].transposed(3)]))
        seconds, _, output = command("batch", folder, query, "--format", "json")
        assert json.loads(output)[0]["similarity"] == 1
        yield Figure(
            f"batch on {label}, whole process", seconds, "s", "pretty_midi", parse / seconds, 2
        )
        first = command("batch", folder, query, runs=1, NUMBA_CACHE_DIR=f"{scratch}/cache")[0]
        yield Figure(
            "the first run's compiling", first - seconds, "s", "20 s", 20 / (first - seconds), 1
        )

        many, index = _fill(Path(scratch, "many"), files, count), Path(scratch, "index")
        seconds, peak, _ = command("index", many, "-o", index, runs=1)
        assert len(ga.Corpus(index)) == count
        rate, case = count / seconds / thread_count(None), f"index of {count:,} files"
        target, ratio = 30 if count >= 100_000 else None, rate * parse / len(files)
        yield Figure(case, rate, "files/s a core", "pretty_midi", ratio, target, f"{peak:.0f} MB")
        yield Figure(f"{case}, unchanged", command("index", many, "-o", index, runs=1)[0], "s")
        yield Figure(f"batch on that {case}", command("batch", index, query, runs=1)[0], "s")


def _fill(root, files, count):
    for number in range(count):
        path = root / f"{number // 1000}" / f"{number}.mid"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[number % len(files)])
    return root
