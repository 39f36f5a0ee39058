from bench import trees
from gpualign.backends import choose_backend


def test_the_benchmark_agrees_with_its_peers():
    bars = trees.random_bars(5, bars=2)
    for pairs in trees.workloads(bars).values():
        # `rates` raises where a peer's distance differs.
        rates = trees.rates(bars, pairs, choose_backend("cpu"), seconds=0.01)
        assert list(rates) == ["gpualign", "x-ted", "edist"]
