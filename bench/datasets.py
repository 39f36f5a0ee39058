"""Where the public data sets lie. They belong to others and are not shipped."""

import os
from pathlib import Path

DATA = Path(os.environ.get("GPUALIGN_DATA", Path(__file__).parents[2] / "shared" / "data"))
