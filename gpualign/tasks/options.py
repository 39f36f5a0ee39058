"""The options of the public functions, from which the commands' options are made."""

from collections.abc import Sequence
from typing import Annotated, Literal

from gpualign.corpus.options import ReadOptions
from gpualign.engine.options import Execution, LocalExecution
from gpualign.methods import MethodOptions, ModelOption
from gpualign.support.options import Option

DEFAULT_TOP = 10
COPY_THRESHOLD = 0.85
SET_SIZES = "0.8,0.1,0.1"


class PairOptions(MethodOptions, ReadOptions, LocalExecution, total=False):
    """For one pair of melodies."""


class Options(PairOptions, Execution, total=False):
    """For many pairs."""


class SplitOptions(ReadOptions, Execution, total=False):
    """For a task that chooses its own methods."""


class ThemeOptions(Execution, total=False):
    model: ModelOption


class FindOptions(ThemeOptions, ReadOptions, total=False):
    """For the occurrences of a theme."""


Top = Annotated[int | None, Option("How many to list.", DEFAULT_TOP, least=1)]
Hits = Annotated[
    int | Literal["auto"] | None,
    Option(
        f"Hits for each query: auto is {DEFAULT_TOP}, or all that pass a cut-off.", "auto", least=1
    ),
]
Threshold = Annotated[float | None, Option("List hits at least this similar.", least=0, most=1)]
ThemeThreshold = Annotated[
    float | None,
    Option(
        "How similar an occurrence must be; by default, more so for a short theme.",
        least=0.001,
        most=1,
    ),
]
MaxEvalue = Annotated[
    float | None,
    Option("List hits whose E-value is at most this, such as 0.01.", least=1e-300, metavar="E"),
]
Pieces = Annotated[
    int | None, Option("List occurrences only in the best N pieces for each form.", least=1)
]
Inversion = Annotated[bool, Option("Also seek the theme with its intervals mirrored.", False)]
CopyThreshold = Annotated[
    float | None,
    Option(
        f"How similar a copy must be. Unless it is given: {COPY_THRESHOLD}, or, for a performance, "
        "far above chance in its pitches.",
        least=0.001,
        most=1,
    ),
]
Candidates = Annotated[
    bool | None,
    Option("Align only pairs that share rare interval n-grams; the default for a large corpus."),
]
Sizes = Annotated[
    str | Sequence[float],
    Option("The shares of train, validation and test.", SET_SIZES, metavar="X,X,X"),
]
Seed = Annotated[int, Option("Another seed gives another split.", 0, least=0)]
Prefilter = Annotated[
    bool, Option("Align only pairs that share rare interval n-grams; not exhaustive.", False)
]
Expand = Annotated[
    bool, Option("Rank through the corpus's neighbour graph, to find variants of variants.", False)
]
Similarity = Annotated[bool, Option("Give similarities, not distances.", False)]
Imitations = Annotated[bool, Option("Also list passages that another voice imitates.", False)]
Groups = Annotated[int | None, Option("Cut the tree into this many groups.", least=1)]
Cut = Annotated[float | None, Option("Cut the tree at this height.", least=0, metavar="HEIGHT")]
Raw = Annotated[bool, Option("Analyse raw distances, not 1 - similarity.", False)]
MatrixFormat = Annotated[
    Literal["csv", "npy", "json", "table"] | None,
    Option("What to write; csv unless the output's name says otherwise."),
]
