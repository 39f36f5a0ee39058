"""Where the search page is served."""

from typing import Annotated

from gpualign.support.options import Option

Port = Annotated[
    int | None, Option("The port to listen on; any free one by default.", least=0, most=65535)
]
Browser = Annotated[
    bool | None, Option("Open the page in a browser; by default, when run in a terminal.")
]
