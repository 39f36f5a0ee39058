from typing import Any

import click

from gpualign.cli.command import INPUT, Command
from gpualign.cli.options import comparing_many, expand, printing, reading
from gpualign.cli.output import Printer
from gpualign.report.text import counted

EVERY_LABEL = "(all)"


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.argument("label_file", metavar="LABELS", type=INPUT)
@expand
@comparing_many
@reading
@printing
def evaluate(
    corpus: str, label_file: str, expand: bool, options: Any, read: Any, printer: Printer
) -> None:
    """Measure how well melodies find those with their label.

    LABELS is a CSV file with the columns file and label. Each labelled melody is a query against
    the rest of the corpus, and melodies with no label are distractors.
    """
    from gpualign.api.evaluation import evaluate
    from gpualign.cli.inputs import corpus_from

    melodies = corpus_from(corpus, read, options.get("threads"))
    overall = evaluate(melodies, label_file, expand=expand, **options)
    results = [(EVERY_LABEL, overall), *overall.by_label.items()]
    printer.rows(
        (vars(result) | {"label": label} for label, result in results),
        ("label", "queries", "map", "nearest_neighbour"),
        heading=[
            f"MAP {overall.map:.3f}, nearest neighbour {overall.nearest_neighbour:.3f}: "
            f"{overall.queries:,} queries with {counted(len(overall.by_label), 'label')}, "
            f"among {len(melodies):,} melodies"
        ],
    )
