"""The conformance suite for whole searches: every back end keeps the same pairs, bit for bit."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpualign as ga
from gpualign.backends import choose_backend
from gpualign.backends.anchors import CLASSES, Steps
from gpualign.backends.cuda.machine import Gpu
from gpualign.backends.processor import Processor
from gpualign.backends.trials import TRIAL, rows_of
from gpualign.methods.sequence.excerpts import PITCH_AND_RHYTHM, RHYTHM_ONLY
from gpualign.support.arrays import starts_of
from tests.corpora import altered, random_tunes
from tests.emulator import emulated_device
from tests.emulator.nvrtc import compile_kernels

TUNES = random_tunes(24, sizes=(3, 70))
THEME = max(TUNES, key=len)
RELATIVES = [
    altered(THEME, {4, 30}, "altered"),
    ga.Melody.from_notes(THEME.transposed(5).notes * 2, name="repeated"),
    ga.Melody.from_notes([(p, t / 2) for p, t in THEME.notes for _ in "ab"], name="divided"),
    ga.Melody.from_notes([(60 + n, 1) for n in range(12)], name="twelve equal shifts"),
]
QUARTET = replace(TUNES[0], name="quartet", others=(TUNES[1], THEME[2:40].transposed(-7), TUNES[2]))
CORPUS = ga.Corpus([*TUNES, QUARTET, *RELATIVES])
QUERIES = ga.Corpus([THEME, THEME[5:17], THEME[9:50], THEME[:1], *RELATIVES[1::2]])
JOBS = {
    "default": {"mode": "auto"},
    "local": {"mode": "local"},
    "paper": {"model": "paper", "mode": "auto"},
    "equal time": {"model": "paper", "mode": "global", "equal_time": True},
    "twelve shifts": {"model": "atonal", "mode": "local"},
    "rhythm": {"model": "rhythm", "mode": "within"},
    "tonal, any tempo": {
        "model": replace(ga.Model.load("paper"), tempo="relative"),
        "mode": "within",
    },
    "tree": {"method": "tree"},
}


def twin_of(backend):
    return "reference" if backend.name == "cpu" else "cpu"


@pytest.mark.parametrize("options", JOBS.values(), ids=JOBS)
def test_search_returns_exactly_the_best_of_cdist(backend, options, monkeypatch):
    monkeypatch.setattr("gpualign.backends.base.SCOUTED", 2)
    for kind in Processor, Gpu:
        monkeypatch.setattr(kind, "worth_scouting", 1)
    here, twin = options | {"backend": backend.name}, options | {"backend": twin_of(backend)}
    distances = ga.cdist(QUERIES, CORPUS, **here)
    similarities = ga.cdist(QUERIES, CORPUS, similarity=True, **twin)
    for top, threshold in [(3, None), (None, 0.6)]:
        found = ga.search_many(CORPUS, QUERIES, top=top, threshold=threshold, **here)
        assert found == ga.search_many(CORPUS, QUERIES, top=top, threshold=threshold, **twin)
        for hits, row, far in zip(found, similarities, distances, strict=True):
            assert [hit.similarity for hit in hits] == sorted(row[row >= (threshold or 0)])[::-1][
                :top
            ]
            assert all(hit.distance == far[hit.index] for hit in hits)


def test_a_piece_scores_the_best_of_its_lines(backend):
    for options in {"mode": "within"}, {"mode": "local", "model": "atonal"}:
        each = ga.cdist(QUERIES, [*QUARTET.lines[1:], TUNES[0]], similarity=True, **options)
        whole = ga.cdist(QUERIES, [QUARTET], similarity=True, backend=backend.name, **options)
        assert np.array_equal(whole[:, 0], each.max(axis=1))
    found = ga.compare(THEME[5:17], QUARTET, backend=backend.name)
    assert (found.similarity, found.b, found.span_b.notes) == (1, QUARTET.lines[2], range(3, 15))


def test_triangles_lists_and_traces_agree(backend):
    here, twin = {"backend": backend.name}, {"backend": twin_of(backend)}
    assert ga.pdist(CORPUS, **here).tobytes() == ga.pdist(CORPUS, **twin).tobytes()
    for prefilter in False, True:
        assert ga.dedupe(CORPUS, prefilter=prefilter, **here) == ga.dedupe(CORPUS, **twin) != []
    assert (
        ga.compare(THEME[5:17], THEME, **here).steps == ga.compare(THEME[5:17], THEME, **twin).steps
    )


def test_excerpts_go_in_parts_when_memory_is_short(backend, monkeypatch):
    whole = ga.cdist(QUERIES, CORPUS, mode="within")
    for kind in Processor, Gpu:
        monkeypatch.setattr(kind, "notes_at_once", lambda _: 3000)
    assert np.array_equal(ga.cdist(QUERIES, CORPUS, mode="within", backend=backend.name), whole)


def test_any_number_of_ties_survive(backend):
    hits = ga.search(["C4 D4 G4"] * 1500, "C4 D4 G4", top=None, threshold=1, backend=backend.name)
    assert len({hit.index for hit in hits}) == 1500


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(
        st.integers(1, 45) | st.sampled_from([127, 128, 129, 300]), min_size=1, max_size=40
    ),
    scores=st.sampled_from([PITCH_AND_RHYTHM, RHYTHM_ONLY]),
)
def test_anchors_agree(backend, seed, sizes, scores):
    rng, starts = np.random.default_rng(seed), starts_of(sizes)
    classes = rng.choice([0, 1, CLASSES - 1], starts[-1]).astype(np.int8)
    steps = Steps(
        starts, np.diff(starts), classes, rng.choice([-60, 0, 4, 60], starts[-1]).astype(np.int8)
    )
    queries, targets = np.indices((min(len(sizes), 3), len(sizes))).reshape(2, -1)
    trials = np.zeros(len(targets), TRIAL)
    trials["target"] = targets

    def anchors(processor):
        return processor.download(
            processor.locate(rows_of(queries), trials, steps, steps, scores)
        ).tolist()

    assert backend.with_processor(anchors) == choose_backend(twin_of(backend)).with_processor(
        anchors
    )


@pytest.mark.emulated
@pytest.mark.parametrize("options", [{}, {"method": "tree"}], ids=["sequence", "tree"])
def test_nothing_the_size_of_the_pairs_crosses_to_or_from_a_gpu(options):
    corpus = ga.Corpus(random_tunes(1200, sizes=(4, 12)))
    with emulated_device() as cupy:
        for query in TUNES[1][:5], TUNES[2][:5]:
            del cupy.uploads[:], cupy.downloads[:]
            ga.search(corpus, query, top=2, backend="cuda", **options)
    assert max(cupy.uploads + cupy.downloads) < len(corpus) + 2000 * bool(options)


@pytest.mark.emulated
def test_every_translated_loop_compiles_for_a_real_gpu():
    with emulated_device() as cupy:
        for options in JOBS.values():
            ga.search(CORPUS, THEME[5:17], top=2, threshold=0.1, backend="cuda", **options)
    loops = [source for source, name in cupy.sources if name == "loop"]
    assert len(loops) > 15
    for source in loops:
        _, report = compile_kernels(source, ["loop"], 90)
        assert "warning" not in report, report
