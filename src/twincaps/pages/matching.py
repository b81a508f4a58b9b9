"""Score a lattice's runs against the references, each only once it is asked for."""

import numpy as np
import torch

from twincaps.formats.references import References
from twincaps.models.search import Numbers, Search
from twincaps.models.siamese import EMBEDDING_BATCH
from twincaps.pages.lattice import Lattice
from twincaps.pages.looks import correlation_bonus, prepared, templates
from twincaps.pages.scan import Scan

SHORT_LIST = 8  # references, and as many classes


class Matches:
    """For each run, a short list of references, with the model's score and the pixels' bonus."""

    def __init__(
        self, lattice: Lattice, scan: Scan, references: References, search: Search
    ) -> None:
        self.lattice, self.search, self._scan = lattice, search, scan
        self.places = (
            references.places[:, [1, 0, 3, 2, 5, 4]] if scan.transposed else references.places
        )
        self._templates = templates(references.pixels)
        columns = min(SHORT_LIST, len(search.classes)) + min(SHORT_LIST, len(search.firsts))
        shape = len(lattice), columns
        self.listed = np.zeros(shape, np.int64)
        self.scores, self.bonuses = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        self.is_scored = np.zeros(len(lattice), dtype=bool)

    def score(self, runs: Numbers) -> None:
        runs, search = runs[~self.is_scored[runs]], self.search
        for start in range(0, len(runs), EMBEDDING_BATCH):
            batch = runs[start : start + EMBEDDING_BATCH]
            pixels = prepared([self.lattice.mark(run) for run in batch], self._scan, search.model)
            embeddings = search.model.embed([pixels])
            correlations = templates(pixels) @ self._templates.T
            rough = search.rough_scores(embeddings)
            rough = search.scores(embeddings, None) if rough is None else rough + correlations / 4
            self.listed[batch] = listed = search.short_lists(rough, SHORT_LIST, SHORT_LIST)
            theirs = search.embeddings[torch.from_numpy(listed)]
            self.scores[batch] = search.model.scores(embeddings[:, None], theirs)[:, 0].cpu()
            self.bonuses[batch] = correlation_bonus(np.take_along_axis(correlations, listed, 1))
            self.is_scored[batch] = True
