"""Commands and options that no other file runs."""

import csv
import io
import json

import numpy as np
import pytest

import gpualign as ga
from gpualign.benchmark import throughput
from tests.corpora import example_index
from tests.melodies import EXAMPLES

QUERY, CANON = EXAMPLES / "query.mid", EXAMPLES / "canon.abc"


def test_index_says_what_it_read_and_what_it_kept(run, tmp_path):
    words = "index", EXAMPLES / "corpus", "-o", tmp_path / "i"
    first, second = run(*words), run(*words)
    count = len(ga.Corpus(tmp_path / "i"))
    assert f"read {count} files, kept 0 unchanged" in first.stderr
    assert f"read 0 files, kept {count} unchanged" in second.stderr


def test_bench_times_every_job(run, monkeypatch):
    monkeypatch.setattr(throughput, "QUERIES_AND_TUNES", {"cpu": (1, 20)})
    monkeypatch.setattr(throughput, "SECONDS_EACH", 0)
    rows = json.loads(run("bench", "--backend", "cpu", "--format", "json").stdout)
    assert [row["job"] for row in rows] == list(throughput.JOBS)
    assert all(row["gcups"] > 0 for row in rows)


def test_a_threshold_lists_every_hit_that_reaches_it(run, tmp_path):
    index = example_index(tmp_path)
    result = run("batch", index, QUERY, "--threshold", 0.2, "--format", "json")
    reaching = sum(hit.similarity >= 0.2 for hit in ga.search(index, QUERY, top=None))
    assert len(json.loads(result.stdout)) == reaching > 10
    assert f"the query matches {reaching} of" in result.stderr


def test_query_track_applies_to_the_queries_alone(run):
    words = "batch", CANON, CANON, "--track", "all", "--query-track", 2, "--format", "json"
    rows = json.loads(run(*words).stdout)
    assert {row["query"] for row in rows} == {"canon.abc"}
    assert {row["match"] for row in rows} >= {"canon.abc@1", "canon.abc@2"}


def test_raw_clusters_join_at_distances(run, tmp_path):
    index = example_index(tmp_path)
    rows = csv.DictReader(io.StringIO(run("cluster", index, "--raw", "--format", "csv").stdout))
    lowest = min(float(row["joins_at"] or np.inf) for row in rows)
    assert lowest == pytest.approx(ga.pdist(index).min())


@pytest.mark.parametrize("words", [["--top", "1.5"], ["--threads", "0"], ["--mode", "near"]])
def test_a_misused_option_is_status_2(run, words):
    result = run("batch", QUERY, QUERY, *words)
    assert (result.exit_code, words[0] in result.stderr) == (2, True)
