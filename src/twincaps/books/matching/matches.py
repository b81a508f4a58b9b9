"""Score a lattice's runs against the references, each only once it is asked for."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from twincaps.books.layout.symbols import PagePatterns, Patterns, prepared, templates
from twincaps.books.matching.lattice import Lattice
from twincaps.models.search import Numbers, Scores, Search
from twincaps.models.siamese import EMBEDDING_BATCH

SHORT_LIST = 8  # references, and as many classes


@dataclass
class Seen:
    """What a later reading of the page, with the same model, need not work out again."""

    embedding: Tensor
    template: Scores
    short_list: bytes = b""
    scores: Scores | None = None


Memory = dict[Hashable, Seen]


class Matches:
    """For each run, a short list of references, with the model's score and their correlation."""

    def __init__(
        self, lattice: Lattice, patterns: Patterns, search: Search, memory: Memory
    ) -> None:
        self.lattice, self.search = lattice, search
        self._patterns, self._memory = patterns, memory
        columns = min(SHORT_LIST, len(search.classes)) + min(SHORT_LIST, len(search.firsts))
        shape = len(lattice), columns
        self.listed = np.zeros(shape, np.int64)
        self.scores, self.correlations = np.zeros((2, *shape), np.float32)
        self.is_scored = np.zeros(len(lattice), dtype=bool)
        self._learned: PagePatterns | None = None
        self._read_as = np.full(len(lattice), -1)

    def score(self, runs: Numbers) -> None:
        runs, search = runs[~self.is_scored[runs]], self.search
        for start in range(0, len(runs), EMBEDDING_BATCH):
            batch = runs[start : start + EMBEDDING_BATCH]
            seen = self._seen(batch.tolist())
            embeddings = torch.stack([each.embedding for each in seen])
            correlations = self._patterns.correlations(self._templates(batch))
            if (rough := search.rough_scores(embeddings)) is None:
                rough = search.scores(embeddings, None)
            else:
                rough += correlations / 4
            self.listed[batch] = listed = search.short_lists(rough, SHORT_LIST, SHORT_LIST)
            self.scores[batch] = self._scores(seen, embeddings, listed)
            self.correlations[batch] = np.take_along_axis(correlations, listed, 1)
            self.is_scored[batch] = True
        self._correlate_afresh(runs)

    def learn_from(self, path: Numbers, read_as: Numbers) -> None:
        """From now on, correlations are with the means of what this reading took for each."""
        self._learned = PagePatterns(self._patterns, self._templates(path), read_as)
        self._read_as[:] = -1
        self._read_as[path] = read_as
        self._correlate_afresh(np.flatnonzero(self.is_scored))

    def _correlate_afresh(self, runs: Numbers) -> None:
        if not self._learned:
            return
        for start in range(0, len(runs), EMBEDDING_BATCH):
            batch = runs[start : start + EMBEDDING_BATCH]
            self.correlations[batch] = self._learned.correlations(
                self._templates(batch), self.listed[batch], self._read_as[batch]
            )

    def _templates(self, runs: Numbers) -> Scores:
        return np.array([each.template for each in self._seen(runs.tolist())])

    def _seen(self, runs: list[int]) -> list[Seen]:
        lattice, model = self.lattice, self.search.model
        if new := [run for run in runs if lattice.name(run) not in self._memory]:
            pixels = prepared(
                [(lattice.picture(run), lattice.component(run)) for run in new], model
            )
            seen = map(Seen, model.embed([pixels]), templates(pixels))
            self._memory.update(zip(map(lattice.name, new), seen, strict=True))
        return [self._memory[lattice.name(run)] for run in runs]

    def _scores(self, seen: list[Seen], embeddings: Tensor, listed: Numbers) -> Scores:
        lists = [digests.tobytes() for digests in self._patterns.digests[listed]]
        if new := [place for place, each in enumerate(seen) if each.short_list != lists[place]]:
            theirs = self.search.embeddings[torch.from_numpy(listed[new])]
            scores = self.search.model.scores(embeddings[new, None], theirs)[:, 0].cpu().numpy()
            for place, own in zip(new, scores, strict=True):
                seen[place].short_list, seen[place].scores = lists[place], own
        return np.array([each.scores for each in seen])
