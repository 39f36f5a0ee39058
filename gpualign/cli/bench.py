from collections.abc import Iterator
from typing import Any

import click

from gpualign.cli.command import Command
from gpualign.cli.options import EXECUTION, group, printing
from gpualign.cli.output import Printer

JOBS: dict[str, dict[str, Any]] = {
    "sequence, variants": {},
    "sequence, paper": {"model": "paper"},
    "within, paper": {"model": "paper", "mode": "within"},
    "local, paper": {"model": "paper", "mode": "local"},
    "tree": {"method": "tree"},
    "string": {"method": "string"},
}
QUERIES_AND_TUNES = {"cuda": (16, 200_000), "cpu": (16, 10_000), "reference": (1, 100)}
SECONDS_EACH = 0.3


@click.command(cls=Command)
@group("execution", *EXECUTION)
@printing
def bench(execution: Any, printer: Printer) -> None:
    """Measure throughput on this machine.

    The tunes are made up, and have about 50 notes. GCUPS is 10⁹ pairs of notes, or of nodes, a
    second. A sample of each result is checked against the reference back end.
    """
    from gpualign.analysis.synthetic import synthetic_tunes
    from gpualign.analysis.throughput import rate_of
    from gpualign.backends import BACKEND_NAMES, choose_backend, status_of
    from gpualign.corpus.collection import Corpus
    from gpualign.engine.jobs import Execution
    from gpualign.engine.settings import Settings
    from gpualign.parallel import thread_count

    asked, threads = execution.get("backend", "auto"), thread_count(execution.get("threads"))
    working = [name for name in BACKEND_NAMES if status_of(name).works]

    def rows() -> Iterator[dict[str, object]]:
        for backend in working if asked == "auto" else [choose_backend(asked, 0).name]:
            counts = enumerate(QUERIES_AND_TUNES[backend])
            queries, tunes = (Corpus(synthetic_tunes(count, seed=seed)) for seed, count in counts)
            for job, settings in JOBS.items():
                measure, where = Settings(**settings).measure(), Execution(backend, threads)
                pairs, gcups = rate_of(measure, queries, tunes, where, SECONDS_EACH)
                figures = {"pairs_per_second": round(pairs), "gcups": gcups}
                yield {"job": job, "backend": backend, "threads": threads, **figures}

    printer.rows(list(rows()), ("job", "backend", "threads", "pairs_per_second", "gcups"))
