import csv
import io

from tests.melodies import EXAMPLES

CORPUS = EXAMPLES / "corpus"
GREENSLEEVES = "A4:1/2 C5:1 D:1/2 E:3/4 F:1/4 E:1/2 D:1 B4:1/2 G:3/4 A:1/4 B:1/2"


def test_find_lists_each_occurrence(run):
    result = run("find", CORPUS / "songs/greensleeves.mid", GREENSLEEVES, "--format", "csv")
    assert result.stdout.startswith("query,match,part,first_bar,last_bar,form,similarity,")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["first_bar"] for row in rows[:2]] == ["0", "4"]
    assert f"Found {len(rows)} occurrences in 1 piece." in result.stderr


def test_find_may_find_nothing(run):
    result = run("find", CORPUS, "C4:1/4 F#:2 C5:1/4 F#4:2 C#:1/4 G:3 D#5:1/4 A4:1", "--inversion")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 1)


def test_the_table_says_when_the_best_hit_is_chance(run):
    common, rare = (run("batch", CORPUS, query) for query in ("C4 D E", GREENSLEEVES))
    assert "no better than chance" in common.stdout
    assert "compared by pitch" in common.stderr
    assert "chance" not in rare.stdout
    assert "chance" not in run("batch", CORPUS, "C4 D E", "--format", "csv").stdout


def test_the_copy_check_ends_with_a_summary(run):
    queries = EXAMPLES / "query.mid", "C4:1/4 F#:2 C5:1/4 F#4:2 C#:1/4 G:3"
    lines = run("batch", CORPUS, *queries, "--mode", "local", "--max-evalue", 0.01).stdout.split(
        "\n"
    )
    assert lines[-4].startswith("1 of 2 pieces (50.0%) share a passage with the corpus of 37")
    assert " notes in bars " in lines[-2]
