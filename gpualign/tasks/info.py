"""Which back ends work on this machine."""

from gpualign.backends import BACKEND_NAMES, KERNELS, BackendError, choose_backend
from gpualign.support.table_writers import Row


def info() -> list[Row]:
    """Open each back end, which puts every GPU through the known-answer test of every kernel.

    Returns
    -------
    list of dict
        For each `backend`, whether it `works`, and in `detail` its hardware or the cause.
    """
    rows: list[Row] = []
    for name in BACKEND_NAMES:
        try:
            works, detail = True, choose_backend(name, KERNELS).describe()
        except BackendError as error:
            works, detail = False, error.cause
        rows.append({"backend": name, "works": works, "detail": detail})
    return rows
