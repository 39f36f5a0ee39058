"""The commands that compare a whole collection with itself."""

from pathlib import Path
from typing import Any

import click

import gpualign as ga
from gpualign.cli.command import INPUT, OUTPUT, PICTURE, Command
from gpualign.cli.options import comparing, corpus_at, flags, group, html, log, printing, reading
from gpualign.cli.output import Printer
from gpualign.corpus.options import ReadOptions
from gpualign.engine.options import Execution
from gpualign.support.text import counted
from gpualign.tasks import options as declared
from gpualign.tasks.options import Options

corpus_argument = click.argument("corpus", type=INPUT)
labels_argument = click.argument("label_file", metavar="LABELS", type=INPUT)


@click.command(cls=Command)
@corpus_argument
@comparing(similarity=declared.Similarity, format=declared.MatrixFormat)
@reading
@click.option("--output", "-o", type=OUTPUT, help="Write to a .csv, .npy or .json file.")
def matrix(corpus: str, options: Options, read: ReadOptions, output: Path | None) -> None:
    """Write the distance between each two melodies, as a square matrix.

    With -o NAME.npy, the names go to NAME.names.txt. A run that is killed resumes when it is run
    again.
    """
    with Printer().stream() as stdout:
        ga.matrix(
            corpus_at(corpus, read, options), Printer(None, output).output or stdout, **options
        )


@click.command(cls=Command)
@corpus_argument
@comparing(threshold=declared.CopyThreshold, prefilter=declared.Candidates)
@reading
@printing
def dedupe(corpus: str, options: Options, read: ReadOptions, printer: Printer) -> None:
    """Group near-duplicates, in any key and tempo. No file is changed.

    The first of each group is the one to keep: written rather than performed, then with the most
    notes, then a file rather than a link, then with the shortest name. The default model here is
    copies. A run that is killed resumes when it is run again.
    """
    from gpualign.tasks.dedupe import DUPLICATE_COLUMNS

    groups = ga.dedupe(corpus_at(corpus, read, options), **options)
    if groups or printer.format != "table" or printer.output:
        printer.rows(ga.rows(groups), DUPLICATE_COLUMNS)
    spares = counted(sum(len(group.names) - 1 for group in groups), "spare copy", "spare copies")
    log.info("Found %s in %s.", spares, counted(len(groups), "group"))


@click.command(cls=Command)
@corpus_argument
@group(
    "options",
    flags(Execution, sizes=declared.Sizes, seed=declared.Seed, prefilter=declared.Candidates),
)
@reading
@printing
def split(corpus: str, options: Any, read: ReadOptions, printer: Printer) -> None:
    """Make train, validation and test sets that share no piece.

    Copies, performances, variants and pieces that share a long passage go to the same set. No file
    is changed. A run that is killed resumes when it is run again.
    """
    from gpualign.tasks.split import SPLIT_COLUMNS, shares_of

    shares_of(options.get("sizes", declared.SET_SIZES))  # Before a large corpus is read.
    found = ga.split(corpus_at(corpus, read, options), **options)
    printer.rows(found.rows(), SPLIT_COLUMNS)
    log.info("%s.", found.summary())


@click.command(cls=Command)
@corpus_argument
@comparing(groups=declared.Groups, cut=declared.Cut, raw=declared.Raw)
@reading
@printing
@html
@click.option("--newick", type=OUTPUT, help="Also write the tree in Newick format.")
@click.option("--plot", type=PICTURE, help="Also draw the tree, as PNG, SVG or PDF.")
@click.option("--map", type=PICTURE, help="Also draw the first two principal axes.")
def cluster(
    corpus: str, options: Options, read: ReadOptions, printer: Printer, **files: Path | None
) -> None:
    """Find families: an average-link tree, flat groups and a map.

    CORPUS may also be a saved matrix, as CSV or .npy. By default the tree is cut where its groups
    are best separated.
    """
    from gpualign.tasks.cluster import is_matrix_file
    from gpualign.tasks.clustering import CLUSTER_COLUMNS

    source = corpus if is_matrix_file(corpus) else corpus_at(corpus, read, options)
    found, title = ga.cluster(source, **options), f"Families in {Path(corpus).resolve().name}"
    log.info("%s. %s", counted(int(found.groups.max()), "group"), found.summary())
    printer.rows(found, CLUSTER_COLUMNS)
    for kind, path in files.items():
        if path:
            format = {"html": "html", "newick": "nwk"}.get(kind)
            ga.save(
                found, path, format=format, view="map" if kind == "map" else "tree", title=title
            )


@click.command(cls=Command)
@corpus_argument
@labels_argument
@comparing(expand=declared.Expand)
@reading
@printing
def evaluate(
    corpus: str, label_file: str, options: Options, read: ReadOptions, printer: Printer
) -> None:
    """Measure how well melodies find those with their label.

    LABELS is a CSV file with the columns file and label. Each labelled melody is a query against
    the rest of the corpus, and melodies with no label are distractors.
    """
    from gpualign.tasks.evaluate import EVALUATION_COLUMNS

    result = ga.evaluate(melodies := corpus_at(corpus, read, options), label_file, **options)
    heading = (
        f"MAP {result.map:.3f}, nearest neighbour {result.nearest_neighbour:.3f}: "
        f"{result.queries:,} queries with {counted(len(result.by_label), 'label')}, "
        f"among {len(melodies):,} melodies"
    )
    printer.rows(result, EVALUATION_COLUMNS, heading=[heading])


@click.command(cls=Command)
@corpus_argument
@labels_argument
@click.option("--output", "-o", type=OUTPUT, help="The model file to write. [default: stdout]")
@comparing()
@reading
def fit(
    corpus: str, label_file: str, output: Path | None, options: Options, read: ReadOptions
) -> None:
    """Tune a model on labelled tunes.

    It starts from --model, and writes a file that --model reads. LABELS is as for evaluate.
    """
    result = ga.fit(corpus_at(corpus, read, options), label_file, **options)
    figures = f"MAP {result.before:.3f} before and {result.after:.3f} after tuning"
    with Printer(output=output).stream() as stream:
        stream.write(f"# {figures}, cross-validated by label.\n{result.model.to_toml()}")
    log.info("%s, cross-validated by label.", figures)
