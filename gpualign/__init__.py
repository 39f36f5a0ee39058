"""Exact melody comparison by the million.

The public names are listed in `__init__.pyi`, and each is imported on first use, so that
`gpualign --help` need not wait for Numba.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
