import pytest

from bench import trees
from gpualign.backends import Backend


def test_the_benchmark_agrees_with_its_peers():
    pytest.importorskip("xted")
    pytest.importorskip("edist")
    bars = trees.random_bars(5, bars=2)
    for pairs in trees.workloads(bars).values():
        # `rates` raises where a peer's distance differs.
        rates = trees.rates(bars, pairs, Backend("cpu"), seconds=0.01)
        assert list(rates) == ["gpualign", "x-ted", "edist"]
