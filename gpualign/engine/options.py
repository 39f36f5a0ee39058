"""Where a job runs. No result depends on it."""

from typing import Annotated, Literal

from gpualign.backends import BackendName
from gpualign.support.options import Option, WorkOptions


class LocalExecution(WorkOptions, total=False):
    backend: Annotated[Literal["auto", BackendName], Option("Where to compute; all agree.", "auto")]


class Execution(LocalExecution, total=False):
    client: Annotated[
        object,
        Option(
            "Compute on the workers of this Dask scheduler: an address or, in Python, a Client.",
            flag="--scheduler",
            metavar="ADDRESS",
        ),
    ]
