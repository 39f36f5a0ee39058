"""Everything that users import from `gpualign`."""

from gpualign.analysis.fitting import Fit
from gpualign.api.clusters import cluster
from gpualign.api.duplicates import Duplicates, dedupe
from gpualign.api.evaluation import Evaluation, evaluate, fit
from gpualign.api.indexing import index
from gpualign.api.matrices import cdist, pdist
from gpualign.api.pairs import align, distance, motives, passages, plot, similarity
from gpualign.api.search import Hit, search, search_many
from gpualign.corpus.collection import Corpus
from gpualign.corpus.loading import load
from gpualign.engine.alignment import Alignment, Span, Step
from gpualign.errors import GpualignError
from gpualign.melody import Melody
from gpualign.model.weights import Model

__all__ = [
    "Alignment",
    "Corpus",
    "Duplicates",
    "Evaluation",
    "Fit",
    "GpualignError",
    "Hit",
    "Melody",
    "Model",
    "Span",
    "Step",
    "align",
    "cdist",
    "cluster",
    "dedupe",
    "distance",
    "evaluate",
    "fit",
    "index",
    "load",
    "motives",
    "passages",
    "pdist",
    "plot",
    "search",
    "search_many",
    "similarity",
]
