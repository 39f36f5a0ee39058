"""Cells per second of every back end, method, mode and model, beside the peers."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

import gpualign as ga
from bench import peers, trees
from bench.datasets import SETS, spread, tunes
from bench.figures import Figure
from gpualign.backends import MODES, choose_backend
from gpualign.benchmark.synthetic import synthetic_tunes
from gpualign.benchmark.throughput import fastest, rate_of
from gpualign.methods import method_for
from gpualign.support.parallel import thread_count

ONE_THREAD = {"backend": "cpu", "threads": 1}
MODELS = {
    "paper": ga.Model.load("paper"),
    "variants, one pass": replace(ga.Model.load("variants"), ornaments=0, fold_repeats=False),
}
"""Each aligns a pair once, as the peers do."""
TARGETS = dict(zip(MODELS, (12, 20), strict=True))
HASWELL = (
    "+64bit,+avx,+avx2,+bmi,+bmi2,+cmov,+cx16,+f16c,+fma,+lzcnt,+popcnt,+sse4.1,+sse4.2,+ssse3"
)


def job(name):
    """About a third of a billion cells."""
    label, corpus = tunes(name)
    count = 3e8 / corpus.sizes.mean() / corpus.sizes.sum()
    queries = spread(corpus, int(np.clip(count, 8, len(corpus))))
    return label, queries, corpus


def gcups(queries, corpus, seconds, execution=ONE_THREAD, **settings):
    return rate_of(queries, corpus, settings | execution, seconds).gcups


def beside_scalar_c(case, queries, corpus, seconds, model, target=None):
    model = MODELS[model]
    ours = gcups(queries, corpus, seconds, model=model)
    sample = spread(queries, min(len(queries), 24)), spread(corpus, min(len(corpus), 200))
    scalar = peers.scalar_c(method_for({"model": model}), *sample, seconds)
    return Figure(case, ours, "GCUPS", "scalar C", ours / scalar, target, f"{scalar:.3f} GCUPS")


def sequences(seconds):
    """Sequence alignment on one thread"""
    for name in SETS:
        label, queries, corpus = job(name)
        for model, target in TARGETS.items():
            whole = beside_scalar_c(f"{label}, {model}", queries, corpus, seconds, model, target)
            yield whole
            preset = model.partition(",")[0]
            # The further passes and the anchors of `variants` count as time, but not as cells.
            for mode in ("within", "local") if preset == "paper" else MODES:
                ours = gcups(queries, corpus, seconds, model=preset, mode=mode)
                case, goal = f"{label}, {preset}, {mode}", 0.7 if preset == "paper" else None
                yield Figure(case, ours, "GCUPS", "one global pass", ours / whole.value, goal)
        for peer, target in [(peers.pyopal, 1), (peers.parasail, None)]:
            if find_spec(peer.__name__):
                theirs = peer(spread(queries, 8), corpus, seconds)
                ratio, note = whole.value / theirs, f"{theirs:.2f} GCUPS"
                yield whole._replace(peer=peer.__name__, ratio=ratio, target=target, note=note)
        for model in ("atonal", "rhythm"):
            yield Figure(f"{label}, {model}", gcups(queries, corpus, seconds, model=model), "GCUPS")
        slow = gcups(
            spread(queries, 1),
            spread(corpus, 100),
            0,
            {"backend": "reference", "threads": 1},
            model="paper",
        )
        yield Figure(f"{label}, paper, reference back end", slow, "GCUPS")


def hardware(seconds):
    """Cores and instruction sets"""
    label, queries, corpus = job("Nottingham")
    one = gcups(queries, corpus, seconds)
    for threads in sorted({2, thread_count(None)} - {1}):
        many = gcups(queries, corpus, seconds, ONE_THREAD | {"threads": threads})
        target = 1.8 if threads == 2 else None
        yield Figure(f"{label}, {threads} threads", many, "GCUPS", "one thread", many / one, target)
    if choose_backend("cpu").describe() == "AVX-512":
        code = f"from bench.kernels import *; print(gcups(*job('Nottingham')[1:], {seconds}))"
        older = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": HASWELL}
        avx2 = json.loads(subprocess.check_output([sys.executable, "-c", code], env=older))
        yield Figure(f"{label}, AVX2", avx2, "GCUPS", "AVX-512", avx2 / one, 0.45)


def skewed(seconds):
    """Skewed inputs on one thread"""
    rng = np.random.default_rng(0)

    def with_lengths(count, notes, lengths):
        pairs = (
            zip(rng.integers(55, 80, notes), lengths(notes), strict=True) for _ in range(count)
        )
        return ga.Corpus([ga.Melody.from_notes(each) for each in pairs])

    def made_up(count, notes, seed):
        return ga.Corpus(synthetic_tunes(count, notes, seed))

    def drones(count):
        return with_lengths(count, 200, lambda n: np.where(rng.random(n) < 0.01, 32, 0.25))

    def unquantised(count):
        return with_lengths(count, 150, lambda n: rng.lognormal(-0.7, 0.7, n))

    cases = {
        "8-note queries": (made_up(32, 8, 1), made_up(5000, 50, 2)),
        "5,000-note pieces": (made_up(1, 5000, 1), made_up(16, 5000, 2)),
        "held notes among short ones": (drones(4), drones(256)),
        "unquantised": (unquantised(8), unquantised(512)),
    }
    for name, model in MODELS.items():
        whole = gcups(made_up(16, 50, 1), made_up(5000, 50, 2), seconds / 2, model=model)
        for number, (case, (queries, corpus)) in enumerate(cases.items()):
            figure = beside_scalar_c(f"{case}, {name}", queries, corpus, seconds / 4, name)
            note, target = f"{figure.ratio:.1f}× scalar C", 0.7 if number < 2 else None
            yield figure._replace(
                peer="50-note tunes", ratio=figure.value / whole, target=target, note=note
            )


def one_pair(seconds):
    """One warm call of `distance` on two 50-note tunes"""
    corpus = tunes("folk")[1]
    a, b = (
        corpus[index] for index in np.argsort(abs(corpus.sizes - 50), kind="stable")[:2].tolist()
    )
    for model in ("paper", "variants"):
        scalar = len(a) * len(b) / peers.scalar_c(method_for({"model": model}), [a], [b] * 99, 0.1)
        best, found = fastest(partial(ga.distance, a, b, model=model), seconds / 2)
        assert found == ga.distance(a, b, model=model, backend="reference")
        note = f"{best * 1e9 / scalar:.1f} times as long"
        yield Figure(
            f"one pair, {model}", best * 1e6, "µs", "scalar C", scalar / best / 1e9, 1 / 15, note
        )


def tree_methods(seconds, backend="cpu", count=1000, target=25):
    """Trees on one thread"""
    if find_spec("xted") and find_spec("edist"):
        for name, forest in trees.tree_sets(count).items():
            for workload, pairs in trees.workloads(forest).items():
                ours, xted, edist = trees.rates(
                    forest, pairs, choose_backend(backend), seconds / 3
                ).values()
                note = f"{forest.sizes.mean():.0f} nodes; {ours / edist:.0f}× edist"
                yield Figure(
                    f"{name}, {workload}", ours, "pairs/s", "x-ted", ours / xted, target, note
                )
    label, queries, corpus = job("folk")
    for method in ("tree", "string", "motives"):
        rate = rate_of(
            queries, corpus, {"method": method, "backend": backend, "threads": 1}, seconds / 3
        )
        yield Figure(f"{label}, {method} through the engine", rate.pairs_per_second, "pairs/s")


def gpu(seconds):
    """The cuda back end"""
    cuda = {"backend": "cuda"}
    for notes, count in [(50, 1_000_000), (190, 100_000)]:
        queries, corpus = (ga.Corpus(synthetic_tunes(n, notes, n)) for n in (32, count))
        for model, target in [("paper", 600), ("variants", 1200)]:
            case = f"{count:,} tunes of {notes} notes, {model}"
            whole = gcups(queries, corpus, seconds, cuda, model=model)
            yield Figure(case, whole, "GCUPS", "1 GCUPS", whole, target)
            for mode in ("within", "local"):
                ours = gcups(spread(queries, 2), corpus, seconds, cuda, model=model, mode=mode)
                goal = 0.7 if model == "paper" else None
                yield Figure(f"{case}, {mode}", ours, "GCUPS", "global", ours / whole, goal)
        query = min(queries, key=lambda melody: abs(len(melody) - notes))
        best, hits = fastest(partial(ga.search, corpus, query, backend="cuda"), seconds)
        assert hits[0].distance == ga.distance(query, hits[0].melody, backend="reference")
        case, target = f"one search of {count:,} resident tunes", 1 if notes == 50 else None
        yield Figure(case, best * 1e3, "ms", "10 ms", 0.01 / best, target)
    yield from tree_methods(seconds, "cuda", 10_000, 1000)
