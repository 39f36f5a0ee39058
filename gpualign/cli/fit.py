from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, OUTPUT, Command
from gpualign.cli.options import EXECUTION, MODEL, SCHEDULER, checked, group, reading
from gpualign.cli.output import Printer


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@click.argument("label_file", metavar="LABELS", type=INPUT)
@click.option("--output", "-o", type=OUTPUT, help="The model file to write. [default: stdout]")
@group("options", MODEL, *EXECUTION, SCHEDULER, build=checked)
@reading
def fit(corpus: str, label_file: str, output: Path | None, options: Any, read: Any) -> None:
    """Tune a model on labelled tunes.

    It starts from --model, and writes a file that --model reads. LABELS is as for evaluate.
    """
    from gpualign.api.evaluation import fit
    from gpualign.cli.inputs import corpus_from

    result = fit(corpus_from(corpus, read, options.get("threads")), label_file, **options)
    figures = f"MAP {result.before:.3f} before and {result.after:.3f} after tuning"
    summary = f"{figures}, cross-validated by label."
    with Printer(output=output).stream() as stream:
        stream.write(f"# {summary}\n{result.model.to_toml()}")
    click.echo(summary, err=True)
