"""Adapts the `cpu_reference` package, which needs only NumPy."""

import numpy as np

from gpualign.backends import Status


def status() -> Status:
    return Status(True, f"NumPy {np.__version__}")
