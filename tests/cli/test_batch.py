import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import gpualign as ga
from tests.melodies import EXAMPLES, random_melody

QUERY = EXAMPLES / "query.mid"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "examples.index"
    ga.index(EXAMPLES / "corpus", path)
    return path


def rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_the_three_formats_agree(run, corpus, tmp_path):
    result = run("batch", corpus, QUERY, "--format", "csv", "--top", 3)
    hits = rows(result)
    assert list(hits[0])[:5] == ["query", "rank", "match", "similarity", "distance"]
    assert "songs/greensleeves.mid" in [hit["match"] for hit in hits]
    assert "Back end: cpu" in result.stderr

    assert run("batch", corpus, QUERY, "--top", 3, "-o", tmp_path / "hits.json").stdout == ""
    records = json.loads((tmp_path / "hits.json").read_text())
    assert [str(each["similarity"]) for each in records] == [hit["similarity"] for hit in hits]
    table = run("batch", corpus, QUERY, "--top", 3).stdout.splitlines()[1:]
    assert [line.split()[2] for line in table] == [hit["match"] for hit in hits]


def test_queries_may_be_folders_and_typed_notes(run, corpus):
    typed = "D4:1/2 F:1 G:1/2 A:3/4 Bb:1/4 A:1/2 G:1 E:1/2 C:3/4 D:1/4 E:1/2"
    result = run(
        "batch", corpus, EXAMPLES / "corpus" / "hymns", typed, "--top", 1, "--format", "csv"
    )
    *hymns, fragment = rows(result)
    assert [hit["match"] for hit in hymns] == [f"hymns/{hit['query']}" for hit in hymns]
    assert (fragment["mode"], fragment["similarity"]) == ("within", "1.0")
    assert fragment["first_note"]
    assert {hit["mode"] for hit in hymns} == {"global"}


def test_bad_files_are_counted_and_names_stay_text(run, tmp_path):
    for name in ("=1+1.mid", "\x1b[31m[bold]red.mid", os.fsdecode(b"caf\xe9.mid")):
        shutil.copy(QUERY, tmp_path / name)
    (tmp_path / "\x1b[2Jbad.mid").write_text("text")
    result = run("batch", tmp_path, QUERY, "--format", "csv")
    expected = [r"\x1b[31m[bold]red.mid", "'=1+1.mid", r"caf\udce9.mid"]
    assert [hit["match"] for hit in rows(result)] == expected
    assert r"Skipped \x1b[2Jbad.mid: " in result.stderr
    assert "Read 3 melodies; skipped 1." in result.stderr
    assert r"\x1b[31m[bold]red.mid" in run("batch", tmp_path, QUERY).stdout


def test_each_failure_is_one_line(run, corpus, tmp_path):
    query = shutil.copy(QUERY, tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.mid").write_text("text")
    for words, message in [
        ((corpus, tmp_path / "text.mid"), "text.mid: "),
        ((corpus, tmp_path / "missing.mid"), "No such file"),
        ((tmp_path / "empty", query), "holds no music files"),
        ((corpus, query, "-o", query), "is one of the inputs"),
        ((tmp_path, QUERY, "--html", query), "is one of the inputs"),
        ((corpus, query, "-o", tmp_path / "no" / "x.csv"), "no such folder"),
        ((corpus, "--html", tmp_path / "text.mid", query), "names a music file"),
        ((corpus, query, "-o", tmp_path / "hits.html"), "cannot write a .html file"),
        (("", query), "is empty"),
        ((corpus, query, "--key", "H dur"), "is not a key"),
        ((corpus, query, "--model", "nope"), "no model"),
    ]:
        result = run("batch", *words)
        assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
        assert message in result.stderr


def test_a_missing_back_end_says_how_to_get_it(run, corpus):
    if (cuda := ga.info()[0])["works"]:
        pytest.skip("CUDA works here")
    result = run("batch", corpus, QUERY, "--backend", "cuda")
    assert result.exit_code == 1
    assert cuda["detail"] in result.stderr
    assert cuda["detail"] in run("info").stdout


def python(code, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize("words", [["--help"], ["batch", str(QUERY), str(QUERY)]])
def test_only_pictures_and_pages_import_their_libraries(words):
    code = f"import sys, gpualign.cli as c\nc.cli({words}, standalone_mode=False)"
    modules = python(code + "\nprint(*sys.modules)", check=True).stdout.split()
    assert not {"verovio", "starlette", "uvicorn", "matplotlib", "jinja2"} & set(modules)


def test_help_imports_neither_numba_nor_cupy():
    code = "import sys, gpualign.cli as c\nc.cli(['--help'], standalone_mode=False)"
    code += "\nprint(*sys.modules)"
    assert not {"numba", "cupy"} & set(python(code, check=True).stdout.split())


@pytest.mark.parametrize(
    "options", [["--model", "paper"], ["--mode", "local"], ["--method", "tree"]]
)
def test_the_reference_serves_where_numba_does_not_load(run, corpus, options):
    code = "import sys; sys.modules['numba'] = None; import gpualign.cli; gpualign.cli.main()"
    words = ["batch", corpus, QUERY, "--format", "csv", "--top", "2", *options]
    without = python(code, *words)
    assert "Back end: reference" in without.stderr
    assert without.stdout == run(*words).stdout


def test_ctrl_c_does_not_wait_for_a_long_tile(tmp_path):
    rng = np.random.default_rng(0)
    ga.Corpus([random_melody(rng, 90_000)] * 8).save(tmp_path / "long")
    words = [sys.executable, "-m", "gpualign", "batch", tmp_path / "long", tmp_path / "long"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if line.startswith("Back end"))
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_a_dash_is_standard_output(run, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("batch", corpus, QUERY, "-o", "-").stdout == run("batch", corpus, QUERY).stdout


@pytest.mark.parametrize("corpus_name", ["tunes", "index"])
@pytest.mark.parametrize("output", ["tunes/tune.csv", "linked.csv"])
def test_a_tune_behind_the_corpus_is_never_overwritten(run, tmp_path, corpus_name, output):
    (tmp_path / "tunes").mkdir()
    for name in ("tunes/tune.csv", "linked.csv"):
        (tmp_path / name).write_text("pitch,duration\n60,1\n62,1\n")
    (tmp_path / "tunes/link.csv").symlink_to(tmp_path / "linked.csv")
    ga.index(tmp_path / "tunes", tmp_path / "index")
    result = run("batch", tmp_path / corpus_name, "C4 D4", "-o", tmp_path / output)
    assert "is one of the inputs" in result.stderr
    for _ in range(2):
        result = run("batch", tmp_path / corpus_name, "C4 D4", "-o", tmp_path / "tunes/hits.csv")
        assert result.exit_code == 0


def test_a_hit_too_long_to_trace_is_listed_with_the_rest(run, tmp_path, monkeypatch):
    def refuse(*_):
        raise ga.GpualignError("too long to trace")

    monkeypatch.setattr(ga.Hit, "trace", refuse)
    options = "--mode", "within", "--top", 2, "--format", "csv", "--html", tmp_path / "page.html"
    result = run("batch", EXAMPLES / "tunes.abc", "C4 D E F G", *options)
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 3)
    assert "listed without its place" in result.stderr
