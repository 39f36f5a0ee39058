import json

import numpy as np
import pytest

import gpualign as ga
from tests.melodies import EXAMPLES

TABLE_1 = EXAMPLES / "mozart" / "table-1.csv"
MERGES = [17.2, 19.3, 20.6, 28.775, 33.42, 38.0, 39.93, 43.8, 45.056]


def test_the_papers_table_gives_its_tree_and_axes(run, tmp_path):
    result = run("cluster", TABLE_1, "--format", "json", "--cut", 25, "--newick", tmp_path / "tree")
    first, *others = rows = json.loads(result.stdout)
    assert first["joins_at"] is None
    assert sorted(row["joins_at"] for row in others) == pytest.approx(MERGES, abs=0.005)
    assert "54.37%" in result.stderr
    assert "69.44%" in result.stderr
    theme = next(row["group"] for row in rows if row["match"] == "Theme")
    assert {row["match"] for row in rows if row["group"] == theme} == {
        "Theme",
        "Var1",
        "Var3",
        "Var5",
    }
    assert "('Theme':8.6,'Var3':8.6)" in (tmp_path / "tree").read_text()


def test_a_matrix_as_a_spreadsheet_saves_it(tmp_path):
    text = TABLE_1.read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "m.csv").write_text(f"Table 1\n\n{text}\n;;;\n", "utf-8-sig", newline="\r\n")
    np.testing.assert_array_equal(
        ga.cluster(tmp_path / "m.csv").linkage, ga.cluster(TABLE_1).linkage
    )


@pytest.mark.parametrize("name", ["saved.csv", "saved.npy"])
def test_a_saved_matrix_clusters_like_its_corpus(run, tmp_path, name):
    corpus = ga.Corpus(EXAMPLES / "tunes.abc")
    corpus.save(tmp_path / "index")
    assert run("matrix", tmp_path / "index", "--similarity", "-o", tmp_path / name).exit_code == 0
    saved, direct = ga.cluster(tmp_path / name), ga.cluster(corpus)
    assert saved.names == direct.names
    np.testing.assert_array_equal(saved.groups, direct.groups)
    np.testing.assert_allclose(saved.coordinates, direct.coordinates, atol=1e-5)


@pytest.mark.parametrize("count", [2, 30, 600])
def test_points_in_a_plane_come_back_with_their_groups(count):
    rng = np.random.default_rng(0)
    homes = np.arange(count) % 3
    points = rng.normal(size=(count, 2)) + np.array([(0, 0), (50, 0), (0, 70)])[homes]

    def distances(places):
        return np.linalg.norm(places[:, None] - places, axis=2)

    found = ga.cluster(distances(points))
    assert found.shares[1] == pytest.approx(1)
    np.testing.assert_allclose(distances(found.coordinates), distances(points), atol=1e-4)
    np.testing.assert_array_equal(found.groups[:, None] == found.groups, homes[:, None] == homes)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1], [2, 0]], "not symmetric"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, 1, 2], [1, 0, 3]], "square"),
        ([[0]], "2 to"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(ga.GpualignError, match=message):
        ga.cluster(np.array(matrix))


def test_a_typed_matrix_may_capitalise_its_header(run, tmp_path):
    (path := tmp_path / "typed.csv").write_text(",A,B,C\na,0\nb,1,0\nc,4,4,0\n")
    assert "\n1,a," in run("cluster", path, "--groups", 1, "--format", "csv").stdout


@pytest.mark.parametrize("header", ["", "a,b,c,d", "0,1,2,3"])
@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
@pytest.mark.parametrize("format", ["%g", "%.18e"])
def test_a_matrix_with_no_row_names_is_read_whole(tmp_path, header, delimiter, format):
    matrix = abs(np.subtract.outer([0, 1, 5, 7.5], [0, 1, 5, 7.5]))
    top = header.replace(",", delimiter)
    np.savetxt(tmp_path / "m.csv", matrix, format, delimiter, header=top, comments="")
    found = ga.cluster(tmp_path / "m.csv")
    np.testing.assert_array_equal(found.linkage, ga.cluster(matrix).linkage)
    assert list(found.names) == (header or "1,2,3,4").split(",")


def test_numbers_may_name_the_rows(tmp_path):
    (tmp_path / "m.csv").write_text(",1,2,3\n1,0,4,9\n2,4,0,8\n3,9,8,0\n")
    assert ga.cluster(tmp_path / "m.csv").newick() == ga.cluster(np.array([4, 9, 8])).newick()


def test_the_names_of_a_matrix_are_never_overwritten(run, tmp_path):
    run("matrix", EXAMPLES / "tunes.abc", "-o", tmp_path / "e.npy")
    result = run("cluster", tmp_path / "e.npy", "-o", tmp_path / "e.names.txt")
    assert "is one of the inputs" in result.stderr
