"""What is computed from a study's records as a whole. A manifest names those that it wants."""

from collections.abc import Callable

import pandas as pd

from pathways.results.analyses.analysis import Analysis
from pathways.results.analyses.categories import categories
from pathways.results.analyses.codebook import codebook
from pathways.results.analyses.diagnosis import best_window, gates
from pathways.results.analyses.heads import attention_by_head
from pathways.results.analyses.mixture import own_pathway
from pathways.results.analyses.sanity import sanity
from pathways.results.manifest import Manifest

ANALYSES: dict[str, Callable[[pd.DataFrame, Manifest], Analysis]] = {
    analysis.__name__: analysis
    for analysis in (attention_by_head, best_window, categories, codebook, gates, own_pathway, sanity)
}
