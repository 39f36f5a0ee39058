"""Answers under the paper's model that were computed in fractions, with no windows."""

import json
from pathlib import Path

import pytest

import gpualign as ga

CASES = json.loads((Path(__file__).parents[1] / "data" / "golden.json").read_text())


def pairs():
    for case in CASES:
        yield (
            *(ga.Melody.from_notes(case[side]["notes"], key=case[side]["key"]) for side in "ab"),
            case,
        )


@pytest.mark.parametrize("mode", ["global", "within"])
def test_distances(backend, mode):
    found = [
        ga.distance(a, b, model="paper", mode=mode, backend=backend.name) for a, b, _ in pairs()
    ]
    assert found == pytest.approx([case[mode] for case in CASES], abs=1e-9)


def test_local_qualities(backend):
    for a, b, case in pairs():
        options = {"model": "paper", "mode": "local", "backend": backend.name}
        perfect = 0.05 * 4 * sum(length for _, length in a.notes + b.notes)
        assert ga.distance(a, b, **options) == pytest.approx(perfect - case["local"])
        assert ga.align(a, b, **options).quality == pytest.approx(case["local"])


def test_local_is_global_when_k2_is_well_above_k1(backend):
    for a, b, case in list(pairs())[::4]:
        local = ga.align(a, b, model="paper", mode="local", k2=2, backend=backend.name)
        assert local.distance == pytest.approx(case["global"])
        assert local.steps == ga.align(a, b, model="paper", backend=backend.name).steps
