from examples.build import HERE, example_files
from gpualign.support.table_reader import read_table


def test_the_example_files_are_what_their_source_builds():
    built = example_files()
    kept = [HERE / "labels.csv", HERE / "query.mid", *HERE.glob("corpus/*/*")]
    assert built == {path.relative_to(HERE).as_posix(): path.read_bytes() for path in kept}


def test_every_example_family_has_variants():
    rows = read_table((HERE / "labels.csv").read_bytes(), {"file": [], "label": []})
    labels = [row.cells["label"] for row in rows]
    assert min(map(labels.count, labels)) >= 2
