"""Against a real cluster of two worker processes, on loopback."""

import os
import signal
import socket
import sys
import threading
import time
from unittest.mock import patch

import numpy as np
import pytest
from click.testing import CliRunner

import gpualign as ga
from gpualign.cli import cli
from gpualign.engine import remote
from gpualign.engine.gather import condensed
from gpualign.engine.jobs import patches
from gpualign.methods import method_for
from tests.corpora import altered, example_index, random_tunes, segmented
from tests.melodies import EXAMPLES
from tests.pianos import piano_piece, versions

distributed = pytest.importorskip("distributed")

TUNES = random_tunes(40)
CORPUS = segmented([*TUNES, altered(TUNES[3], {7}, "a copy")])


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **where,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def _many_tiles():
    asked = remote._tile_size
    with patch.object(remote, "_tile_size", lambda *a: asked(*a)._replace(cells=100_000, pairs=64)):
        yield


@pytest.mark.parametrize("options", [{}, {"method": "tree"}, {"model": "paper", "mode": "local"}])
def test_the_same_bits_from_one_thread_all_threads_and_dask(client, options):
    places = {"threads": 1}, {}, {"client": client}
    assert len({ga.pdist(CORPUS, **options, **place).tobytes() for place in places}) == 1


def test_rankings_and_groups_are_the_same(client):
    assert ga.search_many(CORPUS, TUNES[:4], client=client) == ga.search_many(CORPUS, TUNES[:4])
    assert ga.dedupe(CORPUS, prefilter=True, client=client) == ga.dedupe(CORPUS) != []


def test_performances_are_grouped_and_split_alike(client):
    corpus = segmented([*TUNES, *versions(piano_piece(0), 0)])
    assert ga.dedupe(corpus, client=client) == ga.dedupe(corpus) != []
    assert ga.split(corpus, prefilter=True, client=client) == ga.split(corpus)


@pytest.mark.parametrize(
    "words", [["matrix"], ["dedupe"], ["split"], ["batch", str(EXAMPLES / "query.mid")]]
)
def test_commands_take_a_scheduler(client, words, tmp_path):
    words = [words[0], example_index(tmp_path), *words[1:]]
    result = CliRunner().invoke(cli, [*words, "--scheduler", client.scheduler.address])
    assert "Dask workers: 2" in result.stderr
    assert result.stdout == CliRunner().invoke(cli, words).stdout


def test_shards_are_sent_once_and_all_workers_help(client):
    with distributed.get_task_stream(client) as stream:
        ga.pdist(CORPUS, client=client)
    shards = len(CORPUS.segment_starts) - 1
    assert sum("itself" in task["key"] for task in stream.data) == shards + 1  # and the task
    assert len({task["worker"] for task in stream.data if "compute" in task["key"]}) == 2


def test_a_back_end_that_the_workers_lack_is_named(client):
    if ga.info()[0]["works"]:
        pytest.skip("CUDA works here")
    with pytest.raises(ga.GpualignError, match=r"the worker at .* the cuda back end"):
        ga.pdist(CORPUS, client=client, backend="cuda")


def test_a_worker_may_be_killed_mid_run(client):
    def with_a_death(found):
        for number, block in enumerate(found):
            if number == 3:
                os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
            yield block
        assert number > 15

    found = patches(method_for({}), CORPUS, None, {"client": client}, similarity=False)
    assert np.array_equal(condensed(with_a_death(found), len(CORPUS)), ga.pdist(CORPUS))


def test_a_cluster_that_loses_every_worker_says_so_and_finishes_when_one_joins(caplog, monkeypatch):
    monkeypatch.setattr(remote, "SECONDS_BETWEEN_POLLS", 0.05)

    def rejoin_once_warned():
        deadline = time.monotonic() + 30
        while "has no workers" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.05)
        cluster.scale(1)

    def with_desertion(found):
        yield next(found)
        cluster.scale(0)
        while client.nthreads():
            time.sleep(0.05)
        threading.Thread(target=rejoin_once_warned).start()
        yield from found

    where = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    where["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **where) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        found = with_desertion(
            patches(method_for({}), CORPUS, None, {"client": client}, similarity=False)
        )
        assert np.array_equal(condensed(found, len(CORPUS)), ga.pdist(CORPUS))
    assert "has no workers" in caplog.text


def test_an_absent_scheduler_is_one_line(monkeypatch):
    monkeypatch.setattr("gpualign.engine.remote.SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ga.GpualignError, match="no Dask scheduler at"):
            ga.pdist(CORPUS, client=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize("address", ["nonsense://x", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_one_line(address):
    with pytest.raises(ga.GpualignError, match="no Dask scheduler at"):
        ga.pdist(CORPUS, client=address)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "gpualign.engine.remote", raising=False)
    with pytest.raises(ga.GpualignError, match=r"pip install .*\[dask\]"):
        ga.pdist(CORPUS, client=object())
